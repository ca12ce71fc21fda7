"""Writers queue on a file lock, across threads and processes, because SQLite's own busy handler sleeps."""

import fcntl
import os

from django.conf import settings


class WriteLock:
    """Good for one hold."""

    def __init__(self) -> None:
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, wait: bool = True) -> bool:
        if self._descriptor is None:
            self._descriptor = os.open(f"{settings.DATA_DIR}/write.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)
