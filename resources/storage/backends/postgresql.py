"""PostgreSQL, shared by any number of machines. Commits are announced with NOTIFY."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg_pool import ConnectionPool

from resources.storage.backends import Unavailable

POOL_SIZE = 8  # for each process. A read holds one for a single statement.
PATIENCE_SECONDS = 2  # for a connection
_CHANNEL = "controlplane"
_WRITE_LOCK = 0x63706C31  # an advisory lock, which writes through the ORM can take as well
_SESSION = (
    # Every statement names its tables in the right order and has an index. Left to its statistics, the planner would
    # prepare scans of tables that are empty at first, and keep those plans while they fill.
    "SET join_collapse_limit = 1; SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;"
    " SET enable_mergejoin = off; SET jit = off; SET default_transaction_isolation = 'read committed';"
    # A replica that freezes in mid-commit must not hold up the others for good.
    " SET idle_in_transaction_session_timeout = '30s'"
)


@lru_cache(1024)
def _translated(sql: str) -> Any:
    first, *rest = sql.replace("CROSS JOIN", "JOIN").split("?")
    return first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))


def _run(connection: psycopg.Connection[Any], sql: str, parameters: Sequence[Any]) -> psycopg.RawCursor[Any]:
    """An ordinary cursor would parse a long statement anew each time."""
    return psycopg.RawCursor(connection).execute(_translated(sql), parameters, binary=True)


def _options() -> dict[str, Any]:
    given = connections.create_connection(DEFAULT_DB_ALIAS).get_connection_params()
    patience = {"connect_timeout": PATIENCE_SECONDS, "keepalives_idle": 5, "keepalives_interval": 2}
    own = {"autocommit": True, "cursor_factory": psycopg.Cursor, "prepare_threshold": 2}
    return patience | {"keepalives_count": 3, "tcp_user_timeout": 10_000} | given | own


def _configure(connection: psycopg.Connection[Any]) -> None:
    connection.execute(_SESSION, prepare=False)


def connect() -> psycopg.Connection[Any]:
    """A connection outside the pool, for a session's locks or notifications. Raises psycopg's errors."""
    connection = psycopg.connect(**_options())
    _configure(connection)
    return connection


def _unavailable(error: psycopg.Error) -> Unavailable:
    """The driver's own message names the host and the user, which are not for every caller to see."""
    return Unavailable(error.diag.message_primary or "there is no connection to it")


def _fetch(connection: psycopg.Connection[Any], sql: str, parameters: Sequence[Any]) -> list[Any]:
    try:
        return _run(connection, sql, parameters).fetchall()
    except psycopg.DataError as error:
        if error.sqlstate:
            raise
    # Text cannot hold a NUL here. No path or term holds one either, nor what stands in for it, so nothing matches.
    harmless = [each.replace("\0", "//") if isinstance(each, str) else each for each in parameters]
    return _run(connection, sql, harmless).fetchall()


class _Writer:
    """Statements that give no rows wait, and go out together, since every other writer waits for each round trip."""

    def __init__(self) -> None:
        self._raw: psycopg.Connection[Any] | None = None
        self._unsent: list[tuple[str, Sequence[Any]]] = []

    def begin(self) -> None:
        # The second statement's snapshot is taken once the first has its lock.
        start = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITE_LOCK}); SELECT FROM counter FOR UPDATE"
        if self._raw:
            with suppress(psycopg.OperationalError):  # it may have been lost while it was idle
                self._raw.execute(start, prepare=False)
                return
            self.close()
        with self._connection() as connection:
            connection.execute(start, prepare=False)

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        self._send()
        with self._connection() as connection:
            return _fetch(connection, sql, parameters)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._unsent.append((sql, parameters))

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._unsent += ((sql, row) for row in rows)

    def commit(self) -> None:
        self._unsent += [(f"NOTIFY {_CHANNEL}", ()), ("COMMIT", ())]
        self._send()

    def close(self) -> None:
        self._unsent = []
        raw, self._raw = self._raw, None
        if raw:
            raw.close()

    def _send(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent:
            with self._connection() as connection, connection.pipeline():
                for statement in unsent:
                    _run(connection, *statement)

    @contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[Any]]:
        try:
            self._raw = self._raw or connect()
            yield self._raw
        except psycopg.Error as error:
            raise _unavailable(error) from error


class _Listener:
    def __init__(self) -> None:
        self._raw: psycopg.Connection[Any] | None = None

    def wait(self, seconds: float) -> None:
        try:
            if self._raw is None:  # and return at once, since a commit may have gone unannounced meanwhile
                self._raw = connect()
                self._raw.execute(f"LISTEN {_CHANNEL}")
            else:
                list(self._raw.notifies(timeout=seconds, stop_after=1))
        except psycopg.Error:
            raw, self._raw = self._raw, None
            if raw:
                raw.close()
            time.sleep(min(seconds, 0.25))


class PostgreSql:
    is_local = False

    def __init__(self) -> None:
        self._opened: ConnectionPool[psycopg.Connection[Any]] | None = None
        self._opening = threading.Lock()

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        pool = self._opened or self._open()
        try:
            for _ in range(POOL_SIZE + 1):  # after a restart, every idle connection is dead
                connection = pool.getconn()
                try:
                    return _fetch(connection, sql, parameters)
                except psycopg.OperationalError:
                    if not connection.broken:
                        raise
                finally:
                    pool.putconn(connection)
        except psycopg.Error as error:
            raise _unavailable(error) from error
        raise Unavailable("its connections keep breaking")

    def writer(self) -> _Writer:
        return _Writer()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """On the ORM's own connection, so that the lock cannot be lost while the write goes on."""
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_lock({_WRITE_LOCK})")
            try:
                yield
            finally:
                cursor.execute(f"SELECT pg_advisory_unlock({_WRITE_LOCK})")

    def notify(self) -> None:
        with suppress(Unavailable):
            self.fetch("SELECT pg_notify(?, '')", (_CHANNEL,))

    def listen(self) -> _Listener:
        return _Listener()

    def close(self) -> None:
        pool, self._opened = self._opened, None
        if pool:
            pool.close()
        connections[DEFAULT_DB_ALIAS].close_pool()  # type: ignore[attr-defined]

    def _open(self) -> ConnectionPool[psycopg.Connection[Any]]:
        with self._opening:
            self._opened = self._opened or ConnectionPool(
                kwargs=_options(),
                configure=_configure,
                min_size=1,
                max_size=POOL_SIZE,
                timeout=PATIENCE_SECONDS,
                reconnect_timeout=PATIENCE_SECONDS,  # or its backoff would outlast a restart by minutes
                open=True,
            )
            return self._opened
