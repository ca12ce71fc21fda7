"""Keeps one pod of a DaemonSet on each node that suits it, and replaces the pods when the template changes."""

from collections import defaultdict
from collections.abc import Iterable

from controlplane.extensions import Change, Client, Controller, GroupVersionResource, Object, ObjectKey
from controlplane.simulation import placement
from controlplane.simulation.nodes import is_finished
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads import templates
from controlplane.simulation.workloads.owner import Owner, adopters, reconciler
from controlplane.simulation.workloads.templates import CONTROLLER_REVISIONS, REVISION_LABEL, is_available, revision_of
from resources.kinds.apps.daemon_sets import TEMPLATE_GENERATION
from resources.kinds.core.pods.spec import REQUIRED_TERMS
from resources.machinery import meta
from resources.machinery.names import NODES, PODS
from resources.machinery.percent import scaled_value

DAEMON_SETS = GroupVersionResource("apps", "v1", "daemonsets")

_TOLERATED = dict.fromkeys(("not-ready", "unreachable"), "NoExecute") | dict.fromkeys(
    ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"), "NoSchedule"
)


def sync(daemon_set: Owner) -> None:
    if daemon_set.is_terminating:
        return
    *earlier, revision = templates.revisions(daemon_set, REVISION_LABEL)
    model = _model_pod(daemon_set, revision_of(revision))
    nodes = {node["metadata"]["name"]: node for node in daemon_set.client.list(NODES)}
    claimed, placed = daemon_set.claim(PODS), defaultdict[str, list[Object]](list)
    for pod in claimed:
        node = nodes.get(_node_of(pod))
        if node is None or is_finished(pod) or not _suits(model, node, "NoExecute"):
            daemon_set.delete(PODS, pod, at_once=node is None)  # With no node, nothing would end its grace period.
        else:
            placed[_node_of(pod)].append(pod)
    wanted = {name: placed[name] for name, node in nodes.items() if _suits(model, node, "NoExecute", "NoSchedule")}
    _report(daemon_set, model, wanted, misplaced=len(placed) - len(wanted))
    _advance(daemon_set, model, wanted)
    in_use = set(map(revision_of, claimed))
    templates.forget(daemon_set, CONTROLLER_REVISIONS, [each for each in earlier if revision_of(each) not in in_use])


def _model_pod(daemon_set: Owner, digest: str) -> Object:
    generation = meta.annotations(daemon_set.object).get(TEMPLATE_GENERATION, "1")
    labels = {REVISION_LABEL: digest, "pod-template-generation": generation}
    pod = templates.new_pod(daemon_set, daemon_set.spec["template"], labels)
    tolerated = _TOLERATED | ({"network-unavailable": "NoSchedule"} if pod["spec"].get("hostNetwork") else {})
    added = [
        {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": effect}
        for name, effect in tolerated.items()
    ]
    pod["spec"]["tolerations"] = [*(each for each in pod["spec"].get("tolerations", ()) if each not in added), *added]
    return pod


def _suits(pod: Object, node: Object, *effects: str) -> bool:
    is_repelled = any(taint["effect"] in effects for taint in placement.untolerated(pod, node))
    is_named = pod["spec"].get("nodeName") in (None, node["metadata"]["name"])
    return is_named and not is_repelled and placement.mismatch(pod, node) is None


def _pinned(model: Object, node: str) -> Object:
    """The scheduler still binds it, and so checks that there is room."""
    pod: Object = meta.clone(model)
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    pod["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})[REQUIRED_TERMS] = {
        "nodeSelectorTerms": [term]
    }
    return pod


def _node_of(pod: Object) -> str:
    terms = meta.dig(pod, "spec", "affinity", "nodeAffinity", REQUIRED_TERMS, "nodeSelectorTerms") or ()
    pins = (each["values"][0] for term in terms for each in term.get("matchFields", ()) if each["operator"] == "In")
    return str(pod["spec"].get("nodeName") or next(pins, ""))


def _report(daemon_set: Owner, model: Object, wanted: dict[str, list[Object]], misplaced: int) -> None:
    oldest = [pods[0] for pods in wanted.values() if pods]
    available = sum(is_available(daemon_set, pod) for pod in oldest)
    daemon_set.report(
        observedGeneration=daemon_set.object["metadata"]["generation"],
        desiredNumberScheduled=len(wanted),
        currentNumberScheduled=len(oldest),
        updatedNumberScheduled=sum(revision_of(pod) == revision_of(model) for pod in oldest),
        numberMisscheduled=misplaced,
        numberReady=sum(map(is_ready, oldest)),
        numberAvailable=available,
        numberUnavailable=len(wanted) - available,
    )


def _advance(daemon_set: Owner, model: Object, wanted: dict[str, list[Object]]) -> None:
    strategy = daemon_set.spec["updateStrategy"]
    rolling = strategy["rollingUpdate"] if strategy["type"] == "RollingUpdate" else {}
    surge, unavailable = (
        scaled_value(rolling.get(name, 0), len(wanted), round_up=True) for name in ("maxSurge", "maxUnavailable")
    )

    def replace(node: str, pod: Object) -> None:
        if surge:
            daemon_set.create(PODS, _pinned(model, node))
        else:
            daemon_set.delete(PODS, pod)

    allowance, outdated = surge or unavailable, []
    for node, pods in wanted.items():
        live = [pod for pod in pods if not meta.is_terminating(pod)]
        new = next((pod for pod in live if revision_of(pod) == revision_of(model)), None)
        old = next((pod for pod in live if revision_of(pod) != revision_of(model)), None)
        for pod in live:
            if pod is not new and pod is not old:
                daemon_set.delete(PODS, pod)
        if not pods:
            daemon_set.create(PODS, _pinned(model, node))
        if new and old:
            allowance -= 1
            if is_available(daemon_set, new) or not is_available(daemon_set, old):
                daemon_set.delete(PODS, old)
        elif old and is_available(daemon_set, old):
            outdated.append((node, old))
        elif not (new and is_available(daemon_set, new)):
            allowance -= not surge
            if old and rolling:  # It serves nobody, so it need not wait for its turn.
                replace(node, old)
    for node, pod in outdated[: max(allowance, 0)]:
        replace(node, pod)


def _keys_for_node(client: Client, change: Change) -> Iterable[ObjectKey]:
    return map(meta.key_of, client.list(DAEMON_SETS))


CONTROLLER = Controller(
    name="daemonset",
    resource=DAEMON_SETS,
    owns=[PODS, CONTROLLER_REVISIONS],
    watches={PODS: adopters(DAEMON_SETS), NODES: _keys_for_node},
    reconcile=reconciler(DAEMON_SETS, sync),
)
