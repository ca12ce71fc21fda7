"""Whether the disruption budgets let a pod be evicted. Nothing here reads or writes storage."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from resources.kinds.core.pods.status import FINISHED_PHASES
from resources.kinds.policy import EVICTION_POLICY
from resources.machinery import meta, selectors
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.errors import BadRequest, Forbidden, StatusError, TooManyRequests
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import POD_DISRUPTION_BUDGETS

CONDITION = "DisruptionAllowed"
SYNC_FAILED = "SyncFailed"
MOST_DISRUPTED_PODS = 2000
RETRY_SECONDS = 10  # asked of a client while a budget's status is behind its spec
_VIOLATION = "Cannot evict pod as it would violate the pod's disruption budget"  # clients match on this


class Decision(NamedTuple):
    why: str
    refusal: StatusError | None = None  # what an eviction is answered with
    spends: bool = False  # whether the eviction takes one of the budget's allowed disruptions

    @property
    def allowed(self) -> bool:
        return self.refusal is None


def selector_of(budget: Object) -> selectors.Selector | None:
    """An empty selector covers every pod in the namespace, and a missing one covers none."""
    selector = dig(budget, "spec", "selector")
    return None if selector is None else selectors.from_label_selector(selector)


def covers(budget: Object, pod: Object) -> bool:
    """For a budget and a pod of the same namespace."""
    try:
        selector = selector_of(budget)
    except BadRequest:
        return False
    return selector is not None and selector.matches(meta.labels(pod))


def is_healthy(pod: Object) -> bool:
    return not meta.is_terminating(pod) and dig(find_condition(pod, "Ready"), "status") == "True"


def decide(pod: Object, covering: Sequence[Object]) -> Decision:
    """`covering` holds the budgets that cover the pod."""
    if meta.is_terminating(pod):
        return Decision("the pod is already being deleted")
    if (phase := dig(pod, "status", "phase")) in ("Pending", *FINISHED_PHASES):
        return Decision(f"the pod's phase is {phase}, so no budget protects it")
    if not covering:
        return Decision("no budget covers the pod")
    if len(covering) > 1:
        why = f"the pod is covered by more than one PodDisruptionBudget ({_names(covering)}), so it cannot be evicted"
        return Decision(why, StatusError(why))
    [budget] = covering
    if not is_healthy(pod):
        if budget["spec"].get(EVICTION_POLICY) == "AlwaysAllow":
            return Decision(f"the pod is not ready, and budget {_names(covering)} always lets such pods go")
        if 0 < budget["status"]["desiredHealthy"] <= budget["status"]["currentHealthy"]:
            return Decision(f"the pod is not ready, and budget {_names(covering)} is met without it")
    return _ask(budget)


def spend(budget: Object, pod: Object) -> None:
    """Take one disruption. The controller drops the pod's entry once it has counted the pods again."""
    status = budget["status"]
    status.setdefault("disruptedPods", {})[pod["metadata"]["name"]] = meta.timestamp()
    allow(budget, status["disruptionsAllowed"] - 1)


def allow(budget: Object, disruptions: int, failure: str = "") -> None:
    """Set how many pods may go, and the condition that follows from it."""
    budget["status"]["disruptionsAllowed"] = disruptions
    reason = SYNC_FAILED if failure else "SufficientPods" if disruptions else "InsufficientPods"
    condition = set_condition(budget, CONDITION, disruptions > 0, reason, failure)
    meta.put(condition, "observedGeneration", budget["status"].get("observedGeneration"))


def _ask(budget: Object) -> Decision:
    name, status = budget["metadata"]["name"], budget["status"]
    subject, condition = f"budget {show(name)}", find_condition(budget, CONDITION) or {}
    failed = condition.get("reason") == SYNC_FAILED
    trouble = f"{subject} cannot be worked out: {condition.get('message')}"
    if status.get("observedGeneration", 0) < budget["metadata"]["generation"]:
        why = trouble if failed else f"{subject} has changed, and its pods are yet to be counted"
        return _violation(why, retryAfterSeconds=RETRY_SECONDS)
    if len(status.get("disruptedPods", ())) > MOST_DISRUPTED_PODS:
        why = f"{subject} lists more than {MOST_DISRUPTED_PODS} evictions that are yet to be counted"
        return Decision(why, Forbidden.of(POD_DISRUPTION_BUDGETS._replace(resource="poddisruptionbudget"), name, why))
    numbers = (
        f"{subject} needs {status['desiredHealthy']} healthy, has {status['currentHealthy']}"
        f" of {status['expectedPods']} expected, and allows {status['disruptionsAllowed']} more to go"
    )
    if status["disruptionsAllowed"] > 0:
        return Decision(numbers, spends=True)
    return _violation(trouble if failed else numbers)


def _violation(why: str, **details: int) -> Decision:
    causes = [{"reason": "DisruptionBudget", "message": why}]
    return Decision(why, TooManyRequests(f"{_VIOLATION}. The {why}.", {"causes": causes, **details}))


def _names(budgets: Iterable[Object]) -> str:
    return ", ".join(sorted(show(budget["metadata"]["name"]) for budget in budgets))
