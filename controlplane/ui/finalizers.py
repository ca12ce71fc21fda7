"""An object's finalizers: what each guards, and removing one by force."""

from typing import NamedTuple

from controlplane.lifecycle.review import Review
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.deletion import finalizers
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES
from resources.registry.access import Access


class Finalizer(NamedTuple):
    part: str  # of the object: `metadata`, or `spec` for a namespace's own
    name: str

    @property
    def guards(self) -> str:
        rule = finalizers.BUILT_IN.get(self.name) or finalizers.Finalizer(self.name)
        return f"It makes the object wait for {rule.awaited}. Without it, {rule.risk}."

    def removal(self, target: Target) -> Access:
        if self.part == "spec":
            return Access.to("update", NAMESPACES, target.key, "finalize")
        return target.access("patch")


def finalizers_of(target: Target, obj: Object) -> list[Finalizer]:
    """In the order in which `finalizer_causes` explains them."""
    return [Finalizer(each.part, each.name) for each in finalizers.finalizers_of(target.resource.storage_name, obj)]


def remove(client: Client, target: Target, review: Review, finalizer: Finalizer) -> None:
    """Run it in a transaction, so that the rest of the list is written back as it stands."""
    resource, key = target.resource.name, target.key
    review.pin(target, client.transaction)
    obj = client.get(resource, key)
    kept = [each.name for each in finalizers_of(target, obj) if each.part == finalizer.part and each != finalizer]
    if finalizer.part == "spec":
        client.update(resource, obj | {"spec": {"finalizers": kept}}, subresource="finalize")
    else:
        client.patch(resource, key, {"metadata": {"finalizers": kept}})
