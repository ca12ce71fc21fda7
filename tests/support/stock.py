"""Kubernetes' own controller manager and scheduler, as child processes that listen on no port."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import require


@contextmanager
def running(program: str, kubeconfig: Path, folder: Path, *flags: str) -> Iterator[Path]:
    """Gives the path of its log."""
    command = [require(program), f"--kubeconfig={kubeconfig}", "--secure-port=0", *flags]
    if program == "kube-controller-manager":
        command.append(f"--flex-volume-plugin-dir={folder / 'flex'}")  # It would make a folder under /usr.
    log = folder / f"{program}.log"
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output, env={}) as process:
        try:
            yield log
        finally:
            process.kill()
