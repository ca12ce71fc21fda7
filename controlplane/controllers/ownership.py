"""What the rules in `resources.deletion` need of a running server: the owners' states, and extensions' finalizers."""

from controlplane.context import plane_of
from resources.client import Client
from resources.deletion.finalizers import Finalizer
from resources.deletion.owners import Owner, OwnerState, owner_named_by, state_of, why_undecidable
from resources.machinery import meta
from resources.machinery.meta import Object

MOST_REMEMBERED = 4096


class Owners:
    """Remembers the owners that it has looked up lately, so it serves for one pass."""

    def __init__(self, client: Client) -> None:
        self._client, self._catalog = client, client.catalog
        self._states: dict[Owner, OwnerState] = {}

    def named_by(self, reference: Object, namespace: str) -> Owner | None:
        return owner_named_by(self._catalog, self._client.store, reference, namespace)

    def states(self, dependent: Object) -> list[OwnerState]:
        namespace = meta.key_of(dependent).namespace
        return [self.state(self.named_by(reference, namespace)) for reference in meta.owner_references(dependent)]

    def state(self, owner: Owner | None) -> OwnerState:
        if owner is None:
            return OwnerState.UNKNOWN_KIND
        if owner not in self._states:
            if len(self._states) >= MOST_REMEMBERED:
                self._states.clear()
            self._states[owner] = why_undecidable(self._catalog, owner) or self._look_up(owner)
        return self._states[owner]

    def _look_up(self, owner: Owner) -> OwnerState:
        if self._client.exists(owner.query._replace(terminating=False)):
            return OwnerState.PRESENT
        return state_of(next((found.object for found in self._client.select(owner.query)), None))


def extension_finalizers(client: Client) -> list[Finalizer]:
    return [
        Finalizer(each.finalizer, name, each.resource.group_resource, awaited=f'the controller "{name}" to clean up')
        for name, each in plane_of(client).controllers.items()
        if each.finalizer and each.resource
    ]
