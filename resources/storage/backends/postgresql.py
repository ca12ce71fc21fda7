"""PostgreSQL, shared by any number of machines. Commits are announced with NOTIFY.

Every lock belongs to one schema, so that installations can share a database, and is taken from a holder that has been
silent for `SILENCE_SECONDS`, so that a frozen replica cannot stop the others.
"""

import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

import psycopg
from django.db import connections, transaction
from psycopg_pool import ConnectionPool

from resources.storage.backends import CONNECTION_PATIENCE, LOCK_PATIENCE_SECONDS, LockTimeout, Unavailable

POOL_SIZE = 8  # for each process. A read holds one for a single statement.
PATIENCE_SECONDS = 2  # for a connection
SILENCE_SECONDS = 10
_CHANNEL = "controlplane"
_LOOK_SECONDS = 0.25
_SCHEMA = "coalesce((SELECT oid::int FROM pg_namespace WHERE nspname = current_schema()), 0)"
_WRITE_LOCK = f"{0x63706C31}, {_SCHEMA}"  # an advisory lock, which serves writers in the order of their coming
_TAKE_WRITE_LOCK = (
    f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'; SET LOCAL lock_timeout = '2s';"
    f" SELECT pg_advisory_xact_lock({_WRITE_LOCK}); SET LOCAL lock_timeout = '{LOCK_PATIENCE_SECONDS}s'"
)
# PostgreSQL's own timeout misses a client that froze halfway through sending its statements or reading a reply.
_END_SILENT_WRITER = (
    "SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)"
    f" WHERE l.locktype = 'advisory' AND l.granted AND (l.classid::int, l.objid::int) = ({_WRITE_LOCK})"
    " AND a.datname = current_database() AND a.usename = session_user AND a.wait_event_type = 'Client'"
    f" AND a.state_change < clock_timestamp() - interval '{SILENCE_SECONDS}s'"
)
_SESSION = (
    # Every statement names its tables in the right order and has an index. Left to its statistics, the planner would
    # prepare scans of tables that are empty at first, and keep those plans while they fill.
    "SET join_collapse_limit = 1; SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;"
    " SET enable_mergejoin = off; SET jit = off; SET default_transaction_isolation = 'read committed'"
)


@lru_cache(1024)
def _translated(sql: str) -> Any:
    first, *rest = sql.replace("CROSS JOIN", "JOIN").split("?")
    return first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))


def _run(connection: psycopg.Connection[Any], sql: str, parameters: Sequence[Any]) -> psycopg.RawCursor[Any]:
    """An ordinary cursor would parse a long statement anew each time."""
    return psycopg.RawCursor(connection).execute(_translated(sql), parameters, binary=True)


def _options(alias: str) -> dict[str, Any]:
    given: dict[str, Any] = connections.create_connection(alias).get_connection_params()
    return CONNECTION_PATIENCE | given | {"autocommit": True, "cursor_factory": psycopg.Cursor, "prepare_threshold": 2}


def _configure(alias: str, connection: psycopg.Connection[Any]) -> None:
    connection.execute(_SESSION, prepare=False)
    if role := connections.settings[alias]["OPTIONS"].get("assume_role"):  # Django's option, which libpq does not get
        connection.execute("SELECT set_config('role', %s, false)", [role])


def connect(alias: str) -> psycopg.Connection[Any]:
    """A connection outside the pool, for a session's locks or notifications. Raises psycopg's errors."""
    connection = psycopg.connect(**_options(alias))
    _configure(alias, connection)
    return connection


def _unavailable(error: psycopg.Error) -> Unavailable:
    """The driver's own message names the host and the user, which are not for every caller to see."""
    return Unavailable(error.diag.message_primary or "there is no connection to it")


def _fetch(connection: psycopg.Connection[Any], sql: str, parameters: Sequence[Any]) -> list[Any]:
    try:
        cursor = _run(connection, sql, parameters)
        return cursor.fetchall() if cursor.rownumber is not None else []
    except psycopg.DataError as error:
        if error.sqlstate:
            raise
    # Text cannot hold a NUL here. No path or term holds one either, nor what stands in for it, so nothing matches.
    harmless = [each.replace("\0", "//") if isinstance(each, str) else each for each in parameters]
    return _run(connection, sql, harmless).fetchall()


def _take_write_lock(attempt: Callable[[], object], fetch: Callable[[str], object]) -> None:
    """`attempt` runs `_TAKE_WRITE_LOCK`, and can be called again after that has timed out."""
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while True:
        with suppress(psycopg.errors.LockNotAvailable):
            attempt()
            return
        if time.monotonic() > deadline:
            raise LockTimeout
        fetch(_END_SILENT_WRITER)


