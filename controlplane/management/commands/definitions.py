"""`controlplane definitions`: the explicit step that puts an extension's definitions in place of the stored ones."""

from argparse import Namespace

from django.core.exceptions import ImproperlyConfigured

from controlplane.management.folder_command import ACTOR, FolderCommand


class Command(FolderCommand):
    help = "Apply an extension's definitions, even if later ones have superseded them. The server may be running."

    def add_actions(self) -> None:
        parser = self.action("apply", self._apply, "make an extension's definitions the latest")
        parser.add_argument("extension", metavar="MODULE", help="the extension, as `serve --extension` takes it")
        parser.add_argument(
            "--allow-data-loss", action="store_true", help="go on even if stored fields or a stored version would go"
        )

    def _apply(self, flags: Namespace) -> None:
        from admission import chain
        from controlplane import audit
        from controlplane.extensions import definitions, loading

        self.plane.admission = chain.Chain(())  # As at a server's start, no plugin can refuse a definition.
        client = self.plane.system_client(flags.extension, manager=flags.extension)
        kinds = {kind.resource.group_resource: kind for kind in loading.kinds_of(flags.extension)}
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
