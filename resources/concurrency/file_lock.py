"""An exclusive lock on a file, which the kernel releases when its holder dies, and whose wait has a time limit."""

import fcntl
import os
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from resources.concurrency.event_loop import wait


class FileLock:
    """One caller at a time may use an instance.

    `flock` takes no timeout, and polling would leave the lock idle between holders, so a thread does the waiting.
    """

    def __init__(self, path: Path) -> None:
        self._path = os.fspath(path)
        self._descriptor: int | None = None
        self._requests: SimpleQueue[tuple[int, Future[None]] | None] | None = None

    def acquire(self, seconds: float | None = None) -> None:
        """Raises OSError, which is a TimeoutError if another process keeps the lock for longer than this."""
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                wait(self._request(descriptor), seconds)
        except BaseException:
            os.close(descriptor)
            raise
        self._descriptor = descriptor

    def is_held(self) -> bool:
        return self._descriptor is not None

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def close(self) -> None:
        """Release it and end its thread. It can be used again."""
        self.release()
        requests, self._requests = self._requests, None
        if requests:
            requests.put(None)

    def _request(self, descriptor: int) -> Future[None]:
        if self._requests is None:
            self._requests = SimpleQueue()
            Thread(target=_wait_for_locks, args=(self._requests,), name="file_lock", daemon=True).start()
        granted: Future[None] = Future()
        granted.set_running_or_notify_cancel()
        # The lock lasts while either copy is open, so one that is granted after the caller gave up ends at once.
        self._requests.put((os.dup(descriptor), granted))
        return granted


def _wait_for_locks(requests: SimpleQueue[tuple[int, Future[None]] | None]) -> None:
    while request := requests.get():
        descriptor, granted = request
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            granted.set_result(None)
        except OSError as error:
            granted.set_exception(error)
        finally:
            os.close(descriptor)
