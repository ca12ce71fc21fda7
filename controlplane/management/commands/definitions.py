"""`controlplane definitions`: the explicit steps that change an extension's stored definitions and objects."""

from argparse import Namespace
from typing import TYPE_CHECKING

from django.core.exceptions import ImproperlyConfigured

from controlplane.management.folder_command import ACTOR, FolderCommand

if TYPE_CHECKING:
    from controlplane.extensions.kind import Kind
    from resources.client import Client


class Command(FolderCommand):
    help = "Apply an extension's definitions, or move its objects to the storage version. The server may be running."

    def add_actions(self) -> None:
        parser = self.action("apply", self._apply, "make an extension's definitions the latest")
        migrate = self.action("migrate", self._migrate, "rewrite an extension's objects in their storage version")
        for each in (parser, migrate):
            each.add_argument("extension", metavar="MODULE", help="the extension, as `serve --extension` takes it")
        parser.add_argument(
            "--allow-data-loss", action="store_true", help="go on even if stored fields or a stored version would go"
        )

    def _load(self, extension: str) -> "tuple[Client, dict[str, Kind]]":
        from admission import chain
        from controlplane.extensions import loading

        self.plane.admission = chain.Chain(())  # As at a server's start, no plugin can refuse a definition.
        kinds = {kind.resource.group_resource: kind for kind in loading.kinds_of(self.plane, extension)}
        return self.plane.system_client(extension, manager=extension), kinds

    def _migrate(self, flags: Namespace) -> None:
        from controlplane import audit
        from controlplane.extensions import definitions

        client, kinds = self._load(flags.extension)
        for name, kind in kinds.items():
            count = definitions.migrate(client, kind)
            audit.record_change(self.plane, ACTOR, "patch", "customresourcedefinitions", name, {})
            self.stdout.write(f"{name}: {kind.resource.version} is the only stored version. Objects: {count}.")

    def _apply(self, flags: Namespace) -> None:
        from controlplane import audit
        from controlplane.extensions import definitions

        client, kinds = self._load(flags.extension)
        lost = [
            f"{name}: this would {loss}." for name in kinds for loss in definitions.losses_from(client, kinds[name])
        ]
        for line in lost:
            self.stdout.write(line)
        if lost and not flags.allow_data_loss:
            raise ImproperlyConfigured(
                f"nothing was changed; to accept these losses, run it again with {definitions.ALLOW_LOSS_FLAG}"
            )
        for name, kind in kinds.items():
            definitions.replace(client, kind)
            audit.record_change(self.plane, ACTOR, "patch", "customresourcedefinitions", name, {})
            self.stdout.write(f"{name}: applied.")
