"""Keeps the status of each disruption budget: how many pods it expects, how many are healthy, how many may go."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from controlplane.workqueue import events
from controlplane.workqueue.controller import Controller
from controlplane.workqueue.events import EventType
from controlplane.workqueue.pacing import paced
from resources.client import Client
from resources.kinds.budgets import allow, covers, is_healthy, selector_of
from resources.machinery import meta
from resources.machinery.errors import BadRequest, InternalError, NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import (
    CUSTOM_RESOURCE_DEFINITIONS,
    DEPLOYMENTS,
    POD_DISRUPTION_BUDGETS,
    PODS,
    REPLICA_SETS,
    ObjectKey,
)
from resources.machinery.percent import scaled_value
from resources.registry.catalog import Catalog
from resources.storage.query import Query
from resources.storage.rows import Change, ChangeType

NAME = "disruption"
# How long a pod whose eviction was granted counts as disrupted, if it is not seen to be deleted.
DISRUPTION_TIMEOUT = timedelta(minutes=2)


class UnknownScale(Exception):
    """Nothing says how many pods there should be."""


class Workload(NamedTuple):
    """A controller of pods, as a reference names it."""

    api_version: str
    kind: str
    name: str
    uid: str

    @classmethod
    def controlling(cls, obj: Object) -> "Workload | None":
        reference = meta.controller_of(obj)
        return cls(*(reference[key] for key in ("apiVersion", "kind", "name", "uid"))) if reference else None


def needs_scale(budget: Object) -> bool:
    spec = budget.get("spec", {})
    return "maxUnavailable" in spec or isinstance(spec.get("minAvailable"), str)


def expected_and_desired(client: Client, budget: Object, pods: list[Object]) -> tuple[int, int]:
    """How many pods there should be, and how many of them must stay healthy."""
    spec = budget.get("spec", {})
    if not needs_scale(budget):
        return (len(pods), spec["minAvailable"]) if "minAvailable" in spec else (0, 0)
    namespace = meta.key_of(budget).namespace
    workloads = dict.fromkeys(filter(None, map(Workload.controlling, pods)))
    # By uid, since several ReplicaSets may stand for one Deployment.
    scales = {scale["metadata"]["uid"]: scale for scale in (_scale_for(client, namespace, each) for each in workloads)}
    expected = min(sum(dig(scale, "spec", "replicas") or 0 for scale in scales.values()), 2**31 - 1)
    if "maxUnavailable" in spec:
        return expected, max(expected - scaled_value(spec["maxUnavailable"], expected, round_up=True), 0)
    return expected, scaled_value(spec["minAvailable"], expected, round_up=True)


def _scale_for(client: Client, namespace: str, workload: Workload) -> Object:
    if (scale := _read_scale(client, namespace, workload)) is None:
        raise UnknownScale(f"the pods' controller, {workload.kind} {show(workload.name)}, is gone or has no scale")
    if (workload.api_version, workload.kind) == (REPLICA_SETS.api_version, "ReplicaSet"):
        replica_set = client.get_or_none(REPLICA_SETS, ObjectKey(namespace, workload.name))
        above = Workload.controlling(replica_set) if replica_set else None
        if above and (above.api_version, above.kind) == (DEPLOYMENTS.api_version, "Deployment"):
            return _read_scale(client, namespace, above) or scale
    return scale


def _read_scale(client: Client, namespace: str, workload: Workload) -> Object | None:
    if (resource := client.catalog.for_kind(workload.api_version, workload.kind)) is None:
        return None
    key = ObjectKey(namespace if resource.namespaced else "", workload.name)
    scale = client.get_or_none(resource.name, key, subresource="scale")
    return scale if scale and scale["metadata"]["uid"] == workload.uid else None


def still_disrupted(budget: Object, pods: list[Object]) -> dict[str, str]:
    """The entries of `disruptedPods` whose deletion is yet to be seen, and may still come."""
    listed, now = dig(budget, "status", "disruptedPods") or {}, meta.now()
    names = (pod["metadata"]["name"] for pod in pods if not meta.is_terminating(pod))
    return {name: listed[name] for name in names if listed.get(name) and _time_left(listed[name], now) > 0}


def _time_left(evicted: str, now: datetime) -> float:
    return (meta.parse_timestamp(evicted) - now + DISRUPTION_TIMEOUT).total_seconds()


def reconcile(client: Client, key: ObjectKey) -> float | None:
    # The budget is read before the pods: an eviction in between changes it, and so voids the write below.
    if (stored := client.get_or_none(POD_DISRUPTION_BUDGETS, key)) is None:
        return None
    budget = meta.clone(stored)
    notice: tuple[EventType, str, str] | None
    try:
        selector = selector_of(budget)
        pods = [] if selector is None else client.list(PODS, key.namespace, labels=selector)
        _count(budget, pods, *expected_and_desired(client, budget, pods))
        notice = _notice(budget, pods)
    except (UnknownScale, BadRequest, InternalError) as error:  # the last: a custom owner's scale cannot be read
        allow(budget, 0, failure=str(error))
        notice = EventType.WARNING, "CalculateExpectedPodCountFailed", str(error)
    if budget["status"] != stored["status"]:
        try:
            client.update(POD_DISRUPTION_BUDGETS, budget, subresource="status")
        except NotFound:  # deleted since it was read
            return None
        if notice:
            events.record(client, NAME, stored, *notice)
    waits = (
        _time_left(evicted, meta.now()) for evicted in budget["status"].get("disruptedPods", {}).values() if evicted
    )
    return min((wait for wait in waits if wait > 0), default=None)


def _count(budget: Object, pods: list[Object], expected: int, desired: int) -> None:
    disrupted, status = still_disrupted(budget, pods), budget["status"]
    healthy = sum(is_healthy(pod) and pod["metadata"]["name"] not in disrupted for pod in pods)
    status.update(currentHealthy=healthy, desiredHealthy=desired, expectedPods=expected)
    status["observedGeneration"] = budget["metadata"]["generation"]
    meta.put(status, "disruptedPods", disrupted or None)
    allow(budget, max(healthy - desired, 0) if expected else 0)


def _notice(budget: Object, pods: list[Object]) -> tuple[EventType, str, str] | None:
    if not pods:
        return EventType.NORMAL, "NoPods", "the selector matches no pod"
    if needs_scale(budget) and not all(map(meta.controller_of, pods)):
        why = "some pods have no controller and so are not expected; only a whole number in minAvailable counts them"
        return EventType.WARNING, "UnmanagedPods", why
    return None


def keys_for_budget(client: Client, change: Change) -> Iterator[ObjectKey]:
    if change.type is not ChangeType.DELETED:
        yield change.key


def keys_for_pod(client: Client, change: Change) -> Iterator[ObjectKey]:
    """The budgets that cover the pod, and those that did until now."""
    if not client.exists(Query(POD_DISRUPTION_BUDGETS.group_resource, change.key.namespace)):
        return
    new, old = change.object, change.old or change.object
    if change.type is not ChangeType.MODIFIED or _what_counts(new) != _what_counts(old):
        budgets = client.list(POD_DISRUPTION_BUDGETS, change.key.namespace)
        yield from (meta.key_of(budget) for budget in budgets if covers(budget, new) or covers(budget, old))


def _what_counts(pod: Object) -> object:
    return meta.labels(pod), is_healthy(pod), meta.is_terminating(pod), meta.controller_of(pod)


def keys_for_workload(client: Client, change: Change) -> Iterator[ObjectKey]:
    """Any kind with a scale may be what a budget's pods belong to."""
    if change.resource not in _scalable(client.catalog):
        return
    namespace = change.key.namespace
    if not client.exists(Query(POD_DISRUPTION_BUDGETS.group_resource, namespace or None)):
        return
    if change.type is ChangeType.MODIFIED and change.old:
        # A custom kind may keep its replicas anywhere in its spec, and in another place in each version.
        old, new = ((obj.get("spec"), meta.controller_of(obj)) for obj in (change.old, change.object))
        if old == new:
            return
    yield from _budgets_that_need_scale(client, namespace)


