"""Starts and stops the pods of a simulated node. The key is the node, so that no two pods get one address.

A pod that has started is written to again only to follow its annotation or its readiness gates, or to end it. So its
status is free for whoever wants to make it fail, finish or turn unready.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING

from controlplane.context import plane_of
from controlplane.simulation import nodes
from controlplane.simulation.pods import claims_of, holds, write_each
from controlplane.workqueue import events
from controlplane.workqueue.controller import Controller, own_key
from controlplane.workqueue.pacing import paced
from resources.client import Client
from resources.deletion.claims import pods_holding
from resources.kinds.core.pods.spec import is_sidecar
from resources.machinery import meta
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import NODES, PERSISTENT_VOLUME_CLAIMS, PODS, ObjectKey
from resources.storage.rows import Change, ChangeType

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

NAME = "simulated-kubelet"
ANNOTATION = "controlplane/simulate"

_STARTED = ("PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady")
_EXIT_ON_SIGTERM = 143
_CRASHES = 6  # A crash loop starts with enough restarts for the default `backoffLimit` of a Job.


class Course(StrEnum):
    """What a pod's containers do. All but the last are values of the annotation."""

    RUN = "run"
    UNREADY = "unready"
    FAIL = "fail"
    SUCCEED = "succeed"


_CHOICES = (Course.FAIL, Course.UNREADY, Course.RUN)


def reconcile(client: Client, key: ObjectKey) -> None:
    if not nodes.is_simulated(client, key.name):
        return
    plane, pods = plane_of(client), nodes.pods_on(client, key.name)
    taken = {dig(pod, "status", "podIP") for pod in pods}
    free = (address for address in map(str, nodes.pod_network_of(key.name).hosts()) if address not in taken)

    def sync(client: Client, pod: Object) -> None:
        if meta.is_terminating(pod):
            _stop(client, pod)
            return
        if (course := _course_of(plane, pod)) is None:
            given = show(meta.annotations(pod)[ANNOTATION])
            message = f"The annotation {ANNOTATION} must be one of {', '.join(_CHOICES)}, not {given}."
            events.record(client, NAME, pod, events.EventType.WARNING, "InvalidAnnotation", message, once=True)
            return
        if _is_pending(pod):
            address = nodes.address_of(key.name) if pod["spec"].get("hostNetwork") else next(free, None)
            if address is None or not _has_its_volumes(client, pod):
                return
            _start(pod, address)
            if course is Course.SUCCEED:  # It is seen to run first. That write brings another turn.
                course = Course.RUN
        if course is not _course_shown(pod):
            _follow(pod, course)
        if not nodes.is_finished(pod):
            _report_readiness(pod)
        client.update(PODS, pod, subresource="status")

    write_each(client, [pod for pod in pods if _needs_sync(plane, pod)], sync)


def _is_pending(pod: Object) -> bool:
    return dig(pod, "status", "phase") in (None, "Pending")


def _course_of(plane: "ControlPlane", pod: Object) -> Course | None:
    """None if the annotation has a value that means nothing."""
    if (given := meta.annotations(pod).get(ANNOTATION)) is not None:
        return Course(given) if given in _CHOICES else None
    ends = plane.config.simulate_workloads and pod["spec"]["restartPolicy"] != "Always"
    return Course.SUCCEED if ends else Course.RUN


def _excuse(course: Course) -> str:
    return f"The pod has the annotation {ANNOTATION}={course}."


def _course_shown(pod: Object) -> Course:
    """The message tells a pod that the annotation made unready from one whose status somebody else has changed."""
    message = dig(find_condition(pod, "ContainersReady"), "message")
    return next((course for course in _CHOICES if message == _excuse(course)), Course.RUN)


def _should_be_ready(pod: Object) -> bool:
    gates = (gate["conditionType"] for gate in pod["spec"].get("readinessGates", ()))
    return all(holds(pod, condition) for condition in ("ContainersReady", *gates))


def _report_readiness(pod: Object) -> None:
    if _should_be_ready(pod):
        set_condition(pod, "Ready", True, "", "")
    elif holds(pod, "ContainersReady"):
        set_condition(pod, "Ready", False, "ReadinessGatesNotReady", "")
    else:
        set_condition(pod, "Ready", False, "ContainersNotReady", dig(find_condition(pod, "ContainersReady"), "message"))


def _needs_sync(plane: "ControlPlane", pod: Object) -> bool:
    if meta.is_terminating(pod):
        return bool(pod["metadata"].get("deletionGracePeriodSeconds")) or not nodes.is_finished(pod)
    if nodes.is_finished(pod):
        return False
    gate_has_moved = "readinessGates" in pod["spec"] and _should_be_ready(pod) != holds(pod, "Ready")
    return _is_pending(pod) or gate_has_moved or _course_of(plane, pod) is not _course_shown(pod)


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


def _follow(pod: Object, course: Course) -> None:
    if course is Course.SUCCEED or (course is Course.FAIL and pod["spec"]["restartPolicy"] == "Never"):
        _end(pod, int(course is Course.FAIL))
        return
    ready, now = course is Course.RUN, meta.timestamp()
    set_condition(pod, "ContainersReady", ready, *(("", "") if ready else ("ContainersNotReady", _excuse(course))))
    for report in pod["status"].get("containerStatuses", ()):
        report.update(ready=ready, started=course is not Course.FAIL)
        if course is Course.FAIL:
            crash = {"exitCode": 1, "reason": "Error", "startedAt": now, "finishedAt": now}
            report["state"] = {"waiting": {"reason": "CrashLoopBackOff", "message": _excuse(course)}}
            report.update(lastState={"terminated": crash}, restartCount=report.get("restartCount", 0) + _CRASHES)
        elif not dig(report, "state", "running"):
            report["state"] = {"running": {"startedAt": now}}


def _end(pod: Object, exit_code: int) -> None:
    for condition in ("ContainersReady", "Ready"):
        set_condition(pod, condition, False, "PodFailed" if exit_code else "PodCompleted", "")
    status = pod["status"]
    status["phase"] = "Failed" if exit_code else "Succeeded"
    ended = {"exitCode": exit_code, "reason": "Error" if exit_code else "Completed", "finishedAt": meta.timestamp()}
    for report in (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ())):
        if not dig(report, "state", "terminated"):
            running = dig(report, "state", "running") or {}
            report.update(ready=False, started=False, state={"terminated": running | ended})


def _stop(client: Client, pod: Object) -> None:
    # A finalizer keeps the pod in sight, and a Job's stays until the pod has ended.
    if meta.finalizers(pod) and not nodes.is_finished(pod):
        _end(pod, _EXIT_ON_SIGTERM)
        client.update(PODS, pod, subresource="status")
    nodes.remove_pod(client, pod)


def _node_with_work(plane: "ControlPlane", pod: Object) -> Iterator[ObjectKey]:
    if nodes.is_wanted(plane, name := pod["spec"].get("nodeName", "")) and _needs_sync(plane, pod):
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
        name=NAME,
        reconcile=paced(reconcile),
        watches={PODS: _on_pod, NODES: own_key, PERSISTENT_VOLUME_CLAIMS: _on_claim},
        sweep=nodes.wanted_keys,
    )