class SessionLock:
    """A lock that outlasts transactions. Its holder loses it by dying, freezing or being cut off."""

    def __init__(self, alias: str, name: str) -> None:
        self._alias = alias
        self._try = f"SELECT pg_try_advisory_lock({zlib.crc32(name.encode()) >> 1}, {_SCHEMA})"
        self._released = threading.Event()
        self._keeper: threading.Thread | None = None
        self._held_until = 0.0

    def __enter__(self) -> "SessionLock":
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self) -> None:
        """Wait until this process has it. Raises Unavailable."""
        self.release()
        try:
            with ExitStack() as on_failure:
                connection = on_failure.enter_context(closing(connect(self._alias)))
                connection.execute(f"SET idle_session_timeout = '{SILENCE_SECONDS}s'")
                # A statement that waited for the lock would hold a snapshot, which keeps dead rows from being vacuumed.
                while not self._ask(connection, self._try):
                    time.sleep(_LOOK_SECONDS)
                on_failure.pop_all()
        except psycopg.Error as error:
            raise _unavailable(error) from error
        self._released.clear()
        self._keeper = threading.Thread(target=self._keep, args=(connection,), name="lock", daemon=True)
        self._keeper.start()

    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    def release(self) -> None:
        self._released.set()
        if self._keeper:
            self._keeper.join()

    def _keep(self, connection: psycopg.Connection[Any]) -> None:
        with closing(connection), suppress(psycopg.Error):
            while not self._released.wait(1):
                self._ask(connection, "SELECT true")
        self._held_until = 0

    def _ask(self, connection: psycopg.Connection[Any], sql: str) -> bool:
        asked = time.monotonic()
        if held := connection.execute(sql).fetchone() == (True,):
            self._held_until = asked + SILENCE_SECONDS
        return held


class _Writer:
    """Statements that give no rows wait, and go out together, since every other writer waits for each round trip."""

    def __init__(self, alias: str) -> None:
        self._alias = alias
        self._raw: psycopg.Connection[Any] | None = None
        self._unsent: list[tuple[str, Sequence[Any]]] = []

    def begin(self) -> None:
        if self._raw:
            with suppress(psycopg.OperationalError):  # it may have been lost while it was idle
                self._begin(self._raw)
                return
            self.close()
        with self._connection() as connection:
            self._begin(connection)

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

    @staticmethod
    def _begin(connection: psycopg.Connection[Any]) -> None:
        def attempt() -> None:
            try:
                connection.execute(
                    f"BEGIN; {_TAKE_WRITE_LOCK}; SELECT FROM controlplane_counter FOR UPDATE", prepare=False
                )
            except psycopg.errors.LockNotAvailable:
                connection.rollback()
                raise

        _take_write_lock(attempt, connection.execute)

    def _send(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent:
            with self._connection() as connection, connection.pipeline():
                for statement in unsent:
                    _run(connection, *statement)

    @contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[Any]]:
        try:
            self._raw = self._raw or connect(self._alias)
            yield self._raw
        except psycopg.Error as error:
            raise _unavailable(error) from error


class _Listener:
    def __init__(self, alias: str) -> None:
        self._alias = alias
        self._raw: psycopg.Connection[Any] | None = None

    def wait(self, seconds: float) -> None:
        try:
            if self._raw is None:  # and return at once, since a commit may have gone unannounced meanwhile
                self._raw = connect(self._alias)
                self._raw.execute(f"LISTEN {_CHANNEL}")
            else:
                list(self._raw.notifies(timeout=seconds, stop_after=1))
        except psycopg.Error:
            self.close()
            time.sleep(min(seconds, 0.25))

    def close(self) -> None:
        raw, self._raw = self._raw, None
        if raw:
            raw.close()


class PostgreSql:
    is_local = False

    def __init__(self, alias: str) -> None:
        self.alias = alias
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

    def run_on(self, connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
        try:
            return _fetch(connection, sql, parameters)
        except psycopg.Error as error:
            raise _unavailable(error) from error

    def writer(self) -> _Writer:
        return _Writer(self.alias)

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        orm = connections[self.alias]

        def attempt() -> None:
            with transaction.atomic(self.alias):  # a savepoint, to go back to after a timeout
                orm.connection.execute(_TAKE_WRITE_LOCK, prepare=False)

        with transaction.atomic(self.alias):
            with orm.wrap_database_errors:
                _take_write_lock(attempt, self.fetch)
            yield

    def has_room(self, look: bool) -> bool:
        """PostgreSQL looks after its own disk."""
        return True

    def shrink(self) -> None:
        """That is the job of PostgreSQL's autovacuum."""

    def notify(self) -> None:
        with suppress(Unavailable):
            self.fetch("SELECT pg_notify(?, '')", (_CHANNEL,))

    def listen(self) -> _Listener:
        return _Listener(self.alias)

    def close(self) -> None:
        pool, self._opened = self._opened, None
        if pool:
            pool.close()
        connections[self.alias].close_pool()  # type: ignore[attr-defined]

    def _open(self) -> ConnectionPool[psycopg.Connection[Any]]:
        with self._opening:
            self._opened = self._opened or ConnectionPool(
                kwargs=_options(self.alias),
                configure=partial(_configure, self.alias),
                min_size=1,
                max_size=POOL_SIZE,
                timeout=PATIENCE_SECONDS,
                reconnect_timeout=PATIENCE_SECONDS,  # or its backoff would outlast a restart by minutes
                open=True,
            )
            return self._opened
