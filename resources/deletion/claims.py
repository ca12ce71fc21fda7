"""When storage is in use: which pods hold which claims, and which claim a volume is bound to.

Only a pod on a node has index entries for claims, whatever its phase: nothing can have mounted one for any other.
"""

from collections.abc import Iterator

from resources.machinery import meta, syntax
from resources.machinery.meta import Object
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PODS
from resources.storage.query import Query, Term

MOUNTED = "claim"
EPHEMERAL = "ephemeral-claim"
ATTRIBUTES_CLASS = "attributes-class"


def claim_references(pod: Object) -> Iterator[Term]:
    """An entry for each claim that the pod holds. Its value is the claim's name."""
    spec, metadata = pod.get("spec", {}), pod["metadata"]
    if not spec.get("nodeName"):
        return
    # A pod whose grace period is over has been shut down, and gives up the claims that were made for it.
    # Otherwise a foreground delete would wait for the claim, and the claim for the pod.
    shut_down = meta.is_terminating(pod) and metadata.get("deletionGracePeriodSeconds") == 0
    for volume in spec.get("volumes", ()):
        if name := meta.dig(volume, "persistentVolumeClaim", "claimName"):
            yield Term(MOUNTED, name)
        elif "ephemeral" in volume and not shut_down:
            yield Term(EPHEMERAL, f"{metadata['name']}-{volume.get('name', '')}")


def pods_holding(claim: Object) -> list[Query]:
    """The claim is in use while any of these finds a pod."""
    namespace, name = meta.key_of(claim)
    queries = [Query(PODS.group_resource, namespace, terms=(Term(MOUNTED, name),))]
    if owner := meta.controller_of(claim):  # a generic ephemeral claim counts only for the pod that controls it
        queries.append(Query(PODS.group_resource, namespace, terms=(Term(EPHEMERAL, name),), uid=owner["uid"]))
    return queries


def attributes_class_references(obj: Object) -> set[Term]:
    """An entry for each VolumeAttributesClass that a claim or a volume has, or is changing to."""
    names = (
        meta.dig(obj, "spec", "volumeAttributesClassName"),
        meta.dig(obj, "status", "currentVolumeAttributesClassName"),
        meta.dig(obj, "status", "modifyVolumeStatus", "targetVolumeAttributesClassName"),
    )
    return {Term(ATTRIBUTES_CLASS, name) for name in names if name and not syntax.dns_subdomain(name)}


def users_of_attributes_class(obj: Object) -> list[Query]:
    return [Query(terms=(Term(ATTRIBUTES_CLASS, obj["metadata"]["name"]),))]


def is_bound(volume: Object) -> bool:
    return bool(meta.dig(volume, "status", "phase") == "Bound")


def claim_of(volume: Object) -> Query:
    claim = meta.dig(volume, "spec", "claimRef") or {}
    where = claim.get("namespace", ""), claim.get("name", "")
    return Query(PERSISTENT_VOLUME_CLAIMS.group_resource, *where, uid=claim.get("uid") or None)
