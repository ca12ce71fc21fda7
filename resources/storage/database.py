"""Runs the few hot statements on connections that Django opens, without the ORM's cost per query."""

import sqlite3
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from resources.machinery.blocking import off_loop

Error = sqlite3.Error

# Django will not connect on an event loop, and the request pool may be waiting for the very commit that needs this.
_opener = ThreadPoolExecutor(1, thread_name_prefix="connect")


class Connection:
    """Opens on first use. One thread at a time may use it."""

    def __init__(self) -> None:
        self._raw: Any = None

    def fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        rows: list[Any] = (self._raw or self._open()).execute(sql, parameters).fetchall()
        return rows

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        (self._raw or self._open()).execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        (self._raw or self._open()).executemany(sql, rows)

    def close(self) -> None:
        raw, self._raw = self._raw, None
        if raw:
            raw.close()

    def _open(self) -> Any:
        wrapper = connections.create_connection(DEFAULT_DB_ALIAS)
        off_loop(wrapper.ensure_connection, pool=_opener)
        self._raw = wrapper.connection
        return self._raw


class _Reader(Connection, threading.local):
    """A connection for each thread."""


reader = _Reader()
fetch = reader.fetch
