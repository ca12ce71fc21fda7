"""Checks the database and brings its tables up to date, one replica at a time."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from django.contrib.auth import get_user_model
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, router
from django.db.backends.base.base import BaseDatabaseWrapper

from controlplane.config import folder
from controlplane.database import binding, migrating, wording
from resources.concurrency.file_lock import FileLock
from resources.models import Counter
from resources.storage.backends import Unavailable

if TYPE_CHECKING:
    from controlplane.app import ControlPlane
    from resources.storage.backends.postgresql import SessionLock

_QUIET_WAIT_SECONDS = 5
_FULL_DISK_BYTES = 64 << 10
# PostgreSQL ends the transaction of a replica that freezes in mid-migration, which frees the tables that it locked.
# Queries queue behind a migration that waits for a table, so that wait is bounded too.
_MIGRATION_TIMEOUTS = {"idle_in_transaction_session_timeout": "10s", "lock_timeout": "20s"}

logger = logging.getLogger(__name__)


@contextmanager
def starting_alone(plane: "ControlPlane") -> Iterator[None]:
    """Wait for other replicas to finish starting. If this one starts, the store and its keys folder are bound."""
    check_usable(plane)
    with start_lock(plane):
        with _explained(plane):
            binding.check(plane)
        yield
        with _explained(plane):
            binding.bind(plane)


def check(plane: "ControlPlane") -> None:
    """Raises ImproperlyConfigured if the database is unusable, or is not the one that the keys belong to."""
    check_usable(plane)
    with _explained(plane):
        binding.check(plane)


def check_usable(plane: "ControlPlane") -> None:
    """Raises ImproperlyConfigured if PostgreSQL is out of reach, or cannot hold all text."""
    if plane.store.connection.vendor != "postgresql":
        return
    import psycopg

    from resources.storage.backends import postgresql

    option = wording.database_option(plane.config)
    try:
        with postgresql.connect(plane.store.alias) as session:  # Django's pool would hide the cause behind a timeout.
            encoding = session.info.parameter_status("server_encoding")
    except (psycopg.Error, Unavailable) as error:
        raise ImproperlyConfigured(f"cannot use the database of {option}: {_first_line(error)}") from None
    if encoding != "UTF8":
        raise ImproperlyConfigured(
            f"the database of {option} has the encoding {encoding}, and objects need UTF-8;"
            " make one with `CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0`"
        )


@contextmanager
def start_lock(plane: "ControlPlane") -> Iterator[None]:
    """Keeps other processes from starting."""
    folder.create(plane.config.data_dir)
    lock: FileLock | SessionLock
    if plane.store.connection.vendor == "postgresql":
        from resources.storage.backends import postgresql

        lock = postgresql.SessionLock(plane.store.alias, "start")
    else:
        lock = FileLock(plane.config.data_dir / "start.lock")
    # The wait has no limit, since the holder may be migrating large tables. One that is frozen loses the lock.
    notice = threading.Timer(_QUIET_WAIT_SECONDS, logger.warning, ["Waiting for another replica to start or load"])
    notice.start()
    try:
        with _explained(plane):
            lock.acquire()
    finally:
        notice.cancel()
        notice.join()
    try:
        yield
    finally:
        lock.release()


def migrate(plane: "ControlPlane") -> None:
    with _explained(plane), migration_timeouts(plane.store.connection):
        migrating.apply_all(plane.store.connection)


def is_migrated(plane: "ControlPlane") -> bool:
    """Whether our own apps' tables are up to date."""
    return not any(map(migrating.is_behind, _connections(plane)))


def require_migrated(plane: "ControlPlane") -> None:
    with _explained(plane):
        for connection in filter(migrating.is_behind, _connections(plane)):
            flag = "" if connection.alias == DEFAULT_DB_ALIAS else f" --database {connection.alias}"
            raise ImproperlyConfigured(f"the tables of controlplane are not up to date; run `manage.py migrate{flag}`")


def ensure_migrated(plane: "ControlPlane") -> None:
    """A host project chooses for itself when to migrate."""
    (migrate if plane.config.standalone else require_migrated)(plane)


def _connections(plane: "ControlPlane") -> list[BaseDatabaseWrapper]:
    """The store's, and that of a host project's users, which holds the tokens."""
    users = plane.store.alias if plane.config.standalone else router.db_for_write(get_user_model())
    return [connections[alias] for alias in dict.fromkeys((plane.store.alias, users))]


def restore_counter(plane: "ControlPlane") -> None:
    """`flush` empties every table, as Django does after some tests, and so the row that a migration made."""
    plane.store.rows(Counter).get_or_create(
        id=1, defaults={"revision": 1, "compacted_revision": 0, "cache_generation": 0}
    )


@contextmanager
def migration_timeouts(connection: BaseDatabaseWrapper) -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        for name, value in _MIGRATION_TIMEOUTS.items():
            cursor.execute("SELECT set_config(%s, %s, %s)", [name, value, connection.in_atomic_block])
    yield
    if not connection.in_atomic_block:
        with connection.cursor() as cursor:
            for name in _MIGRATION_TIMEOUTS:
                cursor.execute(f"RESET {name}")


@contextmanager
def _explained(plane: "ControlPlane") -> Iterator[None]:
    try:
        yield
    except (DatabaseError, Unavailable) as error:
        name, reason = plane.store.connection.settings_dict["NAME"], _first_line(error)
        with suppress(OSError):  # SQLite may report a full disk as an I/O error.
            if (
                plane.store.connection.vendor == "sqlite"
                and shutil.disk_usage(Path(name).parent).free < _FULL_DISK_BYTES
            ):
                reason += "; its disk is full, so free some space"
        raise ImproperlyConfigured(f"cannot use the database {name}: {reason}") from None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
