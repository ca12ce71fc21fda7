"""Brings the database's tables up to date."""

from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor


def migrate() -> None:
    """What `manage.py migrate` does, without the checks and signals that would slow every start."""
    try:
        executor = MigrationExecutor(connection)
        targets = executor.loader.graph.leaf_nodes()
        if plan := executor.migration_plan(targets):
            executor.migrate(targets, plan)
    except DatabaseError as error:
        raise ImproperlyConfigured(f"cannot use the database {connection.settings_dict['NAME']}: {error}") from None
