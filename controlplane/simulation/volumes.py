"""Binds the claims of simulated pods, to a volume that fits or else to a new one, and reclaims those volumes."""

from collections.abc import Iterator

from controlplane.simulation import nodes
from controlplane.simulation.pods import claims_of, is_waiting, term_of
from controlplane.workqueue.controller import Controller, own_key
from resources.client import Client
from resources.deletion.claims import pods_holding
from resources.kinds.core.claims import CLASS_ANNOTATION
from resources.machinery import meta, selectors
from resources.machinery.meta import Object, dig
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, PODS, STORAGE_CLASSES, ObjectKey
from resources.machinery.quantity import Quantity
from resources.registry.options import DeleteOptions
from resources.storage.query import Query, label
from resources.storage.rows import Change, ChangeType

DRIVER = "simulated.controlplane"
STOCK_BINDER_SECONDS = 3

_BOUND_HERE = Query(PERSISTENT_VOLUMES.group_resource, "", terms=(label(nodes.LABEL, "true"),))


def bind(client: Client, key: ObjectKey) -> float | None:
    return client.atomically(lambda client: _bind(client, key))


def _bind(client: Client, key: ObjectKey) -> float | None:
    claim = client.get_or_none(PERSISTENT_VOLUME_CLAIMS, key)
    if claim is None or not _is_unbound(claim) or not _is_needed(client, claim):
        return None
    if (volume := _volume_for(client, claim)) is None:
        return None
    identity = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **key._asdict(), "uid": claim["metadata"]["uid"]}
    volume["spec"]["claimRef"] = identity
    volume["metadata"]["labels"] = meta.labels(volume) | {nodes.LABEL: "true"}
    volume = (client.update if "uid" in volume["metadata"] else client.create)(PERSISTENT_VOLUMES, volume)
    if dig(volume, "status", "phase") != "Bound":
        volume = client.update(PERSISTENT_VOLUMES, volume | {"status": {"phase": "Bound"}}, subresource="status")
    # The stock binder calls a claim lost if it hears of the binding before the volume, so it may finish this itself.
    reserved_for = meta.now() - meta.parse_timestamp(volume["status"]["lastPhaseTransitionTime"])
    if term_of(client, "kube-controller-manager") and reserved_for.total_seconds() < STOCK_BINDER_SECONDS:
        return STOCK_BINDER_SECONDS
    claim["spec"]["volumeName"] = volume["metadata"]["name"]
    claim["metadata"]["annotations"] = meta.annotations(claim) | {"pv.kubernetes.io/bind-completed": "yes"}
    status = {"phase": "Bound", **{name: volume["spec"][name] for name in ("accessModes", "capacity")}}
    claim = client.update(PERSISTENT_VOLUME_CLAIMS, claim)
    client.update(PERSISTENT_VOLUME_CLAIMS, claim | {"status": status}, subresource="status")
    return None


def _is_unbound(claim: Object) -> bool:
    return dig(claim, "status", "phase") not in ("Bound", "Lost")


def _is_needed(client: Client, claim: Object) -> bool:
    holders = (found.object for query in pods_holding(claim) for found in client.select(query))
    if any(nodes.is_simulated(client, pod["spec"]["nodeName"]) for pod in holders):
        return True
    # The stock scheduler gives a pod no node until its claims are bound.
    key = meta.key_of(claim)
    return bool(term_of(client, "kube-scheduler")) and any(
        is_waiting(pod) and key in claims_of(pod) for pod in nodes.pods_on(client, "", key.namespace)
    )


def _volume_for(client: Client, claim: Object) -> Object | None:
    if name := claim["spec"].get("volumeName"):
        volume = client.get_or_none(PERSISTENT_VOLUMES, ObjectKey("", name))
        return volume if volume and _is_open_to(volume, claim) else None
    fitting = (each for each in client.list(PERSISTENT_VOLUMES) if _is_open_to(each, claim) and _fits(each, claim))
    best = min(fitting, key=lambda volume: ("claimRef" not in volume["spec"], _size(volume)), default=None)
    return best or _new_volume(client, claim)


def _is_open_to(volume: Object, claim: Object) -> bool:
    reserved = volume["spec"].get("claimRef", {})
    matches = (reserved.get(part) in (None, claim["metadata"][part]) for part in ("namespace", "name", "uid"))
    return all(matches) and not meta.is_terminating(volume)


