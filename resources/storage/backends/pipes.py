"""Tells the processes that share a data folder that the log has grown.

Each listener owns a named pipe in the folder. Unlike a socket's, a pipe's path may be of any length. A wake-up is
only a hint: listeners also poll, and do so often on a file system that has no named pipes.
"""

import contextlib
import errno
import logging
import os
import select
import threading
from pathlib import Path

_POLL_SECONDS_WITHOUT_PIPE = 0.02

logger = logging.getLogger(__name__)


class Listener:
    def __init__(self, folder: Path) -> None:
        self._poll = select.poll()
        self._pipe: int | None = None
        try:
            self._pipe = _open_pipe(folder)
            self._poll.register(self._pipe, select.POLLIN)
        except OSError as error:
            logger.warning("Polling for changes, since a named pipe cannot be made in %s: %s", folder, error.strerror)

    def wait(self, seconds: float) -> None:
        if self._pipe is None:
            self._poll.poll(min(seconds, _POLL_SECONDS_WITHOUT_PIPE) * 1000)
        elif self._poll.poll(seconds * 1000):
            os.read(self._pipe, 65_536)

    def close(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)


def _open_pipe(folder: Path) -> int:
    folder.mkdir(mode=0o700, exist_ok=True)
    # A pipe with no reader is taken for a dead process's, so this one gets its name only once it is open.
    name = os.urandom(8).hex()
    unnamed = folder / f".{name}"
    os.mkfifo(unnamed, 0o600)
    pipe = os.open(unnamed, os.O_RDWR | os.O_NONBLOCK)
    unnamed.rename(folder / name)
    return pipe


class Notifier:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pipes: dict[str, int] = {}
        self._lock = threading.Lock()

    def notify(self) -> None:
        with self._lock, contextlib.suppress(OSError):  # until someone listens, there is no folder
            names = os.listdir(self._folder)
            for gone in self._pipes.keys() - names:
                os.close(self._pipes.pop(gone))
            for name in names:
                if not name.startswith("."):
                    self._wake(name)

    def close(self) -> None:
        with self._lock:
            while self._pipes:
                os.close(self._pipes.popitem()[1])

    def _wake(self, name: str) -> None:
        try:
            if name not in self._pipes:
                self._pipes[name] = os.open(self._folder / name, os.O_WRONLY | os.O_NONBLOCK)
            os.write(self._pipes[name], b"!")
        except OSError as error:  # a full pipe will wake its reader in any case
            if error.errno in (errno.ENXIO, errno.EPIPE):
                (self._folder / name).unlink(missing_ok=True)
