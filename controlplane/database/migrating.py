"""What `manage.py migrate` does under our own settings, without the checks and signals that would slow every start."""

from itertools import groupby

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.optimizer import MigrationOptimizer
from django.db.migrations.state import ProjectState

OWN_APPS = ("resources", "controlplane")
_DJANGO_APPS = ("contenttypes", "auth")


def apply_all(connection: BaseDatabaseWrapper) -> None:
    executor = MigrationExecutor(connection)
    targets = executor.loader.graph.leaf_nodes()
    if not (plan := executor.migration_plan(targets)):
        return
    steps = [migration for migration, _ in plan]
    if any(step.app_label not in (*OWN_APPS, *_DJANGO_APPS) for step in steps):
        executor.migrate(targets, plan)  # Another app's migrations may need transactions of their own.
        return
    # One transaction, so that a crash leaves no migration applied but unrecorded, and the disk is synced once.
    with connection.constraint_checks_disabled(), transaction.atomic(connection.alias):
        if executor.loader.applied_migrations:
            executor.migrate(targets, plan)
            return
        executor.recorder.ensure_schema()
        state = ProjectState(real_apps=executor.loader.unmigrated_apps)
        for app, run in groupby(steps, lambda step: step.app_label):
            for step in [_squashed(app, list(run))] if app in _DJANGO_APPS else run:
                state = executor.apply_migration(state, step)
        executor.check_replacements()


def is_behind(connection: BaseDatabaseWrapper) -> bool:
    """Whether our own apps have migrations to apply."""
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan([each for each in executor.loader.graph.leaf_nodes() if each[0] in OWN_APPS]))


def _squashed(app: str, steps: list[Migration]) -> Migration:
    """As `squashmigrations` would write it. One at a time, most of Django's migrations rebuild a table."""
    squashed = Migration("squashed", app)
    squashed.replaces = [key for step in steps for key in step.replaces or [(app, step.name)]]
    squashed.operations = MigrationOptimizer().optimize([each for step in steps for each in step.operations], app)
    return squashed