def _fits(volume: Object, claim: Object) -> bool:
    offered, asked = volume["spec"], claim["spec"]
    return (
        _class_of(volume) == _class_of(claim)
        and "nodeAffinity" not in offered  # The pod has its node already.
        and offered.get("volumeMode") == asked.get("volumeMode")
        and set(offered["accessModes"]) >= set(asked["accessModes"])
        and _size(volume) >= Quantity.parse(asked["resources"]["requests"]["storage"])
        and selectors.from_label_selector(asked.get("selector", {})).matches(meta.labels(volume))
    )


def _size(volume: Object) -> Quantity:
    return Quantity.parse(volume["spec"]["capacity"]["storage"])


def _class_of(obj: Object) -> str:
    return meta.annotations(obj).get(CLASS_ANNOTATION, obj["spec"].get("storageClassName", ""))


def _new_volume(client: Client, claim: Object) -> Object:
    name, asked, class_name = f"pvc-{claim['metadata']['uid']}", claim["spec"], _class_of(claim)
    storage_class = client.get_or_none(STORAGE_CLASSES, ObjectKey("", class_name)) if class_name else None
    return {
        # The annotation tells the stock volume binder that deleting it is another's job.
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER}},
        "spec": {
            "accessModes": asked["accessModes"],
            "capacity": {"storage": asked["resources"]["requests"]["storage"]},
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "persistentVolumeReclaimPolicy": dig(storage_class, "reclaimPolicy") or "Delete",
            "storageClassName": class_name,
            "volumeMode": asked.get("volumeMode"),
        },
    }


def reclaim(client: Client, key: ObjectKey) -> None:
    volume = client.get_or_none(PERSISTENT_VOLUMES, key)
    if volume is None or meta.labels(volume).get(nodes.LABEL) != "true":
        return
    uid = dig(volume, "spec", "claimRef", "uid")
    if uid and client.exists(Query(PERSISTENT_VOLUME_CLAIMS.group_resource, uid=uid)):
        return
    if uid:  # what follows is part of the claim's deletion
        claim = ObjectKey(*(volume["spec"]["claimRef"].get(part, "") for part in ObjectKey._fields))
        client = client.caused_by(client.deletion_of(PERSISTENT_VOLUME_CLAIMS, claim, uid))
    phase = "Released" if uid else "Available"
    if dig(volume, "status", "phase") != phase:
        volume = client.update(PERSISTENT_VOLUMES, volume | {"status": {"phase": phase}}, subresource="status")
    if uid and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
        client.delete(PERSISTENT_VOLUMES, key, DeleteOptions(resource_version=volume["metadata"]["resourceVersion"]))


def _claims_of_pending_pod(client: Client, change: Change) -> Iterator[ObjectKey]:
    if dig(change.object, "status", "phase") == "Pending":
        yield from claims_of(change.object)


def _unbound_claims(client: Client) -> Iterator[ObjectKey]:
    return map(meta.key_of, filter(_is_unbound, client.list(PERSISTENT_VOLUME_CLAIMS)))


def _on_new_volume(client: Client, change: Change) -> Iterator[ObjectKey]:
    if change.type is not ChangeType.DELETED and dig(change.object, "status", "phase") != "Bound":
        yield from _unbound_claims(client)


def _on_own_volume(client: Client, change: Change) -> Iterator[ObjectKey]:
    if nodes.LABEL in meta.labels(change.object):
        yield change.key


def _on_deleted_claim(client: Client, change: Change) -> Iterator[ObjectKey]:
    if change.type is ChangeType.DELETED and (name := dig(change.object, "spec", "volumeName")):
        yield ObjectKey("", name)


BINDER = Controller(
    name="simulated-volume-binder",
    reconcile=bind,
    watches={PERSISTENT_VOLUME_CLAIMS: own_key, PODS: _claims_of_pending_pod, PERSISTENT_VOLUMES: _on_new_volume},
    sweep=_unbound_claims,
)
RECLAIMER = Controller(
    name="simulated-volume-reclaimer",
    reconcile=reclaim,
    watches={PERSISTENT_VOLUMES: _on_own_volume, PERSISTENT_VOLUME_CLAIMS: _on_deleted_claim},
    sweep=lambda client: [key for _, key in client.keys(_BOUND_HERE)],
)
