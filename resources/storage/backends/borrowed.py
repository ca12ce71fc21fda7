"""A backend on the ORM's connection of the calling thread, so that writes join the transaction that is open there."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from django.db import connections, transaction

from resources.storage.backends import LATEST_REVISION, Backend


class Borrowed:
    """It is its own writer: a commit is a savepoint, and becomes durable with the transaction around it."""

    is_local = False

    def __init__(self, backend: Backend, *, is_shared: bool = True) -> None:
        """A database that is not shared with any other process, such as that of a test, needs no lock or wake-up."""
        self.alias, self._backend, self._is_shared = backend.alias, backend, is_shared
        self.run_on, self.listen, self.has_room = backend.run_on, backend.listen, backend.has_room
        self.retry_reads = backend.retry_reads
        # SQLite has one writer in any case. Its file lock may be held by a process that waits for this transaction.
        self._locks = is_shared and not backend.is_local
        self._commit = ExitStack()

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        connection = connections[self.alias]
        connection.ensure_connection()
        return self.run_on(connection.connection, sql, parameters)

    def write_lock(self) -> AbstractContextManager[None]:
        return self._backend.write_lock() if self._locks else transaction.atomic(self.alias)

    def notify(self) -> None:
        if self._is_shared:
            transaction.on_commit(self._backend.notify, self.alias)

    def shrink(self) -> None:
        """Nothing can be given back inside a transaction."""

    def writer(self) -> "Borrowed":
        return self

    def begin(self) -> int:
        self._commit.enter_context(self.write_lock())
        return int(self.fetch(LATEST_REVISION)[0][0])

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self.fetch(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            self.fetch(sql, row)

    def commit(self) -> None:
        self._commit.close()
        self.notify()

    def close(self) -> None:
        """Roll back a commit that has begun."""
        self._commit.__exit__(RuntimeError, RuntimeError("the commit failed"), None)
