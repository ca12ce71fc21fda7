"""Checks the database and brings its tables up to date, one replica at a time."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from controlplane.server import binding
from resources.storage.backends import Unavailable

_DJANGO_APPS = ("contenttypes", "auth")
_QUIET_WAIT_SECONDS = 5
_FULL_DISK_BYTES = 64 << 10
# PostgreSQL ends the transaction of a replica that freezes in mid-migration, which frees the tables that it locked.
# Queries queue behind a migration that waits for a table, so that wait is bounded too.
_MIGRATION_TIMEOUTS = {"idle_in_transaction_session_timeout": "10s", "lock_timeout": "20s"}

logger = logging.getLogger(__name__)


@contextmanager
def starting_alone() -> Iterator[None]:
    """Wait for other replicas to finish starting. If this one starts, the store and its keys folder are bound."""
    check_usable()
    with start_lock():
        with _explained():
            binding.check()
        yield
        with _explained():
            binding.bind()


def check() -> None:
    """Raises ImproperlyConfigured if the database is unusable, or is not the one that the keys belong to."""
    check_usable()
    with _explained():
        binding.check()


def check_usable() -> None:
    """Raises ImproperlyConfigured if PostgreSQL is out of reach, or cannot hold all text."""
    if connection.vendor != "postgresql":
        return
    import psycopg

    from resources.storage.backends import postgresql

    try:
        with postgresql.connect() as session:  # Django's pool would hide the cause behind a timeout.
            encoding = session.info.parameter_status("server_encoding")
    except (psycopg.Error, Unavailable) as error:
        raise ImproperlyConfigured(f"cannot use the database of DATABASE_URL: {_first_line(error)}") from None
    if encoding != "UTF8":
        raise ImproperlyConfigured(
            f"the database of DATABASE_URL has the encoding {encoding}, and objects need UTF-8;"
            " make one with `CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0`"
        )


@contextmanager
def start_lock() -> Iterator[None]:
    """Keeps other replicas from starting. SQLite needs none, since one server at a time occupies its folder."""
    if connection.vendor != "postgresql":
        yield
        return
    from resources.storage.backends.postgresql import SessionLock

    # The wait has no limit, since the holder may be migrating large tables. One that is frozen loses the lock.
    notice = threading.Timer(_QUIET_WAIT_SECONDS, logger.warning, ["Waiting for another replica to start or load"])
    lock = SessionLock("start")
    notice.start()
    try:
        with _explained():
            lock.acquire()
    finally:
        notice.cancel()
        notice.join()
    try:
        yield
    finally:
        lock.release()


def migrate() -> None:
    """What `manage.py migrate` does, without the checks and signals that would slow every start."""
    with _explained(), migration_timeouts():
        executor = MigrationExecutor(connection)
        if not executor.loader.applied_migrations:
            _create_django_tables(executor)
        targets = executor.loader.graph.leaf_nodes()
        if plan := executor.migration_plan(targets):
            executor.migrate(targets, plan)


@contextmanager
def migration_timeouts() -> Iterator[None]:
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
def _explained() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, Unavailable) as error:
        name, reason = connection.settings_dict["NAME"], _first_line(error)
        with suppress(OSError):  # SQLite may report a full disk as an I/O error.
            if connection.vendor == "sqlite" and shutil.disk_usage(Path(name).parent).free < _FULL_DISK_BYTES:
                reason += "; its disk is full, so free some space"
        raise ImproperlyConfigured(f"cannot use the database {name}: {reason}") from None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _create_django_tables(executor: MigrationExecutor) -> None:
    """Make them as they are now. Replaying their history, which rebuilds a table at each step, is slow."""
    skipped = [key for key in executor.loader.graph.nodes if key[0] in _DJANGO_APPS]
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for label in _DJANGO_APPS:
            for model in apps.get_app_config(label).get_models():
                editor.create_model(model)
        record = executor.recorder.Migration
        record.objects.bulk_create(record(app=app, name=name) for app, name in skipped)
    executor.loader.build_graph()
