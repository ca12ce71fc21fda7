"""Keeps the simulated nodes registered and Ready, and removes those beyond the number asked for, with their pods.

A node is simulated if it has both a name of ours and the label. Any other is left alone.
"""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network
from typing import TYPE_CHECKING

from controlplane.context import plane_of
from controlplane.version import KUBERNETES_RELEASE, PATCH
from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.machinery import meta, selectors
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.meta import Object
from resources.machinery.names import LEASES, NODES, PODS, ObjectKey
from resources.registry.options import DeleteOptions
from resources.storage.query import Query, label
from resources.storage.rows import Change

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

LABEL = "controlplane/simulated"
CAPACITY = {"cpu": "32", "memory": "128Gi", "ephemeral-storage": "1Ti", "pods": "110"}
# The stock controller manager gives a node up when its lease has stood still for 50 seconds.
HEARTBEAT_SECONDS = 10

_NAME = re.compile(r"simulated-([1-9][0-9]*)")
_LABELLED = Query(NODES.group_resource, "", terms=(label(LABEL, "true"),))
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
_NODE_ADDRESSES = IPv4Address("10.127.0.0")
_POD_ADDRESSES = IPv4Address("10.128.0.0")
_POD_PREFIX = 20


def number_of(name: str) -> int:
    """0 for a name that is not one of ours."""
    return int(found[1]) if (found := _NAME.fullmatch(name)) else 0


def is_wanted(plane: "ControlPlane", name: str) -> bool:
    return bool(0 < number_of(name) <= plane.config.simulated_nodes)


def is_simulated(client: Client, name: str) -> bool:
    return is_wanted(plane_of(client), name) and client.exists(_LABELLED._replace(name=name))


def simulated(client: Client) -> list[Object]:
    return [
        found.object
        for found in client.select(_LABELLED)
        if is_wanted(plane_of(client), found.object["metadata"]["name"])
    ]


def address_of(name: str) -> str:
    return str(_NODE_ADDRESSES + number_of(name))


def pod_network_of(name: str) -> IPv4Network:
    return IPv4Network((_POD_ADDRESSES + (number_of(name) << 32 - _POD_PREFIX), _POD_PREFIX))


def pods_on(client: Client, name: str, namespace: str = "") -> list[Object]:
    """With an empty name, the pods that have no node."""
    return client.list(PODS, namespace, fields=selectors.parse_fields(f"spec.nodeName={name}"))


def is_finished(pod: Object) -> bool:
    return meta.dig(pod, "status", "phase") in ("Succeeded", "Failed")


def remove_pod(client: Client, pod: Object) -> None:
    client.delete(PODS, meta.key_of(pod), DeleteOptions(grace_period_seconds=0, uid=pod["metadata"]["uid"]))


def reconcile(client: Client, key: ObjectKey) -> float | None:
    node = client.get_or_none(NODES, key)
    if node is None and is_wanted(plane_of(client), key.name):
        node = client.create(NODES, _new_node(key.name))
    if node is None or meta.labels(node).get(LABEL) != "true" or not number_of(key.name):
        return None
    if not is_wanted(plane_of(client), key.name):
        for pod in pods_on(client, key.name):
            remove_pod(client, pod)
        client.delete(NODES, key)  # Last, so that a crash leaves the sweep something to find.
        return None
    _renew_lease(client, node)
    _lift_taint(client, node)
    if (find_condition(node, "Ready") or {}).get("status") == "Unknown":
        client.atomically(lambda client: _recover(client, key))
    return HEARTBEAT_SECONDS


def _new_node(name: str) -> Object:
    platform = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    node = {
        "metadata": {"name": name, "labels": {LABEL: "true", "kubernetes.io/hostname": name, **platform}},
        "spec": {"podCIDR": str(pod_network_of(name))},
        "status": {
            "capacity": dict(CAPACITY),
            "allocatable": dict(CAPACITY),
            "addresses": [{"type": "InternalIP", "address": address_of(name)}, {"type": "Hostname", "address": name}],
            "nodeInfo": {
                "kubeletVersion": f"v{KUBERNETES_RELEASE}.{PATCH}",
                "operatingSystem": "linux",
                "architecture": "amd64",
            },
        },
    }
    _report_health(node)
    return node


def _report_health(node: Object) -> None:
    for kind in (*_PRESSURES, "Ready"):
        condition = set_condition(node, kind, kind == "Ready", "Simulated", "This node is simulated.")
        condition["lastHeartbeatTime"] = meta.timestamp()


def _recover(client: Client, key: ObjectKey) -> None:
    """Undo what the stock controller manager does to a node and its pods when heartbeats are missed."""
    node = client.get(NODES, key)
    _report_health(node)
    client.update(NODES, node, subresource="status")
    for pod in pods_on(client, key.name):
        if (find_condition(pod, "ContainersReady") or {}).get("status") == "True":
            set_condition(pod, "Ready", True, "", "")
            client.update(PODS, pod, subresource="status")


def _lift_taint(client: Client, node: Object) -> None:
    """The admission plugin TaintNodesByCondition marks each new node as not ready, for a controller to undo."""
    taints = meta.dig(node, "spec", "taints") or []
    kept = [each for each in taints if (each["key"], each["effect"]) != ("node.kubernetes.io/not-ready", "NoSchedule")]
    if kept != taints and meta.dig(find_condition(node, "Ready"), "status") == "True":
        client.update(NODES, node | {"spec": node["spec"] | {"taints": kept}})


def _renew_lease(client: Client, node: Object) -> None:
    name = node["metadata"]["name"]
    key = ObjectKey("kube-node-lease", name)
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
    now = meta.now().isoformat(timespec="microseconds")
    lease = {
        "metadata": {**key._asdict(), "ownerReferences": [owner]},
        "spec": {"holderIdentity": name, "leaseDurationSeconds": 4 * HEARTBEAT_SECONDS, "renewTime": now},
    }
    if client.get_or_none(LEASES, key):
        client.patch(LEASES, key, lease)
    else:
        client.create(LEASES, lease)


def _wanted_node(client: Client, change: Change) -> Iterator[ObjectKey]:
    if is_wanted(plane_of(client), change.key.name):
        yield change.key


def wanted_keys(client: Client) -> Iterator[ObjectKey]:
    return (ObjectKey("", f"simulated-{number + 1}") for number in range(plane_of(client).config.simulated_nodes))


def _sweep(client: Client) -> list[ObjectKey]:
    return [*wanted_keys(client), *(key for _, key in client.keys(_LABELLED))]


CONTROLLER = Controller(name="simulated-node", reconcile=reconcile, watches={NODES: _wanted_node}, sweep=_sweep)
