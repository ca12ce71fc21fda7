"""Gives containers the defaults of their namespace's LimitRanges, and holds pods and claims to their bounds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from admission.plugin import MutatingPlugin, ValidatingPlugin
from resources.client import Client
from resources.kinds.core import resource_lists
from resources.kinds.core.limit_ranges import CLAIM, CONTAINER, POD, RATIO
from resources.kinds.core.pods.compute import CPU_AND_MEMORY, Amounts, amounts, total_of
from resources.kinds.core.pods.spec import LASTING_GROUPS, containers
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import LIMIT_RANGES, PERSISTENT_VOLUME_CLAIMS, PODS, GroupVersionResource
from resources.registry.context import Attributes, Operation
from resources.storage.object_cache import ObjectCache
from resources.storage.rows import Row

ANNOTATION = "kubernetes.io/limit-ranger"
MOST_FAULTS = 20
_ROUTES = {
    (Operation.CREATE, PODS, ""),
    (Operation.UPDATE, PODS, "resize"),  # no other update can change a container's resources
    (Operation.CREATE, PERSISTENT_VOLUME_CLAIMS, ""),
    (Operation.UPDATE, PERSISTENT_VOLUME_CLAIMS, ""),
}


class LimitRanger(MutatingPlugin, ValidatingPlugin):
    reads = frozenset({LIMIT_RANGES})

    def __init__(self, client: Client, configuration: Mapping[str, Any]) -> None:
        super().__init__(client, configuration)
        self._ranges = ObjectCache(
            client.store, LIMIT_RANGES.group_resource, Row.parse, index=lambda each: [meta.key_of(each).namespace]
        )

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return (operation, resource, subresource) in _ROUTES

    def admit(self, attributes: Attributes) -> bool:
        ranges = _ranges_for(self._ranges, attributes) if attributes.resource == PODS else ()
        for limit_range in ranges:
            _give_defaults(attributes.object, limit_range)
        return bool(ranges)

    def validate(self, attributes: Attributes) -> None:
        for limit_range in _ranges_for(self._ranges, attributes):
            find = _pod_faults if attributes.resource == PODS else _claim_faults
            faults = (fault for item in _items(limit_range) for fault in find(attributes.object["spec"], item))
            if listed := "; ".join(islice(faults, MOST_FAULTS)):
                why = f"LimitRange {show(limit_range['metadata']['name'])}: {listed}"
                raise Forbidden.of(attributes.resource, attributes.name, why)


def _ranges_for(ranges: ObjectCache[Object], attributes: Attributes) -> Sequence[Object]:
    """None apply to an object that is being deleted, or its finalizers could never go."""
    if attributes.old_object and meta.is_terminating(attributes.old_object):
        return ()
    return list(ranges.having(attributes.namespace))


def _items(limit_range: Object) -> list[Object]:
    return limit_range["spec"].get("limits") or []


def _give_defaults(pod: Object, limit_range: Object) -> None:
    item = next((item for item in _items(limit_range) if item["type"] == CONTAINER), {})
    notes = []
    for group, noun in (("containers", "container"), ("initContainers", "init container")):
        for container in pod["spec"].get(group) or ():
            resources = container.setdefault("resources", {})
            for bound, source, word in (("requests", "defaultRequest", "request"), ("limits", "default", "limit")):
                if missing := item.get(source, {}).keys() - resources.get(bound, {}).keys():
                    resources[bound] = item[source] | resources.get(bound, {})
                    notes.append(f"{', '.join(sorted(missing))} {word} for {noun} {container['name']}")
    if notes:
        note = f"LimitRanger plugin set: {'; '.join(notes)}"
        pod["metadata"]["annotations"] = meta.annotations(pod) | {ANNOTATION: note}


def _pod_faults(spec: Object, item: Object) -> Iterator[str]:
    if item["type"] == CONTAINER:
        for container in containers(spec, LASTING_GROUPS):
            for fault in _faults(item, amounts(container, "requests"), amounts(container, "limits")):
                yield f"container {show(container['name'])} {fault}"
    elif item["type"] == POD:
        for fault in _faults(item, _pod_amounts(spec, "requests"), _pod_amounts(spec, "limits")):
            yield f"the pod {fault}"


def _pod_amounts(spec: Object, bound: str) -> Amounts:
    own = {name: amount for name, amount in amounts(spec, bound).items() if name in CPU_AND_MEMORY}
    return total_of(spec, bound) | own


def _claim_faults(spec: Object, item: Object) -> Iterator[str]:
    """A claim's limits are not its user's to choose, so both bounds apply to its requests."""
    if item["type"] == CLAIM:
        requests = {"request": amounts(spec, "requests")}
        for fault in (*_beyond(item, "min", requests), *_beyond(item, "max", requests)):
            yield f"the claim {fault}"


def _faults(item: Object, requests: Amounts, limits: Amounts) -> Iterator[str]:
    yield from _beyond(item, "min", {"request": requests, "limit": limits})
    yield from _beyond(item, "max", {"limit": limits, "request": requests})
    for name, ratio in resource_lists.amounts(item.get(RATIO)).items():
        request, limit = requests.get(name), limits.get(name)
        if not (request and limit and request.value and limit.value):
            yield f"needs a {name} request and limit above 0, since their ratio may be at most {ratio}"
        elif limit.value > ratio.value * request.value:
            yield f"has a {name} limit of {limit}, more than {ratio} times its request of {request}"


def _beyond(item: Object, side: str, asked: Mapping[str, Amounts]) -> Iterator[str]:
    """What lies past the item's `min` or `max`. The first entry of `asked` must name every bounded resource."""
    needed = next(iter(asked))
    for name, bound in resource_lists.amounts(item.get(side)).items():
        rule = f"the {side}imum {name} usage per {item['type']} is {bound}"
        if name not in asked[needed]:
            yield f"has no {name} {needed}, but {rule}"
        for word, listed in asked.items():
            if name in listed and (listed[name] < bound if side == "min" else listed[name] > bound):
                yield f"has a {name} {word} of {listed[name]}, but {rule}"
