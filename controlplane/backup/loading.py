"""Fills an empty store in one transaction: the backup's tables, its rows, and then the migrations made since.

In a host project it makes and drops no table, and fills those that the project's own `migrate` has made.
"""

import time
from collections.abc import Callable, Iterable
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from django.core.exceptions import ImproperlyConfigured
from django.core.management.color import no_style
from django.db.migrations.executor import MigrationExecutor
from django.db.models import F

from controlplane.backup import archive, keys, renaming, tables
from controlplane.config import folder
from controlplane.database import binding, preparation
from controlplane.database.wording import database_option
from resources.models import Counter
from resources.storage import retention

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_LEAST_GAP = 10**10  # revisions that loading skips
_BATCH_ROWS = 100  # a body may be megabytes long
_FILLED_IN_EMPTY_STORE = {"resources.Counter", "contenttypes.ContentType", "auth.Permission", *tables.TRANSIENT}


class Loaded(NamedTuple):
    rows: int
    apps: list[str]
    earlier_store: str | None  # that the keys have left for this one


def load(plane: "ControlPlane", backup: archive.Reader, advance: Callable[[int], None]) -> Loaded:
    """`advance` is told of each batch of rows."""
    schema = tables.Schema(plane, renaming.migrations(backup.summary.migrations), "the backup")
    if lacking := keys.missing(plane, backup.summary.keys):
        raise ImproperlyConfigured(
            f"the backup's Secrets need the encryption key {lacking}, which is not in {plane.store.keyring.file};"
            " copy that file from the server that was backed up"
        )
    connection, is_ours = plane.store.connection, plane.config.standalone
    with folder.occupied(plane.config.data_dir), preparation.start_lock(plane):
        if not is_ours:
            preparation.require_migrated(plane)
        with (
            connection.constraint_checks_disabled(),  # or SQLite could not change tables within a transaction
            plane.store.write_lock(),
            preparation.migration_timeouts(connection),
        ):
            present = tables.Schema(plane, tables.applied(plane), "the database")
            _require_empty(plane, present)
            if is_ours:
                _replace_tables(plane, present, schema)
            _execute(plane, (f"DELETE FROM {connection.ops.quote_name(name)}" for name in schema.models))
            rows = _insert(plane, backup, schema, advance)
            connection.check_constraints(list(schema.models))
            _execute(plane, connection.ops.sequence_reset_sql(no_style(), list(schema.models.values())))
            preparation.ensure_migrated(plane)
            _leave_old_versions_behind(plane)
            return Loaded(rows, schema.apps, binding.take_over(plane))


def _require_empty(plane: "ControlPlane", present: tables.Schema) -> None:
    for model in present.models.values():
        if model._meta.label not in _FILLED_IN_EMPTY_STORE and model._base_manager.using(plane.store.alias).exists():
            remedy = (
                "load into a new data folder, or a new PostgreSQL database"
                if plane.config.standalone
                else f"load into a database that has been migrated and never served, in {database_option(plane.config)}"
            )
            raise ImproperlyConfigured(f"the store is not empty; {remedy}")


def _replace_tables(plane: "ControlPlane", present: tables.Schema, wanted: tables.Schema) -> None:
    """Those that are present may be of a later release than the backup's."""
    connection = plane.store.connection
    drop = connection.SchemaEditorClass.sql_delete_table
    _execute(plane, (drop % {"table": connection.ops.quote_name(name)} for name in present.models))
    executor = MigrationExecutor(connection)
    if present.migrations:
        executor.recorder.flush()
    executor.loader = wanted.loader
    executor.migrate(wanted.steps, [(wanted.loader.get_migration(*step), False) for step in wanted.steps])


def _insert(
    plane: "ControlPlane", backup: archive.Reader, schema: tables.Schema, advance: Callable[[int], None]
) -> int:
    """Returns how many rows it stored. It skips the tables that are transient or are not covered."""
    quote = plane.store.connection.ops.quote_name
    stored = 0
    fields: list[Any] = []
    with plane.store.connection.cursor() as cursor:
        for is_heading, entries in groupby(backup.entries(), lambda entry: isinstance(entry, dict)):
            if is_heading:
                *_, last = entries  # Those before it are of empty tables.
                table, columns = renaming.heading(backup.summary.migrations, last)
                fields = _fields(schema.models.get(table), columns)
                slots = ", ".join(["%s"] * len(columns))
                statement = f"INSERT INTO {quote(table)} ({', '.join(map(quote, columns))}) VALUES ({slots})"
                continue
            while batch := list(islice(entries, _BATCH_ROWS)):
                if fields:
                    cursor.executemany(statement, [_values(fields, row, cursor.db) for row in batch])
                    stored += len(batch)
                advance(len(batch))
    return stored


def _fields(model: Any, columns: list[str]) -> list[Any]:
    if model is None or model._meta.label in tables.TRANSIENT:
        return []
    by_column = {field.column: field for field in model._meta.concrete_fields}
    return [by_column[column] for column in columns]


def _values(fields: list[Any], row: list[Any], connection: Any) -> list[Any]:
    pairs = zip(fields, row, strict=True)
    return [field.get_db_prep_save(field.to_python(value), connection) for field, value in pairs]


def _leave_old_versions_behind(plane: "ControlPlane") -> None:
    """Every version that a client may hold must be compacted, so that it gets 410 and lists again.

    That includes those given out after the backup, even by another store loaded from it. No store makes a write each
    microsecond, so the clock is ahead of them all.
    """
    revision = max(plane.store.rows(Counter).get().revision + _LEAST_GAP, time.time_ns() // 1000)
    retention.compact(plane.store, revision)
    plane.store.rows(Counter).update(revision=revision, cache_generation=F("cache_generation") + 1)


def _execute(plane: "ControlPlane", statements: Iterable[str]) -> None:
    with plane.store.connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
