"""Brings the database's tables up to date, one replica at a time, and ties the database to its keys."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from controlplane.server import credentials

if TYPE_CHECKING:
    import psycopg

_DJANGO_APPS = ("contenttypes", "auth")
_START_LOCK = 0x63706C53


@contextmanager
def starting_alone() -> Iterator[None]:
    """Wait for other replicas to finish starting. If this one starts, the database is tied to its keys folder."""
    if connection.vendor != "postgresql":
        yield
        return
    with _session() as session:
        session.execute("SELECT pg_advisory_lock(%s)", (_START_LOCK,))
        # It has no model, since it is no part of the data: a backup may be loaded beside other keys.
        session.execute("CREATE TABLE IF NOT EXISTS keys_folder (id text PRIMARY KEY)")
        _check_keys(session)
        yield
        session.execute(
            "INSERT INTO keys_folder VALUES (%s) ON CONFLICT DO NOTHING", (credentials.folder_id(create=True),)
        )


def check() -> None:
    """Raises ImproperlyConfigured if PostgreSQL is out of reach, or belongs to other keys."""
    if connection.vendor == "postgresql":
        with _session() as session:
            if session.execute("SELECT 1 WHERE to_regclass('keys_folder') IS NOT NULL").fetchone():
                _check_keys(session)


@contextmanager
def _session() -> Iterator["psycopg.Connection[Any]"]:
    import psycopg

    from resources.storage.backends import Unavailable, postgresql

    try:
        with postgresql.connect() as session:
            yield session
    except (psycopg.Error, Unavailable) as error:
        reason = str(error).partition("\n")[0]
        raise ImproperlyConfigured(f"cannot use the database of DATABASE_URL: {reason}") from None


def _check_keys(session: "psycopg.Connection[Any]") -> None:
    if session.execute("SELECT 1 FROM keys_folder WHERE id <> %s", (credentials.folder_id(create=False),)).fetchone():
        raise ImproperlyConfigured(
            f"the keys in {settings.KEYS_DIR} do not belong to this database;"
            " give --keys-dir the folder that its other servers use"
        )


def migrate() -> None:
    """What `manage.py migrate` does, without the checks and signals that would slow every start."""
    try:
        executor = MigrationExecutor(connection)
        if not executor.loader.applied_migrations:
            _create_django_tables(executor)
        targets = executor.loader.graph.leaf_nodes()
        if plan := executor.migration_plan(targets):
            executor.migrate(targets, plan)
    except DatabaseError as error:
        reason = str(error).partition("\n")[0]
        raise ImproperlyConfigured(f"cannot use the database {connection.settings_dict['NAME']}: {reason}") from None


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
