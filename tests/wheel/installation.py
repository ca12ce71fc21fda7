"""The wheel, built from the checkout and installed in an environment that holds nothing else, not even pip."""

import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tests.support.server import ROOT, Server, environment
from tests.support.waiting import eventually
from tests.support.workers import kill

Env = Mapping[str, str]
_ISOLATED = {"PYTHONPATH": "", "PYTHONNOUSERSITE": "1"}


def _constraints(versions: str) -> str:
    if versions == "pinned":
        return (ROOT / "requirements.txt").read_text()
    if versions == "lowest":
        declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        return "\n".join(re.sub(r"(\[.*\])?>=([^,]+).*", r"==\2", each) for each in declared)
    return ""


def _output(*command: object, **options) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


class Installation:
    """Runs the installed programs in `folder`, from where they cannot import the checkout."""

    def __init__(self, folder: Path, python: str, versions: str) -> None:
        assert not folder.is_relative_to(ROOT), "pytest's temporary folder must be outside the checkout"
        self.folder, self.bin = folder, folder / "env" / "bin"
        self.commands_run: set[str] = set()
        pip = (sys.executable, "-m", "pip", "--quiet")
        _output(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        [self.wheel] = folder.glob("*.whl")
        _output(python, "-m", "venv", "--without-pip", folder / "env")
        (folder / "constraints.txt").write_text(_constraints(versions))
        flags = ("--no-compile", "--only-binary=:all:", "--constraint=constraints.txt")
        _output(*pip, "--python", self.bin / "python", "install", *flags, self.wheel, **self._options({}))

    def run(self, *arguments: object, env: Env | None = None) -> str:
        """The output of `controlplane ARGUMENT...`, which must succeed."""
        self.commands_run.add(str(arguments[0]))
        return _output(self.bin / "controlplane", *arguments, **self._options(env))

    def python(self, program: str, *arguments: str) -> str:
        return _output(self.bin / "python", "-c", program, *arguments, **self._options({}))

    def running(self, name: str, *flags: str, until: str, env: Env | None = None) -> AbstractContextManager[str]:
        """Run a command that does not end by itself. Gives its output, once that holds `until`."""
        self.commands_run.add(name)
        return self.running_program([self.bin / "controlplane", name, *flags], until=until, cwd=self.folder, env=env)

    @contextmanager
    def running_program(self, command: list, *, until: str, cwd: Path, env: Env | None) -> Iterator[str]:
        log, options = cwd / f"{command[1]}.log", self._options(env) | {"cwd": cwd}
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, process_group=0, **options)
        try:
            eventually(lambda: until in log.read_text() or process.poll() is not None, 90)
            assert process.poll() is None, log.read_text()
            yield log.read_text()
        finally:
            kill(process)
        assert "Traceback" not in log.read_text(), log.read_text()

    def serve(self, folder: Path, *flags: str, env: Env | None = None) -> Server:
        class InstalledServer(Server):
            command, cwd = (str(self.bin / "controlplane"),), self.folder

        self.commands_run.add("serve")
        return InstalledServer(folder, *flags, env={**_ISOLATED, **(env or {})})

    def _options(self, env: Env | None) -> dict:
        env = environment({**_ISOLATED, "TMPDIR": str(self.folder), **(env or {})})
        return {"cwd": self.folder, "env": env, "stdin": subprocess.DEVNULL}
