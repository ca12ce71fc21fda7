"""What differs between the databases. The statements are the same, and are written for SQLite."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from resources.machinery.errors import ServiceUnavailable

LATEST_REVISION = "SELECT revision FROM controlplane_counter"
LOCK_PATIENCE_SECONDS = 20
LARGEST_IDLE_WAL_BYTES = 8 << 20
SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    f"journal_size_limit={LARGEST_IDLE_WAL_BYTES}",
    "synchronous=FULL",
    "fullfsync=ON",  # On macOS, a plain fsync leaves the data in the drive's cache.
    "secure_delete=ON",
)
# libpq's options by which a PostgreSQL that has vanished is noticed in seconds, not hours.
CONNECTION_PATIENCE: dict[str, Any] = {
    "connect_timeout": 2,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class Unavailable(ServiceUnavailable):
    """The database failed. If that was during a commit, the write may or may not have been stored."""

    def __init__(self, why: object) -> None:
        super().__init__(f"the database is unavailable: {why}", {"retryAfterSeconds": 1})


class LockTimeout(Unavailable):
    def __init__(self) -> None:
        super().__init__(f"another process has kept it locked for {LOCK_PATIENCE_SECONDS} seconds")


class DiskFull(Unavailable):
    def __init__(self) -> None:
        super().__init__("its disk is full, so it takes only deletes; free some space, or drop some history")


class Reader(Protocol):
    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...


class Writer(Reader, Protocol):
    """A connection of its own, opened on first use. One thread at a time may use it."""

    def begin(self) -> int:
        """Wait for the write lock, start a transaction, and return the latest revision. Raises LockTimeout."""

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None: ...

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def commit(self) -> None:
        """Make it durable, release the lock, and wake the listeners."""

    def close(self) -> None:
        """Roll back and release the lock, whatever state it is in. It can be used again."""


class Listener(Protocol):
    def wait(self, seconds: float) -> None:
        """Return once something may have been committed. It is only a hint, and never raises."""

    def close(self) -> None: ...


class Backend(Reader, Protocol):
    """Any thread may `fetch`, and so may the event loop. Every failure is an Unavailable."""

    alias: str  # in the setting DATABASES
    is_local: bool  # only the processes of this machine share it

    def run_on(self, connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Any statement, on a connection of the driver that belongs to someone else."""

    def writer(self) -> Writer: ...

    def write_lock(self) -> AbstractContextManager[None]:
        """A transaction of the ORM that keeps every commit out. Raises LockTimeout."""

    def retry_reads(self) -> None:
        """If the event loop's latest read lost its connection, read on a new one. Any thread may call it."""

    def has_room(self, look: bool) -> bool:
        """False once the disk has been found full, until it has room again. With `look`, it asks the disk."""

    def shrink(self) -> None:
        """Give the space of dropped rows back to the disk."""

    def notify(self) -> None: ...

    def listen(self) -> Listener: ...

    def close(self) -> None:
        """Before a fork."""
