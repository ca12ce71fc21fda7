"""The seat of the one active dispatcher: a lock that its holder loses when it dies, however it dies."""

import fcntl
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from django.conf import settings

from resources.storage import database
from resources.storage.backends import Unavailable

if TYPE_CHECKING:
    import psycopg

_ADVISORY_LOCK = 0x63706C44
_LOOK_SECONDS = 0.5
_LONGEST_SILENCE = "10s"  # after which PostgreSQL unseats a holder that is frozen or cut off


class Seat(Protocol):
    def take(self) -> None:
        """Wait until this process has it. Raises Unavailable."""

    def is_held(self) -> bool:
        """The holder asks this about once a second."""


def seat() -> Seat:
    return _FileSeat() if database.backend().is_local else _AdvisorySeat()


class _FileSeat:
    def __init__(self) -> None:
        self._file = (Path(settings.DATA_DIR) / "controllers.lock").open("a")

    def take(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def is_held(self) -> bool:
        return True


class _AdvisorySeat:
    def __init__(self) -> None:
        self._connection: psycopg.Connection[Any] | None = None

    def take(self) -> None:
        # A statement that waited for the lock would hold a snapshot, and so keep dead rows from being vacuumed.
        while not self._ask(f"SELECT pg_try_advisory_lock({_ADVISORY_LOCK})"):
            time.sleep(_LOOK_SECONDS)

    def is_held(self) -> bool:
        try:
            return self._connection is not None and self._ask("SELECT true")
        except Unavailable:
            return False

    def _ask(self, sql: str) -> bool:
        import psycopg

        from resources.storage.backends.postgresql import connect

        try:
            if self._connection is None:
                self._connection = connect()
                self._connection.execute(f"SET idle_session_timeout = '{_LONGEST_SILENCE}'")
            return self._connection.execute(sql).fetchone() == (True,)
        except psycopg.Error as error:
            lost, self._connection = self._connection, None
            if lost:
                lost.close()
            raise Unavailable("there is no connection to it") from error
