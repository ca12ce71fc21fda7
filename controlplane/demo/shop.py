"""Creates the objects, and plays the part of the controllers that only a cluster has."""

import hashlib
from pathlib import Path

import yaml

from controlplane.testing.handle import ControlPlane
from resources.machinery import meta
from resources.machinery.meta import Object

_FOLDER = Path(__file__).parent


def fill(kubeconfig: Path) -> None:
    server = ControlPlane(kubeconfig)
    for wanted in yaml.safe_load_all((_FOLDER / "objects.yaml").read_bytes()):
        created = server.client.create(wanted)
        if created["kind"] == "Deployment":
            _roll_out(server, created)
    server.settle()  # The claim is held only once its pod is on a node.
    server.client.patch("example.com/v1", "Database", "orders", {"spec": {"replicas": 3}}, namespace="shop")
    server.client.patch("v1", "ConfigMap", "web-settings", {"data": {"FREE_SHIPPING_FROM": "35"}}, namespace="shop")
    server.client.delete("v1", "ConfigMap", "summer-sale", namespace="shop")
    server.client.delete("v1", "PersistentVolumeClaim", "report-data", namespace="analytics")
    server.settle()


def _roll_out(server: ControlPlane, deployment: Object) -> None:
    spec, count = deployment["spec"], deployment["spec"]["replicas"]
    wanted = {name: spec[name] for name in ("replicas", "selector", "template")}
    replica_set = server.client.create(_dependent(deployment, "apps/v1", "ReplicaSet", 0) | {"spec": wanted})
    for number in range(count):
        server.client.create(_dependent(replica_set, "v1", "Pod", number) | {"spec": spec["template"]["spec"]})
    ready = {"observedGeneration": 1, "replicas": count, "readyReplicas": count, "availableReplicas": count}
    available = _condition("Available", "MinimumReplicasAvailable", "All of its pods are ready.")
    _report(server, replica_set, **ready)
    _report(server, deployment, **ready, updatedReplicas=count, conditions=[available])


def _dependent(owner: Object, api_version: str, kind: str, number: int) -> Object:
    name, namespace, uid, labels = (owner["metadata"][field] for field in ("name", "namespace", "uid", "labels"))
    suffix = hashlib.sha256(f"{name}{number}".encode()).hexdigest()[:5]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}
    owners = [reference | {"controller": True, "blockOwnerDeletion": True}]
    metadata = {"name": f"{name}-{suffix}", "namespace": namespace, "labels": labels, "ownerReferences": owners}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def _report(server: ControlPlane, obj: Object, **status: object) -> None:
    name, namespace = obj["metadata"]["name"], obj["metadata"]["namespace"]
    server.client.patch(
        obj["apiVersion"], obj["kind"], name, {"status": status}, namespace=namespace, subresource="status"
    )


def _condition(name: str, reason: str, message: str) -> Object:
    since = meta.timestamp(meta.now())
    return {"type": name, "status": "True", "reason": reason, "message": message, "lastTransitionTime": since}
