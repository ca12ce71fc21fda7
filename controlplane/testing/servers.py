"""The servers of one pytest process: a child process for each set of flags, started when a test first needs it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from controlplane.testing import definitions, handle

START_SECONDS = 120
_GROUP = "controlplane.extensions"  # of entry points
# These belong to the project under test, and would point the server at its settings, database or broker.
_FOREIGN_PREFIXES = ("DJANGO_", "CONTROLPLANE_", "CELERY_")
_FOREIGN_NAMES = ("DATABASE_URL", "REDIS_URL")


def _environment() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _FOREIGN_NAMES and not name.startswith(_FOREIGN_PREFIXES)
    }
    # An extension that the tests can import, the server can too.
    return kept | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


class Server:
    def __init__(self, folder: Path, flags: tuple[str, ...]) -> None:
        self._is_extended = any(each.startswith("--extension") for each in flags) or bool(entry_points(group=_GROUP))
        self._data_dir, self._log = folder / "data", folder / "serve.log"
        self.kubeconfig = self._data_dir / "kubeconfig"
        tethered = (sys.executable, "-P", "-m", "controlplane.tether", str(os.getpid()))
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*tethered, "serve", f"--data-dir={self._data_dir}", "--port=0", "--workers=1", *flags],
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # so that Ctrl-C leaves it running for the fixtures' clean-up
            )
        self._deadline = time.monotonic() + START_SECONDS

    def require_running(self) -> None:
        while not self.kubeconfig.exists() and self._process.poll() is None and time.monotonic() < self._deadline:
            time.sleep(0.01)
        if (code := self._process.poll()) is not None:
            problem = f"exited with code {code}"
        elif not self.kubeconfig.exists():
            problem = f"did not start within {START_SECONDS} s"
        else:
            return
        pytest.fail(f"controlplane serve {problem}:\n{self._log.read_text(errors='replace')}", pytrace=False)

    def run_finalizers(self) -> None:
        """Each test's namespace is being deleted already. This adds the custom objects that are elsewhere."""
        if self._is_extended and self._process.poll() is None and self.kubeconfig.exists():
            control_plane = handle.ControlPlane(self.kubeconfig)
            specs = [each["spec"] for each in control_plane.client.list("apiextensions.k8s.io/v1", definitions.KIND)]
            served = [(spec, next((each for each in spec["versions"] if each["served"]), None)) for spec in specs]
            kinds = [
                (f"{spec['group']}/{version['name']}", spec["names"]["kind"]) for spec, version in served if version
            ]
            handle.run_finalizers(control_plane, kinds, always_wait=True)

    def stop(self) -> None:
        """Its data is of no further use, so there is nothing to shut down gently."""
        if self._process.returncode is None:  # Otherwise the id may be another's by now.
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self._data_dir, ignore_errors=True)


class Servers:
    def __init__(self, folders: pytest.TempPathFactory) -> None:
        self._folders = folders
        self._by_flags: dict[tuple[str, ...], Server] = {}

    def running_with(self, flags: tuple[str, ...]) -> Server:
        if flags not in self._by_flags:
            self._by_flags[flags] = Server(self._folders.mktemp("controlplane"), flags)
        self._by_flags[flags].require_running()
        return self._by_flags[flags]

    def stop(self) -> None:
        with ExitStack() as stack:
            for server in self._by_flags.values():
                stack.callback(server.stop)
                stack.callback(server.run_finalizers)
