"""SQLite, shared by the processes of one machine. Writers queue on a file lock, because its busy handler sleeps."""

import asyncio
import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections

from resources.machinery.blocking import Lane, is_alone_on_loop, off_loop
from resources.storage.backends import Unavailable
from resources.storage.backends.pipes import Listener, Notifier

_QUICK_COMMIT_SECONDS = 0.005

# Threads of their own, because those of the request pool may all be waiting for the commit that needs one.
_opener = ThreadPoolExecutor(1, thread_name_prefix="connect")  # Django will not connect on an event loop


class _Connection:
    def __init__(self) -> None:
        self._raw: Any = None

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            rows: list[Any] = (self._raw or self._open()).execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise Unavailable(error) from error
        return rows

    def close(self) -> None:
        raw, self._raw = self._raw, None
        if raw:
            raw.close()

    def _open(self) -> Any:
        wrapper = connections.create_connection(DEFAULT_DB_ALIAS)
        try:
            off_loop(wrapper.ensure_connection, pool=_opener)
        except DatabaseError as error:
            raise Unavailable(error) from error
        self._raw = wrapper.connection
        return self._raw


class _ConnectionPerThread(_Connection, threading.local):
    pass


class _FileLock:
    def __init__(self, path: Path) -> None:
        self._path = os.fspath(path)
        self._descriptor: int | None = None

    def acquire(self, wait: bool = True) -> bool:
        try:
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        except OSError as error:
            raise Unavailable(error.strerror) from error
        return True

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


class _Writer(_Connection):
    """Its statements run where they are called. Only the waits, for the lock and the disk, may leave the event loop."""

    def __init__(self, lock: _FileLock, notifier: Notifier) -> None:
        super().__init__()
        self._lock, self._notifier = lock, notifier
        self._disk = Lane("commit")
        self._disk_is_quick = False

    def begin(self) -> None:
        if not self._lock.acquire(wait=False):
            self._disk.run(self._lock.acquire)
        self.fetch("BEGIN IMMEDIATE")

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self.fetch(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._raw.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise Unavailable(error) from error

    def commit(self) -> None:
        if self._disk_is_quick and is_alone_on_loop():
            self._make_durable()
            asyncio.get_running_loop().call_soon(self._notifier.notify)  # which lets the reply go first
        else:
            self._disk.run(self._make_durable)
            self._notifier.notify()

    def close(self) -> None:
        super().close()
        self._lock.release()

    def _make_durable(self) -> None:
        began = time.monotonic()
        self.fetch("COMMIT")
        self._disk_is_quick = time.monotonic() - began < _QUICK_COMMIT_SECONDS
        self._lock.release()  # here, so that other processes need not wait for this one's event loop


class Sqlite:
    is_local = True

    def __init__(self, folder: Path) -> None:
        self._lock_file, self._pipes = folder / "write.lock", folder / "wakeups"
        self._reader, self._notifier = _ConnectionPerThread(), Notifier(self._pipes)
        self.fetch, self.close, self.notify = self._reader.fetch, self._reader.close, self._notifier.notify

    def writer(self) -> _Writer:
        return _Writer(_FileLock(self._lock_file), self._notifier)

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        lock = _FileLock(self._lock_file)
        try:
            lock.acquire()
            yield
        finally:
            lock.release()

    def listen(self) -> Listener:
        return Listener(self._pipes)
