"""What `kubectl get` shows of pods and PodTemplates."""

from operator import itemgetter
from typing import NamedTuple

from resources.kinds.core.pods.spec import is_sidecar
from resources.kinds.core.pods.status import FINISHED_PHASES, SCHEDULED
from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.registry.columns import AGE, NAME, Column, since

NONE = "<none>"
_COMPLETED = {
    phase: [{"type": "Completed", "status": "True", "reason": phase, "message": f"The pod has {phase.lower()}."}]
    for phase in FINISHED_PHASES
}
_RESTARTS = itemgetter("restartCount")


class _Progress(NamedTuple):
    """How far a pod has come: the containers whose statuses count, and what holds up its initialization."""

    counted: list[Object]
    ready: int
    init_state: str | None


def _true_conditions(pod: Object) -> set[str]:
    first_of_type = {item["type"]: item["status"] for item in reversed(pod["status"].get("conditions", ()))}
    return {name for name, value in first_of_type.items() if value == "True"}


def _sidecars(pod: Object) -> set[str]:
    return {container["name"] for container in pod["spec"].get("initContainers", ()) if is_sidecar(container)}


def _ending(terminated: Object) -> str:
    how = f"Signal:{terminated['signal']}" if "signal" in terminated else f"ExitCode:{terminated['exitCode']}"
    return str(terminated.get("reason", how))


def _why_down(container: Object) -> str | None:
    ended = dig(container, "state", "terminated")
    return dig(container, "state", "waiting", "reason") or (_ending(ended) if ended else None)


def _is_up(container: Object) -> bool:
    return container["ready"] and "running" in container["state"] and not _why_down(container)


def _progress(pod: Object) -> _Progress:
    ordinary = pod["status"].get("containerStatuses", [])
    if "initContainerStatuses" not in pod["status"]:
        return _Progress(ordinary, sum(map(_is_up, ordinary)), None)
    sidecars, reached, ready, init_state = _sidecars(pod), [], 0, None
    for position, container in enumerate(pod["status"]["initContainerStatuses"]):
        reached.append(container)
        ended, waiting = dig(container, "state", "terminated"), dig(container, "state", "waiting", "reason")
        if ended and ended["exitCode"] == 0:
            continue
        if container["name"] in sidecars and container.get("started"):
            ready += container["ready"]
            continue
        count = f"{position}/{len(pod['spec'].get('initContainers', ()))}"
        init_state = _ending(ended) if ended else count if waiting in (None, "PodInitializing") else waiting
        break
    if init_state and "Initialized" not in _true_conditions(pod):
        return _Progress(reached, ready, init_state)
    counted = [container for container in reached if container["name"] in sidecars] + ordinary
    return _Progress(counted, ready + sum(map(_is_up, ordinary)), init_state)


def _ready(pod: Object) -> str:
    return f"{_progress(pod).ready}/{len(pod['spec']['containers']) + len(_sidecars(pod))}"


def _restarts(pod: Object) -> str:
    counted = _progress(pod).counted
    if not (count := sum(map(_RESTARTS, counted))):
        return "0"
    last = max(dig(container, "lastState", "terminated", "finishedAt") or "" for container in counted)
    return f"{count} ({since(last)} ago)" if last else str(count)


def _state(pod: Object) -> str:
    status = pod["status"]
    if meta.is_terminating(pod):
        if status.get("reason") == "NodeLost":
            return "Unknown"
        if status.get("phase") not in FINISHED_PHASES:
            return "Terminating"
    gated = any(
        item["type"] == SCHEDULED and item.get("reason") == "SchedulingGated" for item in status.get("conditions", ())
    )
    state: str = "SchedulingGated" if gated else status.get("reason") or status.get("phase", "")
    if init_state := _progress(pod).init_state:
        state = f"Init:{init_state}"
        if "Initialized" not in _true_conditions(pod):
            return state
    return _containers_state(pod, state)


def _containers_state(pod: Object, otherwise: str) -> str:
    """The first container that waits or has ended speaks for the pod, unless it completed and others still run."""
    statuses = pod["status"].get("containerStatuses", ())
    state = next(filter(None, map(_why_down, statuses)), otherwise)
    if state == "Completed" and any(map(_is_up, statuses)):
        return "Running" if "Ready" in _true_conditions(pod) else "NotReady"
    return state


def _completed(pod: Object) -> list[Object] | None:
    return _COMPLETED.get(pod["status"].get("phase"))


def _readiness_gates(pod: Object) -> str:
    if not (gates := pod["spec"].get("readinessGates")):
        return NONE
    met = _true_conditions(pod)
    return f"{sum(gate['conditionType'] in met for gate in gates)}/{len(gates)}"


def _optional(name: str, description: str, *keys: str) -> Column:
    return Column(name, lambda pod: dig(pod, *keys) or NONE, description, priority=1, reads=(".".join(keys),))


def _of_containers(name: str, description: str, key: str) -> Column:
    return Column(name, lambda obj: ",".join(item[key] for item in obj["template"]["spec"]["containers"]), description)


def _pod_labels(obj: Object) -> str:
    labels = dig(obj, "template", "metadata", "labels") or {}
    return ",".join(sorted(f"{key}={value}" for key, value in labels.items())) or NONE


_PROGRESS = (
    "metadata.deletionTimestamp",
    "spec.containers[].name",
    "spec.initContainers[].name",
    "spec.initContainers[].restartPolicy",
    "spec.readinessGates",
    "status",
)
POD_COLUMNS = (
    NAME,
    Column("Ready", _ready, "How many of its containers are ready.", reads=_PROGRESS),
    Column("Status", _state, "The state of its containers, in a word.", reads=_PROGRESS, conditions=_completed),
    Column("Restarts", _restarts, "How often its containers restarted, and when last.", reads=_PROGRESS),
    AGE,
    _optional("IP", "The pod's address.", "status", "podIP"),
    _optional("Node", "The node that it is bound to.", "spec", "nodeName"),
    _optional("Nominated Node", "The node on which room is being made for it.", "status", "nominatedNodeName"),
    Column(
        "Readiness Gates", _readiness_gates, "How many of its readiness gates are met.", priority=1, reads=_PROGRESS
    ),
)
TEMPLATE_COLUMNS = (
    NAME,
    _of_containers("Containers", "The names of its containers.", "name"),
    _of_containers("Images", "The images of its containers.", "image"),
    Column("Pod Labels", _pod_labels, "The labels that its pods get."),
)
