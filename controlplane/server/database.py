"""Brings the database's tables up to date."""

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

_DJANGO_APPS = ("contenttypes", "auth")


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
        raise ImproperlyConfigured(f"cannot use the database {connection.settings_dict['NAME']}: {error}") from None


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
