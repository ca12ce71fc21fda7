"""Many statements in one round trip to PostgreSQL, and the reads that share one."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from resources.concurrency.event_loop import on_loop
from resources.storage.backends import Unavailable, pipeline, postgresql
from resources.storage.backends.pipeline import Command, Pipeline

pytestmark = pytest.mark.slow


@pytest.fixture
def connect(postgres):
    url = postgres.new_database()
    return lambda *_: Pipeline.connect(url, autocommit=True, prepare_threshold=None)


@pytest.fixture
def connection(connect):
    with closing(connect()) as opened:
        yield opened


@pytest.fixture
def read_together(connect, monkeypatch):
    """Gives the rows or the error of each read, all made at once on an event loop."""
    monkeypatch.setattr(postgresql, "connect", connect)

    async def gathered(reads):
        return await asyncio.gather(*(on_loop(pool, backend.fetch, *read) for read in reads), return_exceptions=True)

    with closing(postgresql._SharedReader("")) as shared, ThreadPoolExecutor(1) as pool:
        backend = postgresql.PostgreSql("")
        backend._shared = shared
        yield lambda *reads: asyncio.run(gathered(reads))


def test_each_statement_gets_its_own_rows_however_many_are_prepared(connection):
    for start in range(0, 600, 30):
        numbers = [*range(start, start + 30), 0, start]
        commands = [Command(b"SELECT %d, $1::text" % number, (str(number),)) for number in numbers]
        assert connection.run(commands) == [[(number, str(number))] for number in numbers]
    assert connection.run([Command(b"SELECT count(*) FROM pg_prepared_statements")])[0][0][0] < 200


def test_a_failure_stops_the_statements_after_it_and_leaves_the_connection_usable(connection):
    connection.run([Command(b"CREATE TABLE numbers (n int)")])
    insert = Command(b"INSERT INTO numbers VALUES (1)")

    with pytest.raises(psycopg.errors.DivisionByZero):
        connection.run([Command(b"SELECT 1 / $1", (0,)), insert])

    assert connection.run([insert, Command(b"SELECT n FROM numbers")]) == [[], [(1,)]]


def test_more_than_the_sockets_hold_goes_both_ways_at_once(read_together):
    bodies = [bytes([number]) * (4 << 20) for number in range(8)]
    assert read_together(*(("SELECT ?", (body,)) for body in bodies)) == [[(body,)] for body in bodies]


@pytest.mark.parametrize("faulty", [("SELECT 1 / ?", (0,)), ("SELECT ?", ("\ud800",))], ids=["refused", "unsendable"])
def test_a_read_fails_alone_among_those_that_share_its_trip(read_together, faulty):
    *before, failed, after = read_together(("SELECT 1",), ("SELECT 2",), ("SELECT 2",), faulty, ("SELECT 3",))

    assert [*before, after] == [[(1,)], [(2,)], [(2,)], [(3,)]]
    assert isinstance(failed, Exception)


def test_a_slow_statement_is_waited_for_only_while_the_server_is_alive(connection, monkeypatch):
    monkeypatch.setattr(pipeline, "ANSWER_SECONDS", 0.05)
    assert connection.run([Command(b"SELECT 1 FROM pg_sleep(0.3)")], lambda: True) == [[(1,)]]

    began = time.monotonic()
    with pytest.raises(Unavailable):
        connection.run([Command(b"SELECT 1 FROM pg_sleep(20)")], lambda: False)
    assert time.monotonic() - began < 10
    assert connection.closed
