"""What the parts of the simulation all need to know of pods."""

from collections.abc import Callable, Iterator

from controlplane.simulation.nodes import is_finished
from resources.client import Client
from resources.deletion.claims import claim_references
from resources.machinery import meta
from resources.machinery.conditions import find_condition
from resources.machinery.errors import NotFound, StatusError
from resources.machinery.meta import Object, dig
from resources.machinery.names import LEASES, ObjectKey


def is_waiting(pod: Object) -> bool:
    """Whether the default scheduler has yet to find it a node."""
    spec = pod["spec"]
    held_back = spec.get("schedulingGates") or meta.is_terminating(pod) or is_finished(pod)
    return not (spec.get("nodeName") or held_back) and spec.get("schedulerName") == "default-scheduler"


def holds(pod: Object, condition: str) -> bool:
    return bool(dig(find_condition(pod, condition), "status") == "True")


def is_ready(pod: Object) -> bool:
    return holds(pod, "Ready")


def claims_of(pod: Object) -> Iterator[ObjectKey]:
    """The claims that it holds, or will hold once it has a node."""
    placed = pod | {"spec": pod["spec"] | {"nodeName": "any"}}
    return (ObjectKey(pod["metadata"]["namespace"], term.value) for term in claim_references(placed))


def term_of(client: Client, program: str) -> float:
    """The seconds for which one of Kubernetes' own programs still holds its lease, or 0."""
    spec = dig(client.get_or_none(LEASES, ObjectKey("kube-system", program)), "spec") or {}
    if not (spec.get("holderIdentity") and spec.get("renewTime")):
        return 0
    age = meta.now() - meta.parse_timestamp(spec["renewTime"])
    return max(0.0, float(spec.get("leaseDurationSeconds", 0)) - age.total_seconds())


def write_each(client: Client, pods: list[Object], write: Callable[[Client, Object], None]) -> None:
    """A pod whose write is refused holds up no other. The refusal is raised afterwards, for a retry."""
    for result in client.each(pods, lambda client, pod: write(client, meta.clone(pod))):
        if isinstance(result, StatusError) and not isinstance(result, NotFound):
            raise result
