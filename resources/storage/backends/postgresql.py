"""PostgreSQL, shared by any number of machines. Commits are announced with NOTIFY.

Every lock belongs to one schema, so that installations can share a database, and is taken from a holder that has been
silent for `SILENCE_SECONDS`, so that a frozen replica cannot stop the others.

The reads of requests on the event loop share one connection, and those that come together share a round trip. Any
other thread takes a connection from a pool, since its statement may be slow.
"""

import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, TypeVar

import psycopg
from django.db import connections, transaction
from psycopg_pool import ConnectionPool

from resources.concurrency.event_loop import give_way, is_on_loop, off_loop
from resources.concurrency.groups import Groups
from resources.storage.backends import (
    CONNECTION_PATIENCE,
    LATEST_REVISION,
    LOCK_PATIENCE_SECONDS,
    LockTimeout,
    Unavailable,
)
from resources.storage.backends.pipeline import Command, Pipeline

T = TypeVar("T")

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


# Threads of their own, because those of the request pool may all be waiting for the commit that needs one.
_opener = ThreadPoolExecutor(2, thread_name_prefix="connect")


def _script(statements: str) -> list[Command]:
    return [Command(each.encode()) for each in statements.split("; ")]


_BEGIN = _script(f"BEGIN; {_TAKE_WRITE_LOCK}; {LATEST_REVISION} FOR UPDATE")
_COMMIT = _script(f"NOTIFY {_CHANNEL}; COMMIT")


@lru_cache(1024)
def _translated(sql: str) -> str:
    first, *rest = sql.replace("CROSS JOIN", "JOIN").split("?")
    return first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))


def _command(sql: str, parameters: Sequence[Any]) -> Command:
    if sql.startswith(("SELECT", "WITH")):
        # PostgreSQL refuses a NUL in text. A search for one must find nothing, and no path holds its stand-in, `//`.
        parameters = [each.replace("\0", "//") if isinstance(each, str) else each for each in parameters]
    return Command(_translated(sql).encode(), tuple(parameters))


def _options(alias: str) -> dict[str, Any]:
    given: dict[str, Any] = connections.create_connection(alias).get_connection_params()
    own = {"autocommit": True, "cursor_factory": psycopg.Cursor, "prepare_threshold": None}
    return CONNECTION_PATIENCE | given | own


def _configure(alias: str, connection: Pipeline) -> None:
    commands = _script(_SESSION)
    if role := connections.settings[alias]["OPTIONS"].get("assume_role"):  # Django's option, which libpq does not get
        commands.append(Command(b"SELECT set_config('role', $1, false)", (role,)))
    connection.run(commands)


def connect(alias: str) -> Pipeline:
    """A connection outside the pool. Raises psycopg's errors, or Unavailable."""
    connection = Pipeline.connect(**_options(alias))
    _configure(alias, connection)
    return connection


def _is_alive(alias: str) -> bool:
    """Tells a slow statement from a frozen server, which does not even refuse a new connection."""
    try:
        off_loop(lambda: psycopg.connect(**_options(alias)).close(), pool=_opener)
    except psycopg.Error as error:
        return not isinstance(error, psycopg.errors.ConnectionTimeout)
    return True


def _unavailable(error: psycopg.Error) -> Unavailable:
    """The driver's own message names the host and the user, which are not for every caller to see."""
    return Unavailable(error.diag.message_primary or "there is no connection to it")


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _unavailable(error) from error


def _take_write_lock(attempt: Callable[[], T], fetch: Callable[[str], object]) -> T:
    """`attempt` runs `_TAKE_WRITE_LOCK`, and can be called again after that has timed out."""
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while True:
        with suppress(psycopg.errors.LockNotAvailable):
            return attempt()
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


class _Connected:
    """Has a connection of its own, which is opened on first use."""

    def __init__(self, alias: str) -> None:
        self._alias = alias
        self._raw: Pipeline | None = None

    def close(self) -> None:
        raw, self._raw = self._raw, None
        if raw:
            raw.close()

    def _afresh(self, work: Callable[[Pipeline], T]) -> T:
        """For work that is safe to repeat, on a connection that may have been lost while it was idle."""
        if self._raw and not self._raw.closed:
            try:
                return work(self._raw)
            except psycopg.Error:
                if not self._raw.closed:
                    raise
        self._raw = off_loop(connect, self._alias, pool=_opener)
        return work(self._raw)


