"""Runs the few hot statements on the calling thread's Django connection, without the ORM's cost per query."""

import sqlite3
import threading
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

Error = sqlite3.Error

_local = threading.local()


def _connection() -> Any:
    try:
        wrapper = _local.wrapper
    except AttributeError:
        wrapper = _local.wrapper = connections[DEFAULT_DB_ALIAS]
    if wrapper.connection is None:
        wrapper.ensure_connection()
    return wrapper.connection


def fetch(sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    rows: list[Any] = _connection().execute(sql, parameters).fetchall()
    return rows


def execute(sql: str, parameters: Sequence[Any] = ()) -> None:
    _connection().execute(sql, parameters)


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    _connection().executemany(sql, rows)


def roll_back() -> None:
    _connection().rollback()
