"""SQLite, shared by the processes of one machine. Writers queue on a file lock, because its busy handler sleeps."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.db import DatabaseError, connections, transaction

from resources.concurrency.event_loop import Lane, is_alone_on_loop, off_loop
from resources.concurrency.file_lock import FileLock
from resources.storage.backends import (
    LARGEST_IDLE_WAL_BYTES,
    LATEST_REVISION,
    LOCK_PATIENCE_SECONDS,
    SQLITE_PRAGMAS,
    DiskFull,
    LockTimeout,
    Unavailable,
)
from resources.storage.backends.pipes import Listener, Notifier
from resources.storage.backends.reserve import Reserve

_QUICK_COMMIT_SECONDS = 0.005
# SQLite reports an exceeded quota or file size limit as a failed write.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
# A project's own settings lack these. Only the journal mode is a property of the file, and lets reads never wait.
_PRAGMAS = (f"busy_timeout={LOCK_PATIENCE_SECONDS * 1000}", *SQLITE_PRAGMAS)
_INCREMENTAL = 2  # the value of the pragma auto_vacuum
_SPARE_PAGES = 256  # free pages that are not worth giving back
_PAGES_PER_STEP = 1024  # for each hold of the write lock
_QUICK_REBUILD_PAGES = 4096

# Threads of their own, because those of the request pool may all be waiting for the commit that needs one.
_opener = ThreadPoolExecutor(1, thread_name_prefix="connect")  # Django will not connect on an event loop


def _failure(error: Exception, reserve: Reserve) -> Unavailable:
    if getattr(error.__cause__ or error, "sqlite_errorcode", None) not in _NO_ROOM:
        return Unavailable(error)
    reserve.release()
    return DiskFull()


def _acquire(lock: FileLock) -> None:
    try:
        lock.acquire(LOCK_PATIENCE_SECONDS)
    except TimeoutError:
        raise LockTimeout from None
    except OSError as error:
        raise Unavailable(error.strerror) from error


class _Connection:
    _pragmas: tuple[str, ...] = _PRAGMAS

    def __init__(self, alias: str, reserve: Reserve) -> None:
        self._raw: Any = None
        self._alias, self._reserve = alias, reserve

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            rows: list[Any] = (self._raw or self._open()).execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise _failure(error, self._reserve) from error
        return rows

    def close(self) -> None:
        raw, self._raw = self._raw, None
        if raw:
            raw.close()

    def _open(self) -> Any:
        wrapper = connections.create_connection(self._alias)
        try:
            off_loop(wrapper.ensure_connection, pool=_opener)
        except DatabaseError as error:
            raise _failure(error, self._reserve) from error
        self._raw = wrapper.connection
        for pragma in self._pragmas:
            self.fetch(f"PRAGMA {pragma}")
        return self._raw


class _ConnectionPerThread(_Connection, threading.local):
    pass


class _Writer(_Connection):
    """Its statements run where they are called. Only the waits, for the lock and the disk, may leave the event loop."""

    def __init__(self, alias: str, lock: FileLock, notifier: Notifier, reserve: Reserve, *, syncs: bool) -> None:
        super().__init__(alias, reserve)
        self._lock, self._notifier = lock, notifier
        if not syncs:
            self._pragmas = (*_PRAGMAS, "synchronous=OFF")
        self._disk = Lane("commit")
        self._disk_is_quick = False

    def begin(self) -> int:
        _acquire(self._lock)
        self.fetch("BEGIN IMMEDIATE")
        return int(self.fetch(LATEST_REVISION)[0][0])

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self.fetch(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._raw.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise _failure(error, self._reserve) from error

    def commit(self) -> None:
        if self._disk_is_quick and is_alone_on_loop():
            self._make_durable()
            asyncio.get_running_loop().call_soon(self._notifier.notify)  # which lets the reply go first
        else:
            self._disk.run(self._make_durable)
            self._notifier.notify()

    def close(self) -> None:
        super().close()
        self._lock.close()

    def run_alone(self, script: str) -> None:
        """Under the write lock, for statements that cannot be part of a transaction."""
        _acquire(self._lock)
        try:
            (self._raw or self._open()).executescript(script)
        except sqlite3.DatabaseError as error:
            raise Unavailable(error) from error
        finally:
            self._lock.release()

    def _make_durable(self) -> None:
        began = time.monotonic()
        self.fetch("COMMIT")
        self._disk_is_quick = time.monotonic() - began < _QUICK_COMMIT_SECONDS
        self._lock.release()  # here, so that other processes need not wait for this one's event loop


class Sqlite:
    is_local = True

    def __init__(self, alias: str, folder: Path, *, syncs: bool = True) -> None:
        """Unless it `syncs`, a commit outlasts a crash of the process, but not one of the machine."""
        self.alias, self._folder, self._syncs = alias, folder, syncs
        self._lock_file, self._pipes = folder / "write.lock", folder / "wakeups"
        self._reserve = Reserve(folder)
        self._reader, self._notifier = _ConnectionPerThread(alias, self._reserve), Notifier(self._pipes)
        self.fetch, self.notify = self._reader.fetch, self._notifier.notify

    def close(self) -> None:
        self._reader.close()
        self._notifier.close()

    def run_on(self, connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
        try:
            return list(connection.execute(sql, parameters))
        except sqlite3.DatabaseError as error:
            raise _failure(error, self._reserve) from error

    def writer(self) -> _Writer:
        return _Writer(self.alias, FileLock(self._lock_file), self._notifier, self._reserve, syncs=self._syncs)

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with closing(FileLock(self._lock_file)) as lock:
            _acquire(lock)
            try:
                with transaction.atomic(self.alias):
                    yield
            except DatabaseError as error:
                if isinstance(failure := _failure(error, self._reserve), DiskFull):
                    raise failure from error
                raise

    def retry_reads(self) -> None:
        """A connection to a file cannot be lost."""

    def has_room(self, look: bool) -> bool:
        if look:
            self._reserve.release_if_full()
        return self._reserve.is_in_place()

    def shrink(self) -> None:
        file = Path(connections[self.alias].settings_dict["NAME"])
        if file.parent != self._folder:  # The file is a project's own, which may hold its tables too.
            return
        with closing(self.writer()) as writer:

            def pragma(name: str) -> int:
                writer.fetch(
                    "SELECT 1 FROM controlplane_counter"
                )  # or the answer may be that of an earlier transaction
                return int(writer.fetch(f"PRAGMA {name}")[0][0])

            # A checkpoint must not wait for a long reader, such as a backup, while writers wait for it.
            checkpoint = "PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE)"
            if pragma("auto_vacuum") != _INCREMENTAL:
                # Only a rebuild lets a file shrink step by step. It stops writes for as long as the data takes to copy.
                free = pragma("freelist_count")
                used = pragma("page_count") - free
                # The copy passes through the WAL, and perhaps through a temporary file on the same disk.
                fits = self._reserve.leaves_room_for(2 * used * pragma("page_size"))
                if fits and used < max(free, _QUICK_REBUILD_PAGES):
                    try:
                        writer.run_alone(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")
                    finally:
                        writer.run_alone(checkpoint)
            else:
                for _ in range(_SPARE_PAGES, pragma("freelist_count"), _PAGES_PER_STEP):
                    writer.run_alone(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP}); {checkpoint}")
            log = Path(f"{file}-wal")
            if log.exists() and log.stat().st_size > LARGEST_IDLE_WAL_BYTES:
                writer.run_alone(checkpoint)

    def listen(self) -> Listener:
        return Listener(self._pipes)
