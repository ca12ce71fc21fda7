"""The database that the settings name, for the few hot statements, which cost less than the ORM's way to them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings
from django.db import connections

from resources.machinery.blocking import on_loop
from resources.storage.backends import Backend

T = TypeVar("T")


@cache
def backend() -> Backend:
    if settings.DATABASES["default"]["ENGINE"].endswith("postgresql"):
        from resources.storage.backends.postgresql import PostgreSql

        return PostgreSql()
    from resources.storage.backends.sqlite import Sqlite

    return Sqlite(Path(settings.DATA_DIR))


def fetch(sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    return backend().fetch(sql, parameters)


def run_reading(pool: Executor, work: Callable[..., T], *arguments: Any) -> Awaitable[T]:
    """Run code that reads the database: on the event loop if a read cannot wait, and otherwise in the pool."""
    if backend().is_local:
        return on_loop(pool, work, *arguments)
    return asyncio.get_running_loop().run_in_executor(pool, work, *arguments)


def release_connection() -> None:
    """When a thread has finished a job: give back the connection that the ORM may have taken from its pool."""
    if not backend().is_local:
        connections.close_all()
