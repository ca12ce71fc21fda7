"""An object's finalizers: what each guards, and removing one by force."""

from typing import NamedTuple

from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.kinds.apiextensions.strategy import CLEANUP_FINALIZER
from resources.kinds.core.claim_references import CLAIM_PROTECTION, VOLUME_PROTECTION
from resources.kinds.core.namespaces import CONTENTS_FINALIZER
from resources.machinery import meta
from resources.machinery.errors import Conflict
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES
from resources.registry.access import Access

_GUARDS = {
    CLAIM_PROTECTION: "It keeps the claim while pods use it. Without it, their storage can go while they write to it.",
    VOLUME_PROTECTION: "It keeps the volume while a claim is bound to it. Without it, that claim can lose its data.",
    CONTENTS_FINALIZER: "It keeps the namespace until it is empty. Without it, what is inside is not cleaned up.",
    CLEANUP_FINALIZER: "It keeps the definition until its objects are gone. Without it, they are not cleaned up.",
    meta.FOREGROUND_FINALIZER: "It keeps the object until its dependents are gone. Without it, it goes before them.",
    meta.ORPHAN_FINALIZER: "It keeps the object until its dependents are set free. Without it, they are deleted too.",
}
_OTHER = (
    "It keeps the object until a controller has cleaned up after it. "
    "Without it, what the object stands for, such as a disk or a DNS record, may be left behind for good."
)


class Finalizer(NamedTuple):
    part: str  # of the object: `metadata`, or `spec` for a namespace's own
    name: str

    @property
    def guards(self) -> str:
        return _GUARDS.get(self.name, _OTHER)

    def removal(self, target: Target) -> Access:
        if self.part == "spec":
            return Access.to("update", NAMESPACES, target.key, "finalize")
        return target.access("patch")


def finalizers_of(target: Target, obj: Object) -> list[Finalizer]:
    """In the order in which `finalizer_causes` explains them."""
    own = meta.dig(obj, "spec", "finalizers") if target.resource.name == NAMESPACES else None
    return [
        *(Finalizer("spec", name) for name in own or ()),
        *(Finalizer("metadata", name) for name in dict.fromkeys(meta.finalizers(obj))),
    ]


def remove(client: Client, target: Target, uid: str, finalizer: Finalizer) -> None:
    """Run it in a transaction, so that the rest of the list is written back as it stands."""
    resource, key = target.resource.name, target.key
    obj = client.get(resource, key)
    if obj["metadata"]["uid"] != uid:
        raise Conflict.of(resource, key.name, "another object has taken its name since you were warned")
    kept = [each.name for each in finalizers_of(target, obj) if each.part == finalizer.part and each != finalizer]
    if finalizer.part == "spec":
        client.update(resource, obj | {"spec": {"finalizers": kept}}, subresource="finalize")
    else:
        client.patch(resource, key, {"metadata": {"finalizers": kept}})
