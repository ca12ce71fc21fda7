"""Writes a backup from one snapshot, which takes no lock that a writer needs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from django.core.exceptions import ImproperlyConfigured

from controlplane.backup import archive, keys, tables
from controlplane.config.folder import replacing
from resources.storage.encryption import LABEL_BYTES, RESOURCE, key_name

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_CHUNK_ROWS = 100  # a body may be megabytes long
# Django's own transactions would take SQLite's write lock, and give each PostgreSQL statement a new snapshot.
_BEGIN = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}


def save(plane: "ControlPlane", path: Path) -> archive.Summary:
    with _snapshot(plane):
        schema = tables.Schema(plane, tables.applied(plane), "the database")
        if "resources" not in schema.apps:
            raise ImproperlyConfigured("no server has run on this database, so there is nothing to back up")
        with replacing(path) as file, closing(archive.Writer(file, schema.migrations)) as writer:
            for name, model in sorted(schema.models.items()):
                if model._meta.label in tables.TRANSIENT:
                    continue
                fields = model._meta.concrete_fields
                rows = model._base_manager.using(plane.store.alias).values_list(*(field.attname for field in fields))
                # Closed here, since an interrupted cursor must not outlive the snapshot.
                with closing(rows.iterator(_CHUNK_ROWS)) as reading:
                    writer.table(name, [field.column for field in fields], reading)
            needed = _keys_in_use(plane, schema)
            # A rotation keeps the snapshot's keys, but one that was followed by a prune does not.
            if lacking := keys.missing(plane, needed):
                raise ImproperlyConfigured(
                    f"the backup could not be loaded, since {plane.store.keyring.file} lacks the key {lacking};"
                    " if it was pruned just now, take the backup again, and otherwise restore that file"
                )
            return writer.finish(needed)


def _keys_in_use(plane: "ControlPlane", schema: tables.Schema) -> frozenset[str]:
    (log,) = (name for name, model in schema.models.items() if model._meta.label == "resources.LogEntry")
    with plane.store.connection.cursor() as cursor:
        cursor.execute(
            f"SELECT DISTINCT substr(body, 1, {LABEL_BYTES}) FROM {log} WHERE resource = %s AND body IS NOT NULL",
            [RESOURCE],
        )
        return frozenset(key_name(label) for (label,) in cursor.fetchall())


@contextmanager
def _snapshot(plane: "ControlPlane") -> Iterator[None]:
    with plane.store.connection.cursor() as cursor:
        cursor.execute(_BEGIN[plane.store.connection.vendor])
        try:
            yield
        finally:
            plane.store.connection.rollback()
