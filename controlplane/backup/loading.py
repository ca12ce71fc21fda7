"""Fills an empty store in one transaction: the backup's tables, its rows, and then the migrations made since."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F

from controlplane.backup import archive, keys, tables
from controlplane.server import binding, database, folder
from resources.models import Counter, KeysFolder
from resources.storage import retention
from resources.storage.encryption import key_file
from resources.storage.store import store

_LEAST_GAP = 10**10  # revisions that loading skips
_BATCH_ROWS = 100  # a body may be megabytes long
_FILLED_IN_EMPTY_STORE = {"counter", KeysFolder._meta.db_table, "django_content_type", "auth_permission"}


def load(backup: archive.Reader, advance: Callable[[int], None]) -> str | None:
    """Returns the store that the keys have left for this one, if any. `advance` is told of each batch of rows."""
    models = tables.models_after(backup.summary.migrations, "the backup")
    if lacking := keys.missing(backup.summary.keys):
        raise ImproperlyConfigured(
            f"the backup's Secrets need the encryption key {lacking}, which is not in {key_file()};"
            " copy that file from the server that was backed up"
        )
    with (
        folder.occupied(settings.DATA_DIR),
        database.start_lock(),
        store.write_lock(),
        connection.constraint_checks_disabled(),  # or SQLite could not change tables within a transaction
        transaction.atomic(),
        database.migration_timeouts(),
    ):
        _drop_empty_tables()
        _create_tables(backup.summary.migrations, models)
        _insert(backup.entries(), models, advance)
        connection.check_constraints()
        _execute(connection.ops.sequence_reset_sql(no_style(), list(models.values())))
        database.migrate()
        _leave_old_versions_behind()
        return binding.take_over()


def _drop_empty_tables() -> None:
    """They may be of a later release than the backup's."""
    if not (migrations := tables.applied()):
        return
    models = tables.models_after(migrations, "the database")
    if any(models[name]._base_manager.exists() for name in models.keys() - _FILLED_IN_EMPTY_STORE):
        raise ImproperlyConfigured("the store is not empty; load into a new data folder, or a new PostgreSQL database")
    statement = connection.SchemaEditorClass.sql_delete_table
    _execute(statement % {"table": connection.ops.quote_name(name)} for name in models)
    MigrationRecorder(connection).flush()


def _create_tables(migrations: frozenset[archive.Migration], models: dict[str, Any]) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    ordered = dict.fromkeys(step for target in sorted(migrations) for step in graph.forwards_plan(target))
    executor.migrate(list(ordered), [(executor.loader.get_migration(*step), False) for step in ordered])
    _execute(f"DELETE FROM {connection.ops.quote_name(name)}" for name in models)


def _insert(entries: Iterable[Any], models: dict[str, Any], advance: Callable[[int], None]) -> None:
    quote = connection.ops.quote_name
    statement = ""
    fields: list[Any] = []
    batch: list[list[Any]] = []

    def flush() -> None:
        if batch:
            cursor.executemany(statement, batch)
            advance(len(batch))
            batch.clear()

    with connection.cursor() as cursor:
        for entry in entries:
            if isinstance(entry, dict):
                flush()
                by_column = {field.column: field for field in models[entry["table"]]._meta.concrete_fields}
                fields = [by_column[column] for column in entry["columns"]]
                columns, slots = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
                statement = f"INSERT INTO {quote(entry['table'])} ({columns}) VALUES ({slots})"
                continue
            pairs = zip(fields, entry, strict=True)
            batch.append([field.get_db_prep_save(field.to_python(value), cursor.db) for field, value in pairs])
            if len(batch) == _BATCH_ROWS:
                flush()
        flush()


def _leave_old_versions_behind() -> None:
    """Every version that a client may hold must fall below the watch mark, so that it gets 410 and lists again.

    That includes those given out after the backup, even by another store loaded from it. No store makes a write each
    microsecond, so the clock is ahead of them all.
    """
    revision = max(Counter.objects.get().revision + _LEAST_GAP, time.time_ns() // 1000)
    retention.pass_watch_mark(revision)
    Counter.objects.update(revision=revision, mirrored=F("mirrored") + 1)


def _execute(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
