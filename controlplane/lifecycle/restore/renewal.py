"""Turns an object of the past into the body of a new one: what it must lose, and what follows the new uids."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from controlplane.controllers.ownership import Owners
from resources.deletion.finalizers import BUILT_IN, finalizers_of
from resources.deletion.owners import UNDECIDABLE, OwnerState
from resources.kinds.batch.jobs import UID_LABEL
from resources.kinds.core.pods.scheduling import unmerge_label_keys
from resources.kinds.core.services.allocation import CLUSTER_IP, NODE_PORT
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import NODES, PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, PODS, SERVICES
from resources.registry.resource import Resource
from resources.storage.query import Query, Term
from resources.storage.transaction import Transaction

_UID_KEYS = frozenset({"uid", "controller-uid", UID_LABEL, "kubernetes.io/service-account.uid"})
_STAYING = UNDECIDABLE | {OwnerState.PRESENT}
_OWNER_FIELD = 'k:{"uid":"'  # how managedFields names one owner reference
# Nothing would work these out again: without its status, a finished Job would run once more.
_LASTING_STATUS = frozenset(
    {"jobs.batch", "cronjobs.batch"}
    | {each.group_resource for each in (NODES, PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES)}
)


def renewed(resource: str, past: Object, uids: Mapping[str, str]) -> Object:
    """`uids` leads from each old uid to its successor."""
    obj = {name: value if name == "data" else following(value, uids) for name, value in past.items()}
    unmark(obj)
    for name in ("resourceVersion", "generation"):
        obj["metadata"].pop(name, None)
    if resource == PODS.group_resource:
        obj["spec"].pop("ephemeralContainers", None)  # no pod may start with them
        unmerge_label_keys(obj)
    return obj


def unmark(obj: Object) -> None:
    if meta.is_terminating(obj):
        for finalizer in BUILT_IN.values():
            if finalizer.added_by_delete:
                meta.remove_finalizer(obj, finalizer.name)
    for name in ("deletionTimestamp", "deletionGracePeriodSeconds"):
        obj["metadata"].pop(name, None)


def following(value: Any, uids: Mapping[str, str], key: str = "") -> Any:
    """A copy. Only references follow: a name made from a uid, as a volume's often is, still names the same thing."""
    if isinstance(value, dict):
        return {_field_name(name, uids): following(below, uids, name) for name, below in value.items()}
    if isinstance(value, list):
        return [following(item, uids) for item in value]
    return uids.get(value, value) if key in _UID_KEYS else value


def _field_name(name: str, uids: Mapping[str, str]) -> str:
    if name.startswith(_OWNER_FIELD) and (uid := uids.get(name[len(_OWNER_FIELD) : -2])):
        return f'{_OWNER_FIELD}{uid}"}}'
    return name


def drop_lost_owners(obj: Object, owners: Owners, returning: Container[str] = ()) -> list[str]:
    """Or the garbage collector would take the object at once. Returns a note on each."""
    kept, notes = [], []
    for reference in meta.owner_references(obj):
        if (
            reference["uid"] in returning
            or owners.state(owners.named_by(reference, meta.key_of(obj).namespace)) in _STAYING
        ):
            kept.append(reference)
        else:
            notes.append(f"its owner {reference['kind']} {reference['name']} is gone, so that reference was dropped")
    meta.put(obj["metadata"], "ownerReferences", kept or None)
    return notes


def lasting_status(resource: Resource, obj: Object) -> Object | None:
    """The status, if a create drops it and it is a record rather than a report of the present."""
    status: Object | None = obj.get("status")
    if not status or "status" not in resource.subresources:
        return None
    if resource.name == PODS:
        return status if status.get("phase") in ("Succeeded", "Failed") else None
    return status if resource.definition or resource.storage_name in _LASTING_STATUS else None


def outside_finalizers(obj: Object, resource: str) -> list[str]:
    """Those whose work this server knows nothing about."""
    return [each.name for each in finalizers_of(resource, obj) if not each.is_built_in]


def give_up_taken(spec: Object, transaction: Transaction) -> Iterator[str]:
    """Drop what another Service has taken since, so that the create draws afresh. Yields what was dropped."""

    def taken(term: Term) -> bool:
        return transaction.exists(Query(SERVICES.group_resource, terms=(term,)))

    if (address := spec.get("clusterIP")) and taken(Term(CLUSTER_IP, address)):
        del spec["clusterIP"]
        spec.pop("clusterIPs", None)
        yield f"{CLUSTER_IP} {address}"
    for holder, name in (*((port, "nodePort") for port in spec.get("ports", ())), (spec, "healthCheckNodePort")):
        if name in holder and taken(Term(NODE_PORT, str(holder[name]))):
            yield f"{NODE_PORT} {holder.pop(name)}"
