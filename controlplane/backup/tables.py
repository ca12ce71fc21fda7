"""The tables as a set of migrations leaves them, which need not be as this release has them."""

from collections.abc import Set
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ImproperlyConfigured
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from controlplane.backup.archive import Migration

if TYPE_CHECKING:
    from controlplane.app import ControlPlane


def applied(plane: "ControlPlane") -> frozenset[Migration]:
    return frozenset(MigrationRecorder(plane.store.connection).applied_migrations())


def models_after(migrations: Set[Migration], holder: str) -> dict[str, Any]:
    """By the name of their table. Raises ImproperlyConfigured, naming the `holder`, if a migration is unknown."""
    loader = MigrationLoader(None)
    if unknown := migrations - loader.graph.nodes.keys():
        raise ImproperlyConfigured(
            f"{holder} comes from a later release (it has the migration {'.'.join(min(unknown))!r}); use that release"
        )
    state = loader.graph.make_state(sorted(migrations))
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}
