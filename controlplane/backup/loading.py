"""Fills an empty store in one transaction: the backup's tables, its rows, and then the migrations made since."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.color import no_style
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F

from controlplane.backup import archive, keys, tables
from controlplane.config import folder
from controlplane.database import binding, preparation
from resources.models import Counter, KeysFolder
from resources.storage import retention

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_LEAST_GAP = 10**10  # revisions that loading skips
_BATCH_ROWS = 100  # a body may be megabytes long
_FILLED_IN_EMPTY_STORE = {"counter", KeysFolder._meta.db_table, "django_content_type", "auth_permission"}


def load(plane: "ControlPlane", backup: archive.Reader, advance: Callable[[int], None]) -> str | None:
    """Returns the store that the keys have left for this one, if any. `advance` is told of each batch of rows."""
    models = tables.models_after(backup.summary.migrations, "the backup")
    if lacking := keys.missing(plane, backup.summary.keys):
        raise ImproperlyConfigured(
            f"the backup's Secrets need the encryption key {lacking}, which is not in {plane.store.keyring.file};"
            " copy that file from the server that was backed up"
        )
    with (
        folder.occupied(plane.config.data_dir),
        preparation.start_lock(plane),
        plane.store.connection.constraint_checks_disabled(),  # or SQLite could not change tables within a transaction
        plane.store.write_lock(),
        preparation.migration_timeouts(plane),
    ):
        _drop_empty_tables(plane)
        _create_tables(plane, backup.summary.migrations, models)
        _insert(plane, backup.entries(), models, advance)
        plane.store.connection.check_constraints()
        _execute(plane, plane.store.connection.ops.sequence_reset_sql(no_style(), list(models.values())))
        preparation.migrate(plane)
        _leave_old_versions_behind(plane)
        return binding.take_over(plane)


def _drop_empty_tables(plane: "ControlPlane") -> None:
    """They may be of a later release than the backup's."""
    if not (migrations := tables.applied(plane)):
        return
    models = tables.models_after(migrations, "the database")
    if any(models[name]._base_manager.exists() for name in models.keys() - _FILLED_IN_EMPTY_STORE):
        raise ImproperlyConfigured("the store is not empty; load into a new data folder, or a new PostgreSQL database")
    statement = plane.store.connection.SchemaEditorClass.sql_delete_table
    _execute(plane, (statement % {"table": plane.store.connection.ops.quote_name(name)} for name in models))
    MigrationRecorder(plane.store.connection).flush()


def _create_tables(plane: "ControlPlane", migrations: frozenset[archive.Migration], models: dict[str, Any]) -> None:
    executor = MigrationExecutor(plane.store.connection)
    graph = executor.loader.graph
    ordered = dict.fromkeys(step for target in sorted(migrations) for step in graph.forwards_plan(target))
    executor.migrate(list(ordered), [(executor.loader.get_migration(*step), False) for step in ordered])
    _execute(plane, (f"DELETE FROM {plane.store.connection.ops.quote_name(name)}" for name in models))


def _insert(
    plane: "ControlPlane", entries: Iterable[Any], models: dict[str, Any], advance: Callable[[int], None]
) -> None:
    quote = plane.store.connection.ops.quote_name
    statement = ""
    fields: list[Any] = []
    batch: list[list[Any]] = []

    def flush() -> None:
        if batch:
            cursor.executemany(statement, batch)
            advance(len(batch))
            batch.clear()

    with plane.store.connection.cursor() as cursor:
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


def _leave_old_versions_behind(plane: "ControlPlane") -> None:
    """Every version that a client may hold must fall below the watch mark, so that it gets 410 and lists again.

    That includes those given out after the backup, even by another store loaded from it. No store makes a write each
    microsecond, so the clock is ahead of them all.
    """
    revision = max(plane.store.rows(Counter).get().revision + _LEAST_GAP, time.time_ns() // 1000)
    retention.pass_watch_mark(plane.store, revision)
    plane.store.rows(Counter).update(revision=revision, mirrored=F("mirrored") + 1)


def _execute(plane: "ControlPlane", statements: Iterable[str]) -> None:
    with plane.store.connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
