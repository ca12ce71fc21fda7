"""A real `controlplane serve`, as a child process."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.api import Api
from tests.support.programs import require
from tests.support.waiting import PATIENCE_SECONDS, eventually

ROOT = Path(__file__).resolve().parents[2]
MANAGE = (sys.executable, str(ROOT / "manage.py"))


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment, less whatever would configure the server or have it compile at every start."""
    own = ("CONTROLPLANE_", "DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)} | dict(extra or {})


class Server:
    """Keeps its data and its output under `folder`. One worker and a free port, unless the flags say otherwise."""

    command: tuple[str, ...] = MANAGE
    cwd: Path | None = None
    process: subprocess.Popen[bytes]
    api: Api

    def __init__(self, folder: Path, *flags: str, env: Mapping[str, str] | None = None) -> None:
        self.data_dir = folder / "data"
        self.kubeconfig = self.data_dir / "kubeconfig"
        self._log = folder / "serve.log"
        self._flags, self._env = flags, environment(env)
        self.start()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def port(self) -> int:
        return urlsplit(self.api.url).port or 443

    @property
    def output(self) -> str:
        """The transcript without the traces of slow requests, which a busy machine can cause at any time."""
        return "".join(line for line in self.transcript.splitlines(True) if " controlplane.trace: " not in line)

    @property
    def transcript(self) -> str:
        """All that the present run has printed."""
        return self._log.read_text()

    def start(self, *flags: str) -> None:
        """Start on the same data, and wait until it answers. These flags are for this run alone."""
        usual = ("--data-dir", str(self.data_dir), "--port", "0", "--workers", "1")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", *usual, *self._flags, *flags],
                cwd=self.cwd,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        try:
            eventually(lambda: "export KUBECONFIG=" in self.output or self.process.poll() is not None, 60)
            assert self.process.poll() is None, f"the server did not start:\n{self.output}"
        except BaseException:
            self._kill_group()
            raise
        self.api = Api(self.kubeconfig)

    def stop(self) -> int:
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        code = self.process.wait(PATIENCE_SECONDS)
        self.api.close()
        return code

    def kill(self) -> None:
        """`kill -9` of the main process and every worker."""
        self._kill_group()
        self.api.close()

    def restart(self, *flags: str) -> None:
        """Stop it if it still runs, and start it on the same port."""
        self.stop()
        self.start("--port", str(self.port), *flags)

    def close(self) -> None:
        self.kill()

    def workers(self) -> list[int]:
        """The ids of the main process's live children."""
        return [pid for pid, parent in live_processes().items() if parent == self.process.pid]

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def live_processes() -> dict[int, int]:
    """Each process's parent, by id."""
    table = subprocess.check_output([require("ps"), "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}
