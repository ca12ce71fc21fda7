"""The preview of a drain: a node's pods are evicted in the order of a list, each spending its budget in memory."""

from collections import Counter
from enum import StrEnum
from functools import cache

from controlplane.lifecycle.preview.audience import DEFAULT_LIMIT, Audience, described
from controlplane.lifecycle.preview.working_set import Copy, WorkingSet
from resources.client import Client
from resources.kinds import budgets
from resources.kinds.core.pods.status import FINISHED_PHASES
from resources.machinery import meta
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.machinery.names import NODES, POD_DISRUPTION_BUDGETS, PODS, ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.options import WriteOptions
from resources.storage.query import Query, field_value

_MIRROR = "kubernetes.io/config.mirror"
_DRY_RUN = WriteOptions(dry_run=("All",))


class Verdict(StrEnum):
    REFUSED = "Refused"
    EVICTED = "Evicted"
    SKIPPED = "Skipped"


def preview_drain(context: Context, node_name: str, limit: int = DEFAULT_LIMIT) -> Object:
    client = Client.of(context)
    client.get(NODES, ObjectKey("", node_name))
    working_set, audience = WorkingSet(client), Audience(context, limit)
    budgets_in = cache(lambda namespace: working_set.select(Query(POD_DISRUPTION_BUDGETS.group_resource, namespace)))
    pods = working_set.select(Query(PODS.group_resource, terms=(field_value("spec.nodeName", node_name),)))
    counts: Counter[str] = Counter()
    listed: Counter[str] = Counter()
    entries, hidden = [], 0
    for pod in sorted(pods, key=lambda pod: f"{pod.namespace}/{pod.name}"):
        context.check_deadline()
        covering = [each for each in budgets_in(pod.namespace) if budgets.covers(each.object, pod.object)]
        if skipped := _why_skipped(pod.object):
            verdict, message, covering = Verdict.SKIPPED, skipped, []
        else:
            verdict, message = _evict(client, audience, pod, covering)
        counts[verdict] += 1
        if not audience.may_read(pod):
            hidden += 1
        elif listed[verdict] < limit:
            listed[verdict] += 1
            details = {"message": message, "budgets": audience.listing(covering), "flags": _flags(pod.object)}
            entries.append(pod.target.reference | {"verdict": verdict.value, **details})
    cordon = Access.to("patch", NODES, ObjectKey("", node_name))
    return {
        "node": node_name,
        "refusal": described(None if context.allows(cordon) else cordon.refusal(context.user)),
        **{verdict.lower(): counts[verdict] for verdict in Verdict},
        "hidden": hidden,
        "pods": entries,
    }


def _evict(client: Client, audience: Audience, pod: Copy, covering: list[Copy]) -> tuple[Verdict, str]:
    decision = budgets.decide(pod.object, [each.object for each in covering])
    if decision.allowed and (refusal := _refusal(client, pod)):
        return Verdict.REFUSED, refusal.message
    if decision.spends:
        budgets.spend(covering[0].object, pod.object)
    why = decision.why if all(map(audience.may_read, covering)) else "a budget that you may not read decides"
    return Verdict.EVICTED if decision.allowed else Verdict.REFUSED, why


def _refusal(client: Client, pod: Copy) -> StatusError | None:
    """By admission or protection. A caller who may not evict still learns what the budgets would say."""
    key = ObjectKey(pod.namespace, pod.name)
    if client.new_context().allows(Access.to("create", PODS, key, "eviction")):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": key._asdict()}
        try:
            client.create(PODS, eviction, subresource="eviction", options=_DRY_RUN)
        except StatusError as error:
            return error
    return None


def _is_finished(pod: Object) -> bool:
    return meta.dig(pod, "status", "phase") in FINISHED_PHASES


def _is_daemon(pod: Object) -> bool:
    return meta.dig(meta.controller_of(pod), "kind") == "DaemonSet" and not _is_finished(pod)


def _why_skipped(pod: Object) -> str:
    if _is_daemon(pod):
        return "a DaemonSet controls the pod"
    return "the pod mirrors a static pod" if _MIRROR in meta.annotations(pod) else ""


def _flags(pod: Object) -> list[str]:
    """Without these, `kubectl drain` stops at this pod before it evicts any."""
    if _is_daemon(pod):
        return ["--ignore-daemonsets"]
    if _why_skipped(pod) or _is_finished(pod):
        return []
    needed = {
        "--delete-emptydir-data": any("emptyDir" in volume for volume in pod["spec"].get("volumes", ())),
        "--force": meta.controller_of(pod) is None,
    }
    return [flag for flag, is_needed in needed.items() if is_needed]
