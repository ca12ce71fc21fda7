"""Whether a pod may go on a node, and which of those that it may go on is best."""

from collections import Counter
from collections.abc import Iterable, Mapping

from resources.kinds.core import resource_lists
from resources.kinds.core.quotas.usage import ONE, ZERO, pod_total
from resources.machinery import meta, selectors
from resources.machinery.conditions import find_condition
from resources.machinery.meta import Object, dig
from resources.machinery.quantity import Quantity
from resources.machinery.selectors import Operator, Requirement

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}


def demands_of(pod: Object) -> dict[str, Quantity]:
    return {name: amount for name, amount in pod_total(pod, "requests").items() if amount != ZERO} | {"pods": ONE}


class Candidate:
    """A node, with what its pods have taken of it."""

    def __init__(self, node: Object, pods: Iterable[Object]) -> None:
        self.name: str = node["metadata"]["name"]
        self._node = node
        self._free = resource_lists.amounts(dig(node, "status", "allocatable"))
        self._pods_by_owner: Counter[str] = Counter()
        for pod in pods:
            self.add(pod)

    def add(self, pod: Object) -> None:
        self._pods_by_owner[_owner(pod)] += 1
        for name, amount in demands_of(pod).items():
            self._free[name] = self._free.get(name, ZERO) - amount

    def objection(self, pod: Object, demands: Mapping[str, Quantity], volumes: Iterable[Object]) -> str | None:
        """Why the pod cannot go here, in words that follow a number of nodes."""
        node = self._node
        if dig(node, "spec", "unschedulable") and not _tolerates(pod, _CORDON):
            return "cordoned"
        if (find_condition(node, "Ready") or {}).get("status") != "True" and not _tolerates(pod, _NOT_READY):
            return "not ready"
        for taint in untolerated(pod, node):
            if taint["effect"] != "PreferNoSchedule":
                return f"with the untolerated taint {taint['key']}"
        if reason := mismatch(pod, node):
            return reason
        if not all(_selects(dig(volume, "spec", "nodeAffinity", "required"), node) for volume in volumes):
            return "outside a volume's node affinity"
        lacking = (name for name, amount in demands.items() if amount > self._free.get(name, ZERO))
        return next((f"with no room for more {name}" for name in lacking), None)

    def burden(self, pod: Object) -> tuple[bool, int, int]:
        """The least wins. The pods of one controller are kept apart, so that a drain takes few of them at once."""
        siblings = self._pods_by_owner[owner] if (owner := _owner(pod)) else 0
        return bool(untolerated(pod, self._node)), siblings, self._pods_by_owner.total()


def untolerated(pod: Object, node: Object) -> list[Object]:
    return [taint for taint in dig(node, "spec", "taints") or () if not _tolerates(pod, taint)]


def mismatch(pod: Object, node: Object) -> str | None:
    """Why the pod does not ask for such a node."""
    spec = pod["spec"]
    if not selectors.from_labels(spec.get("nodeSelector", {})).matches(meta.labels(node)):
        return "outside the pod's nodeSelector"
    if not _selects(dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"), node):
        return "outside the pod's node affinity"
    return None


def _owner(pod: Object) -> str:
    return str((meta.controller_of(pod) or {}).get("uid", ""))


def _tolerates(pod: Object, taint: Object) -> bool:
    return any(
        all(toleration.get(part) in (None, taint[part]) for part in ("key", "effect"))
        and (toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value"))
        for toleration in pod["spec"].get("tolerations", ())
    )


def _selects(node_selector: Object | None, node: Object) -> bool:
    if node_selector is None:
        return True
    facts = {"matchExpressions": meta.labels(node), "matchFields": {"metadata.name": node["metadata"]["name"]}}

    def holds(term: Object) -> bool:
        verdicts = [
            Requirement(each["key"], Operator(each["operator"]), frozenset(each.get("values", ()))).matches(values)
            for part, values in facts.items()
            for each in term.get(part, ())
        ]
        return bool(verdicts) and all(verdicts)  # An empty term selects no node.

    return any(map(holds, node_selector["nodeSelectorTerms"]))