class _SharedReader(_Connected):
    """A read joins only a group that has yet to be sent, so it sees all that was committed before it was asked for."""

    def __init__(self, alias: str) -> None:
        super().__init__(alias)
        self.fetch = Groups(self._read).join
        self.is_cut_off = False  # whether the latest group failed for want of a connection

    def _read(self, close_group: Callable[[], list[Command]]) -> list[list[Any] | Exception]:
        give_way()
        commands = close_group()
        distinct = list(dict.fromkeys(commands))  # Every request begins by reading the cache generation.
        found = dict(zip(distinct, self._outcomes(distinct), strict=True))
        self.is_cut_off = False
        return [each.copy() if isinstance(each, list) else each for each in map(found.__getitem__, commands)]

    def _outcomes(self, commands: list[Command]) -> Sequence[list[Any] | Exception]:
        try:
            with _as_unavailable():
                return self._afresh(lambda connection: connection.run(commands))
        except Exception as error:
            if self._raw is None or self._raw.closed:
                self.is_cut_off = True
                raise
            if len(commands) == 1:
                return [error]
        return [self._outcomes([each])[0] for each in commands]  # so that only the one at fault fails


class _Writer(_Connected):
    """Statements that give no rows go out with the next that does, since every other writer waits for each trip."""

    def __init__(self, alias: str) -> None:
        super().__init__(alias)
        self._is_alive = partial(_is_alive, alias)
        self._unsent: list[Command] = []

    def begin(self) -> int:
        with _as_unavailable():
            return _take_write_lock(partial(self._afresh, self._begin), self.fetch)

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._send(_command(sql, parameters))

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._unsent.append(_command(sql, parameters))

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._unsent += (_command(sql, row) for row in rows)

    def commit(self) -> None:
        self._send(*_COMMIT)

    def close(self) -> None:
        self._unsent = []
        super().close()

    def _begin(self, connection: Pipeline) -> int:
        try:
            return int(connection.run(_BEGIN, self._is_alive)[-1][0][0])
        except psycopg.errors.LockNotAvailable:
            connection.run(_script("ROLLBACK"))
            raise

    def _send(self, *last: Command) -> list[Any]:
        assert self._raw, "no transaction has begun"
        commands, self._unsent = [*self._unsent, *last], []
        with _as_unavailable():
            return self._raw.run(commands, self._is_alive)[-1]


class _Listener(_Connected):
    def wait(self, seconds: float) -> None:
        try:
            if self._raw is None:  # and return at once, since a commit may have gone unannounced meanwhile
                self._raw = connect(self._alias)
                self._raw.execute(f"LISTEN {_CHANNEL}")
            else:
                list(self._raw.notifies(timeout=seconds, stop_after=1))
        except (psycopg.Error, Unavailable):
            self.close()
            time.sleep(min(seconds, 0.25))


class PostgreSql:
    is_local = False

    def __init__(self, alias: str) -> None:
        self.alias = alias
        self._shared, self._is_alive = _SharedReader(alias), partial(_is_alive, alias)
        self._opened: ConnectionPool[Pipeline] | None = None
        self._opening = threading.Lock()

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        command = _command(sql, parameters)
        if is_on_loop():
            return self._shared.fetch(command)
        pool = self._opened or self._open()
        with _as_unavailable():
            for _ in range(POOL_SIZE + 1):  # after a restart, every idle connection is dead
                connection = pool.getconn()
                try:
                    return connection.run([command], self._is_alive)[0]
                except psycopg.Error:
                    if not connection.closed:
                        raise
                finally:
                    pool.putconn(connection)
        raise Unavailable("its connections keep breaking")

    def run_on(self, connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
        with _as_unavailable():  # An ordinary cursor would parse a long statement anew each time.
            cursor = psycopg.RawCursor(connection).execute(*_command(sql, parameters), binary=True)
            return cursor.fetchall() if cursor.rownumber is not None else []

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

    def retry_reads(self) -> None:
        if self._shared.is_cut_off:
            self._shared.fetch(_command(LATEST_REVISION, ()))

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
        self._shared.close()
        pool, self._opened = self._opened, None
        if pool:
            pool.close()
        connections[self.alias].close_pool()  # type: ignore[attr-defined]

    def _open(self) -> ConnectionPool[Pipeline]:
        with self._opening:
            self._opened = self._opened or ConnectionPool(
                connection_class=Pipeline,
                kwargs=_options(self.alias),
                configure=partial(_configure, self.alias),
                min_size=1,
                max_size=POOL_SIZE,
                timeout=PATIENCE_SECONDS,
                reconnect_timeout=PATIENCE_SECONDS,  # or its backoff would outlast a restart by minutes
                open=True,
            )
            return self._opened
