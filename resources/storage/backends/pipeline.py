"""A PostgreSQL connection that sends many statements in one round trip, and can wait for them on the event loop.

It drives libpq's pipeline mode itself, because a cursor of psycopg costs more than PostgreSQL's work on an indexed
read, and blocks its thread for as long as the server is silent.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

from resources.concurrency.event_loop import wait_for_socket
from resources.storage.backends import Unavailable

ANSWER_SECONDS = 5
_MOST_PREPARED = 128

_Shape = tuple[bytes, tuple[int, ...] | None]  # a statement's text, and the types of its parameters
_Bound = tuple[_Shape, Sequence[Any], list[Format] | None]  # with their values and formats

_numbers = count()


class Command(NamedTuple):
    sql: bytes  # one statement, with $1, $2 and so on
    parameters: tuple[Any, ...] = ()


class Pipeline(psycopg.Connection[Any]):
    """One caller at a time may use it. Its `prepare_threshold` must be None, since it prepares statements itself."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._adapter = Transformer()
        self._names: dict[_Shape, bytes] = {}
        self._named = 0  # statements that the server may hold

    def run(self, commands: Sequence[Command], is_alive: Callable[[], bool] = lambda: False) -> list[list[Any]]:
        """The rows of each. The first to fail raises psycopg's error, and the rest do not run.

        After every `ANSWER_SECONDS` of silence, it closes and raises Unavailable, unless the server `is_alive`.
        """
        bound = list(map(self._bound, commands))  # first, so that a value which cannot be sent spoils nothing
        try:
            prepared, positions = self._send(bound)
            results = self._receive(is_alive)
        except BaseException:
            self.close()  # Replies may still be on their way, and the next caller would take them for its own.
            raise
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
        self._names |= prepared
        return [self._rows(results[position]) for position in positions]

    def _bound(self, command: Command) -> _Bound:
        values = self._adapter.dump_sequence(command.parameters, [PyFormat.AUTO] * len(command.parameters))
        return (command.sql, self._adapter.types), values, self._adapter.formats

    def _send(self, bound: list[_Bound]) -> tuple[dict[_Shape, bytes], list[int]]:
        """Returns the statements that it prepares, and the position of each command's result among all results."""
        libpq, prepared, positions = self.pgconn, dict[_Shape, bytes](), list[int]()
        starts_over = self._named >= _MOST_PREPARED and libpq.transaction_status == TransactionStatus.IDLE
        libpq.enter_pipeline_mode()
        if starts_over:
            self._names, self._named = {}, 0
            libpq.send_query_params(b"DEALLOCATE ALL", None)
        for shape, values, formats in bound:
            if not (name := self._names.get(shape) or prepared.get(shape)):
                name = prepared[shape] = b"s%d" % next(_numbers)
                self._named += 1
                libpq.send_prepare(name, *shape)
            positions.append(starts_over + len(prepared) + len(positions))
            libpq.send_query_prepared(name, values, formats, Format.BINARY)
        libpq.pipeline_sync()
        return prepared, positions

    def _receive(self, is_alive: Callable[[], bool]) -> list[PGresult]:
        libpq, results = self.pgconn, list[PGresult]()
        while libpq.flush():
            self._wait(is_alive, to_write=True)
        while True:
            while libpq.is_busy():
                self._wait(is_alive, to_write=False)
            if (result := libpq.get_result()) is None:
                raise psycopg.OperationalError("the connection was lost")
            if result.status == ExecStatus.PIPELINE_SYNC:
                libpq.exit_pipeline_mode()
                return results
            results.append(result)
            libpq.get_result()  # the None that ends each statement's results, which never waits

    def _wait(self, is_alive: Callable[[], bool], *, to_write: bool) -> None:
        while not wait_for_socket(self.pgconn.socket, ANSWER_SECONDS, to_write=to_write):
            if not is_alive():
                raise Unavailable(f"it has not answered for {ANSWER_SECONDS} seconds")
        self.pgconn.consume_input()

    def _rows(self, result: PGresult) -> list[Any]:
        if not result.ntuples:
            return []
        self._adapter.set_pgresult(result)
        rows = self._adapter.load_rows(0, result.ntuples, tuple)
        self._adapter.set_pgresult(None)
        return rows