@lru_cache(maxsize=1)
def _scalable(catalog: Catalog) -> frozenset[str]:
    return frozenset(resource.storage_name for resource in catalog if "scale" in resource.subresources)


def keys_for_definition(client: Client, change: Change) -> Iterator[ObjectKey]:
    """A kind may have gained its scale, or lost it."""
    versions = (version for obj in (change.object, change.old) if obj for version in obj["spec"]["versions"])
    if any(meta.dig(version, "subresources", "scale") for version in versions):
        yield from _budgets_that_need_scale(client, "")


def _budgets_that_need_scale(client: Client, namespace: str) -> Iterator[ObjectKey]:
    return map(meta.key_of, filter(needs_scale, client.list(POD_DISRUPTION_BUDGETS, namespace)))


def sweep(client: Client) -> Iterator[ObjectKey]:
    return (key for _, key in client.keys(Query(POD_DISRUPTION_BUDGETS.group_resource)))


def controllers() -> list[Controller]:
    return [
        Controller(
            name=NAME,
            reconcile=paced(reconcile),
            watches={
                POD_DISRUPTION_BUDGETS: keys_for_budget,
                PODS: keys_for_pod,
                CUSTOM_RESOURCE_DEFINITIONS: keys_for_definition,
            },
            watches_all=keys_for_workload,
            sweep=sweep,
        )
    ]
