"""Refuses a write that would exceed a quota, and charges one that does not.

The charge is a write to the quota in the request's own transaction. It commits with the object or not at all. If
the usage has changed since it was read, the commit adds the charge to the present usage, so a long transaction does not
lose to every short one. If the charge no longer fits, the request runs again and is refused.
"""

from collections.abc import Iterable, Mapping

from admission.plugin import ValidatingPlugin
from resources.kinds.core import resource_lists
from resources.kinds.core.pods import compute
from resources.kinds.core.pods.spec import LASTING_GROUPS, containers
from resources.kinds.core.quotas import scopes
from resources.kinds.core.quotas.usage import ZERO, is_countable, is_limited_by, is_measured, usage
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.meta import Object
from resources.machinery.names import PODS, RESOURCE_QUOTAS, GroupVersionResource
from resources.machinery.quantity import Quantity
from resources.registry import codec
from resources.registry.call import Call, Stored
from resources.registry.context import Attributes, Operation
from resources.registry.merging import with_current_status
from resources.registry.resource import Resource
from resources.storage.query import Query, any_of

STORED_QUOTAS = RESOURCE_QUOTAS.group_resource


class ResourceQuota(ValidatingPlugin):
    """It comes last, so that nothing is charged for a write that another plugin refuses."""

    reads = frozenset({RESOURCE_QUOTAS})

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        if operation is Operation.UPDATE:
            served = self.client.catalog.for_storage(resource.group_resource)
            return served is not None and is_measured(served) and subresource in ("", "resize")
        return operation is Operation.CREATE and not subresource

    def validate(self, attributes: Attributes) -> None:
        if not attributes.namespace or _leaves_pod_usage(attributes):
            return
        context, transaction = attributes.context, attributes.transaction
        rows = transaction.select(Query(STORED_QUOTAS, attributes.namespace))
        if not rows or not is_countable(resource := context.catalog[attributes.resource]):
            return
        quotas = context.catalog[RESOURCE_QUOTAS]
        stored = [Stored(row, codec.decode(quotas, row)) for row in sorted(rows)]
        charges = [(each, used) for each in stored if (used := _charge(attributes, resource, each.object))]
        if charges and attributes.operation is Operation.CREATE:
            taken = any_of(Query(resource.storage_name, attributes.namespace, attributes.name))
            if transaction.holds(taken):
                return  # The create is about to fail, and its transaction may go on without it.
        for quota, used in charges:
            charged = meta.clone(quota.object)
            charged["status"]["used"].update((name, str(amount)) for name, amount in used.items())
            transaction.merge_on_conflict(quota.row, _recharged)
            Call(context, transaction, quotas, quota.row.key).save(charged, quota)


def _recharged(base: Object, ours: Object, current: Object) -> Object | None:
    before, after, used = (resource_lists.amounts(each["status"].get("used")) for each in (base, ours, current))
    if not base["status"].get("hard") == ours["status"].get("hard") == current["status"].get("hard"):
        return None
    if not before.keys() == after.keys() == used.keys():
        return None
    hard = resource_lists.amounts(current["status"].get("hard"))
    totals = {name: used[name] + (after[name] - before[name]) for name in used if after[name] != before[name]}
    if any(name not in hard or total > hard[name] for name, total in totals.items()):
        return None
    if merged := with_current_status(base, ours, current):
        merged["status"]["used"].update((name, str(total)) for name, total in totals.items())
    return merged


def _leaves_pod_usage(attributes: Attributes) -> bool:
    """Short of a resize, all that an update can do is to move a pod to another scope."""
    if not attributes.old_object or attributes.resource != PODS or attributes.subresource:
        return False
    return scopes.has_deadline(attributes.object) == scopes.has_deadline(attributes.old_object)


def _charge(attributes: Attributes, resource: Resource, quota: Object) -> compute.Amounts:
    """The new totals of whatever this write uses more of. What it frees is left to the controller."""
    spec, status, quota_name = quota["spec"], quota["status"], quota["metadata"]["name"]
    names, now = sorted(name for name in status.get("hard", ()) if is_limited_by(resource, name)), meta.now()
    if not names or not (after := usage(spec, resource, attributes.object, now)):
        return {}

    def refusal(why: str) -> Forbidden:
        return Forbidden.of(attributes.resource, attributes.name, why)

    if attributes.resource == PODS and (unstated := _unstated(attributes.object["spec"], names)):
        raise refusal(f"failed quota: {quota_name}: must specify {unstated}")
    hard, used = resource_lists.amounts(status["hard"]), resource_lists.amounts(status.get("used"))
    if unknown := [name for name in names if name not in used]:
        raise refusal(f"quota {quota_name} has not yet counted {', '.join(unknown)}; try again")
    before = usage(spec, resource, attributes.old_object, now) if attributes.old_object else {}
    more = {name: amount for name in names if (amount := after.get(name, ZERO) - before.get(name, ZERO)) > ZERO}
    totals = {name: used[name] + amount for name, amount in more.items()}
    if over := [name for name, total in totals.items() if total > hard[name]]:
        figures = f"requested: {_listed(more, over)}, used: {_listed(used, over)}, limited: {_listed(hard, over)}"
        raise refusal(f"exceeded quota: {quota_name}, {figures}")
    return totals


def _unstated(spec: Object, names: Iterable[str]) -> str:
    """Under a quota on cpu or memory, a container that states none could use any amount."""
    if compute.has_pod_level_resources(spec):
        return ""
    faults = []
    for name in filter(scopes.CPU_AND_MEMORY_NAMES.__contains__, names):
        bound, _, resource = name.rpartition(".")
        keys = ("resources", bound or "requests", resource)
        if silent := [each["name"] for each in containers(spec, LASTING_GROUPS) if meta.dig(each, *keys) is None]:
            faults.append(f"{name} for: {','.join(sorted(silent))}")
    return "; ".join(faults)


def _listed(amounts: Mapping[str, Quantity], names: Iterable[str]) -> str:
    return ",".join(f"{name}={amounts[name]}" for name in names)
