"""Which tables a backup covers, as a set of migrations leaves them, which need not be as this release has them."""

from collections.abc import Set
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from controlplane.backup.archive import Migration
from controlplane.database.migrating import OWN_APPS

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

# These describe running processes, or the keys folder beside them, and mean nothing to another store.
TRANSIENT = {
    "resources.KeysFolder",
    "controlplane.DispatcherReport",
    "controlplane.FailingKey",
    "controlplane.Session",
    "controlplane.SettleQuestion",
    "controlplane.SignInAttempt",
    "controlplane.Submission",
}


def applied(plane: "ControlPlane") -> frozenset[Migration]:
    return frozenset(MigrationRecorder(plane.store.connection).applied_migrations())


class Schema:
    """The tables that some migrations make. In a host project, only those of our two apps count, less the tokens."""

    def __init__(self, plane: "ControlPlane", migrations: Set[Migration], holder: str) -> None:
        """Raises ImproperlyConfigured, naming the `holder`, if an app or a migration is unknown."""
        whole = plane.config.standalone
        self.migrations = frozenset(each for each in migrations if whole or each[0] in OWN_APPS)
        self.apps = sorted({app for app, _ in self.migrations})
        if missing := [app for app in self.apps if app not in apps.app_configs]:
            raise ImproperlyConfigured(
                f"{holder} holds the app {', '.join(missing)}, which is not in INSTALLED_APPS;"
                " use the settings of the project that it comes from"
            )
        self.loader = MigrationLoader(None, replace_migrations=False)
        self.steps = self._steps(holder)
        self.models: dict[str, Any] = {  # by the name of their table
            model._meta.db_table: model
            for model in self.loader.project_state(self.steps).apps.get_models(include_auto_created=True)
            if model._meta.app_label in self.apps and (whole or model._meta.label != "controlplane.Token")
        }

    def _steps(self, holder: str) -> list[Migration]:
        """In order. A squashed migration stands for those that it replaces, unless only some of them are held."""
        graph, wanted = self.loader.graph, set(self.migrations)
        for key, squashed in self.loader.replacements.items():
            if wanted.issuperset(squashed.replaces):
                wanted = wanted.difference(squashed.replaces) | {key}
            if wanted.isdisjoint(squashed.replaces):
                graph.remove_replaced_nodes(key, squashed.replaces)
            else:
                graph.remove_replacement_node(key, squashed.replaces)
        if unknown := wanted - graph.nodes.keys():
            name = ".".join(min(unknown))
            raise ImproperlyConfigured(
                f"{holder} comes from a later release (it has the migration {name!r}); use that release"
            )
        return list(dict.fromkeys(step for target in sorted(wanted) for step in graph.forwards_plan(target)))
