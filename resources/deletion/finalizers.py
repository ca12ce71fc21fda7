"""The finalizers that this server's controllers remove: who removes each, and what it waits for."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from resources.deletion.claims import is_bound, pods_holding, users_of_attributes_class
from resources.deletion.containers import DEFINITION, NAMESPACE, contents_of
from resources.deletion.owners import blockers_of, dependents_of
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, VOLUME_ATTRIBUTES_CLASSES
from resources.storage.query import Query

if TYPE_CHECKING:
    from resources.registry.catalog import Catalog


class Finalizer(NamedTuple):
    """With only a name, it stands for a finalizer that no controller of this server removes."""

    name: str
    controller: str = ""  # the one that removes it
    resource: str = ""  # on whose objects it does so; "" is every resource
    part: str = "metadata"  # of the object that lists it
    added_by_delete: bool = False
    # It stays while any of these queries finds an object, or while the object's own status holds it.
    waits_for: Callable[["Catalog", Object], list[Query]] = lambda catalog, obj: []
    in_stages: bool = False  # each query counts only once those before it find nothing
    held_by_status: Callable[[Object], bool] = lambda obj: False
    # For people: a preview's type of reason, the words after "waits for", and the risk of removing it by force.
    reason: str = "Finalizer"
    awaited: str = "a controller to clean up after it"
    risk: str = "what the object stands for, such as a disk or a DNS record, may be left behind for good"

    @property
    def is_built_in(self) -> bool:
        return self is BUILT_IN.get(self.name)

    def pending(self, catalog: "Catalog", obj: Object, finds_any: Callable[[Query], object]) -> list[Query]:
        """The queries for the objects that it waits for at present."""
        found = filter(finds_any, self.waits_for(catalog, obj))
        return [first] if self.in_stages and (first := next(found, None)) else list(found)


ORPHAN = Finalizer(
    meta.ORPHAN_FINALIZER,
    "garbage-collector",
    added_by_delete=True,
    waits_for=lambda catalog, obj: [dependents_of(obj["metadata"]["uid"])],
    awaited="its dependents to be orphaned",
    risk="they are deleted too",
)
FOREGROUND = Finalizer(
    meta.FOREGROUND_FINALIZER,
    "garbage-collector",
    added_by_delete=True,
    waits_for=lambda catalog, obj: [blockers_of(obj["metadata"]["uid"])],
    reason="BlockingDependents",
    awaited="its blocking dependents",
    risk="it goes before them",
)
NAMESPACE_CONTENTS = Finalizer(
    "kubernetes",
    "namespace",
    NAMESPACE,
    part="spec",
    waits_for=lambda catalog, obj: contents_of(catalog, NAMESPACE, obj["metadata"]["name"]),
    in_stages=True,
    reason="Contents",
    awaited="its contents",
    risk="what is inside is not cleaned up",
)
DEFINITION_CONTENTS = Finalizer(
    "customresourcecleanup.apiextensions.k8s.io",
    "crd-finalizer",
    DEFINITION,
    added_by_delete=True,
    waits_for=lambda catalog, obj: contents_of(catalog, DEFINITION, obj["metadata"]["name"]),
    reason="Contents",
    awaited="the objects of this kind",
    risk="they are not cleaned up",
)
CLAIM_PROTECTION = Finalizer(
    "kubernetes.io/pvc-protection",
    "pvc-protection",
    PERSISTENT_VOLUME_CLAIMS.group_resource,
    waits_for=lambda catalog, obj: pods_holding(obj),
    reason="InUse",
    awaited="the pods that use the claim",
    risk="their storage can go while they write to it",
)
VOLUME_PROTECTION = Finalizer(
    "kubernetes.io/pv-protection",
    "pv-protection",
    PERSISTENT_VOLUMES.group_resource,
    held_by_status=is_bound,
    reason="Bound",
    awaited="the claim that the volume is bound to",
    risk="that claim can lose its data",
)
ATTRIBUTES_CLASS_PROTECTION = Finalizer(
    "kubernetes.io/vac-protection",
    "vac-protection",
    VOLUME_ATTRIBUTES_CLASSES.group_resource,
    waits_for=lambda catalog, obj: users_of_attributes_class(obj),
    reason="InUse",
    awaited="the claims and volumes that name the class",
    risk="they are left naming a class that is gone",
)
BUILT_IN = {
    each.name: each
    for each in (
        ORPHAN,
        FOREGROUND,
        NAMESPACE_CONTENTS,
        DEFINITION_CONTENTS,
        CLAIM_PROTECTION,
        VOLUME_PROTECTION,
        ATTRIBUTES_CLASS_PROTECTION,
    )
}


def finalizers_of(resource: str, obj: Object, of_extensions: Iterable[Finalizer] = ()) -> list[Finalizer]:
    """Those on an object of this stored resource. A name means nothing on a kind that its controller does not serve."""
    known = {
        (each.name, each.part): each for each in (*of_extensions, *BUILT_IN.values()) if each.resource in ("", resource)
    }
    in_spec = meta.dig(obj, "spec", "finalizers") if resource == NAMESPACE else None
    listed = [(name, "spec") for name in in_spec or ()] + [(name, "metadata") for name in meta.finalizers(obj)]
    return [known.get((name, part)) or Finalizer(name, part=part) for name, part in dict.fromkeys(listed)]
