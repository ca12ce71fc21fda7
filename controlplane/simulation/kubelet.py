"""Starts and stops the pods of a simulated node. The key is the node, so that no two pods get one address.

Once a pod has started, its status is left to whoever wants to make it fail, finish or turn unready.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from controlplane.context import plane_of
from controlplane.simulation import nodes
from controlplane.simulation.pods import claims_of, write_each
from controlplane.workqueue.controller import Controller, own_key
from controlplane.workqueue.pacing import paced
from resources.client import Client
from resources.deletion.claims import pods_holding
from resources.kinds.core.pods.spec import is_sidecar
from resources.machinery import meta
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.meta import Object, dig
from resources.machinery.names import NODES, PERSISTENT_VOLUME_CLAIMS, PODS, ObjectKey
from resources.storage.rows import Change, ChangeType

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_STARTED = ("PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady")
_EXIT_ON_SIGTERM = 143


def reconcile(client: Client, key: ObjectKey) -> None:
    if not nodes.is_simulated(client, key.name):
        return
    pods = nodes.pods_on(client, key.name)
    taken = {dig(pod, "status", "podIP") for pod in pods}
    free = (address for address in map(str, nodes.pod_network_of(key.name).hosts()) if address not in taken)

    def sync(client: Client, pod: Object) -> None:
        if meta.is_terminating(pod):
            _stop(client, pod)
            return
        if _is_pending(pod):
            address = nodes.address_of(key.name) if pod["spec"].get("hostNetwork") else next(free, None)
            if address is None or not _has_its_volumes(client, pod):
                return
            _start(pod, address)
        ready = _should_be_ready(pod)
        set_condition(pod, "Ready", ready, "" if ready else "ReadinessGatesNotReady", "")
        client.update(PODS, pod, subresource="status")

    write_each(client, list(filter(_needs_sync, pods)), sync)


def _is_pending(pod: Object) -> bool:
    return dig(pod, "status", "phase") in (None, "Pending")


def _holds(pod: Object, condition: str) -> bool:
    return (find_condition(pod, condition) or {}).get("status") == "True"


def _should_be_ready(pod: Object) -> bool:
    gates = (gate["conditionType"] for gate in pod["spec"].get("readinessGates", ()))
    return all(_holds(pod, condition) for condition in ("ContainersReady", *gates))


def _needs_sync(pod: Object) -> bool:
    if meta.is_terminating(pod):
        return bool(pod["metadata"].get("deletionGracePeriodSeconds")) or not nodes.is_finished(pod)
    gated = "readinessGates" in pod["spec"] and not nodes.is_finished(pod)
    return _is_pending(pod) or (gated and _should_be_ready(pod) != _holds(pod, "Ready"))


def _has_its_volumes(client: Client, pod: Object) -> bool:
    claims = (client.get_or_none(PERSISTENT_VOLUME_CLAIMS, key) for key in claims_of(pod))
    return all(dig(claim, "status", "phase") == "Bound" for claim in claims)


def _start(pod: Object, address: str) -> None:
    spec, now = pod["spec"], meta.timestamp()
    host = nodes.address_of(spec["nodeName"])

    def report(container: Object, runs: bool) -> Object:
        done = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
        return {
            "name": container["name"],
            "image": container["image"],
            "containerID": f"simulated://{pod['metadata']['uid']}-{container['name']}",
            "ready": True,
            "started": runs,
            "state": {"running": {"startedAt": now}} if runs else {"terminated": done},
        }

    for condition in _STARTED:
        set_condition(pod, condition, True, "", "")
    pod["status"].update(
        phase="Running",
        startTime=now,
        hostIP=host,
        hostIPs=[{"ip": host}],
        podIP=address,
        podIPs=[{"ip": address}],
        containerStatuses=[report(each, True) for each in spec["containers"]],
        initContainerStatuses=[report(each, is_sidecar(each)) for each in spec.get("initContainers", ())],
    )


def _stop(client: Client, pod: Object) -> None:
    # A finalizer keeps the pod in sight, and a Job's stays until the pod has ended.
    if meta.finalizers(pod) and not nodes.is_finished(pod):
        for condition in ("ContainersReady", "Ready"):
            set_condition(pod, condition, False, "PodFailed", "")
        status = pod["status"]
        status["phase"] = "Failed"
        for report in (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ())):
            if running := dig(report, "state", "running"):
                ended = {"exitCode": _EXIT_ON_SIGTERM, "reason": "Error", "finishedAt": meta.timestamp()}
                report.update(ready=False, started=False, state={"terminated": running | ended})
        client.update(PODS, pod, subresource="status")
    nodes.remove_pod(client, pod)


def _node_with_work(plane: "ControlPlane", pod: Object) -> Iterator[ObjectKey]:
    if nodes.is_wanted(plane, name := pod["spec"].get("nodeName", "")) and _needs_sync(pod):
        yield ObjectKey("", name)


def _on_pod(client: Client, change: Change) -> Iterator[ObjectKey]:
    if change.type is not ChangeType.DELETED:
        yield from _node_with_work(plane_of(client), change.object)


def _on_claim(client: Client, change: Change) -> Iterator[ObjectKey]:
    for query in pods_holding(change.object):
        for found in client.select(query):
            yield from _node_with_work(plane_of(client), found.object)


def controller() -> Controller:
    return Controller(
        name="simulated-kubelet",
        reconcile=paced(reconcile),
        watches={PODS: _on_pod, NODES: own_key, PERSISTENT_VOLUME_CLAIMS: _on_claim},
        sweep=nodes.wanted_keys,
    )
