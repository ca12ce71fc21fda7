"""Binds waiting pods to simulated nodes. It has one key, so that no two runs give away the same room."""

from collections import Counter
from collections.abc import Iterable

from controlplane.simulation import nodes
from controlplane.simulation.placement import Candidate, demands_of
from controlplane.simulation.pods import claims_of, is_waiting, term_of, write_each
from controlplane.workqueue import events
from controlplane.workqueue.controller import Controller, single_key
from controlplane.workqueue.pacing import paced
from resources.client import Client
from resources.machinery import meta
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.meta import Object, dig
from resources.machinery.names import NODES, PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, PODS, ObjectKey
from resources.storage.rows import Change, ChangeType

NAME = "simulated-scheduler"


class Unschedulable(Exception):
    pass


def reconcile(client: Client, key: ObjectKey) -> float | None:
    if term := term_of(client, "kube-scheduler"):
        return term
    waiting = list(filter(is_waiting, nodes.pods_on(client, "")))
    if not waiting:
        return None
    candidates = [
        Candidate(node, (pod for pod in nodes.pods_on(client, node["metadata"]["name"]) if not nodes.is_finished(pod)))
        for node in nodes.simulated(client)
    ]
    candidates.sort(key=lambda candidate: nodes.number_of(candidate.name))
    waiting.sort(key=lambda pod: (-pod["spec"].get("priority", 0), pod["metadata"]["creationTimestamp"]))
    verdicts: dict[ObjectKey, Candidate | Unschedulable] = {}
    for pod in waiting:
        try:
            verdicts[meta.key_of(pod)] = chosen = _choose(client, pod, candidates)
            chosen.add(pod)
        except Unschedulable as reason:
            verdicts[meta.key_of(pod)] = reason
    write_each(client, waiting, lambda client, pod: _carry_out(client, pod, verdicts[meta.key_of(pod)]))
    return None


def _choose(client: Client, pod: Object, candidates: list[Candidate]) -> Candidate:
    demands, volumes = demands_of(pod), _volumes_of(client, pod)
    objections = {candidate: candidate.objection(pod, demands, volumes) for candidate in candidates}
    if fitting := [candidate for candidate, objection in objections.items() if objection is None]:
        return min(fitting, key=lambda candidate: candidate.burden(pod))
    reasons = ", ".join(f"{count} {objection}" for objection, count in Counter(objections.values()).items())
    raise Unschedulable(f"No simulated node can take this pod: {reasons or 'there is none'}.")


def _volumes_of(client: Client, pod: Object) -> list[Object]:
    volumes = []
    for key in claims_of(pod):
        claim = client.get_or_none(PERSISTENT_VOLUME_CLAIMS, key)
        if claim is None or meta.is_terminating(claim):
            raise Unschedulable(f'The claim "{key.name}" {"is being deleted" if claim else "does not exist"}.')
        name = dig(claim, "spec", "volumeName")
        if name and (volume := client.get_or_none(PERSISTENT_VOLUMES, ObjectKey("", name))):
            volumes.append(volume)
    return volumes


def _carry_out(client: Client, pod: Object, verdict: Candidate | Unschedulable) -> None:
    if isinstance(verdict, Candidate):
        identity = {name: pod["metadata"][name] for name in ("namespace", "name", "uid")}
        client.create(PODS, {"metadata": identity, "target": {"name": verdict.name}}, subresource="binding")
    elif (find_condition(pod, "PodScheduled") or {}).get("message") != str(verdict):
        set_condition(pod, "PodScheduled", False, "Unschedulable", str(verdict))
        client.update(PODS, pod, subresource="status")
        events.record(client, NAME, pod, events.EventType.WARNING, "FailedScheduling", str(verdict))


def _on_pod(client: Client, change: Change) -> Iterable[ObjectKey]:
    makes_room = change.type is ChangeType.DELETED or nodes.is_finished(change.object)
    return single_key(client) if makes_room or is_waiting(change.object) else ()


def _always(client: Client, change: Change) -> Iterable[ObjectKey]:
    return single_key(client)


def controller() -> Controller:
    return Controller(
        name=NAME,
        reconcile=paced(reconcile),
        watches={PODS: _on_pod, NODES: _always, PERSISTENT_VOLUME_CLAIMS: _always},
        sweep=single_key,
    )
