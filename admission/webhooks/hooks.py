"""The webhooks that are configured, and whether each is for a write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

from admission import matching, versions
from admission.expressions import Evaluation
from admission.review import admission_request
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.selectors import Selector, from_label_selector
from resources.registry.context import Attributes, Operation
from resources.schema.cel.admission import Scope
from resources.schema.cel.engine import CelError
from resources.storage.object_cache import Derived, ObjectCache
from resources.storage.rows import Row
from resources.storage.store import Store

REMEMBERED_ROUTES = 1024


@dataclass(frozen=True, eq=False)
class Hook:
    configuration: str
    name: str
    spec: Object
    namespaces: Selector
    objects: Selector

    @property
    def fails_open(self) -> bool:
        return bool(self.spec["failurePolicy"] == "Ignore")


class Match(NamedTuple):
    hook: Hook
    shown: Attributes  # the write, in the version that the webhook asked for
    request: Object


class Hooks:
    """Those of one kind of configuration, in the order in which they are called."""

    def __init__(self, store: Store, resource: GroupVersionResource) -> None:
        self._cache = ObjectCache(store, resource.group_resource, _read_configuration)
        self._index = Derived(lambda every: lru_cache(REMEMBERED_ROUTES)(partial(_candidates, every)), self._cache)

    def candidates(self, attributes: Attributes) -> Sequence[tuple[int, Hook]]:
        """The few that may match, each with its position among all."""
        if not self._cache.current():
            return ()
        return self._index.current()(attributes.operation, attributes.resource.resource)


def _read_configuration(row: Row) -> list[Hook]:
    return [
        Hook(
            configuration=row.path,
            name=spec["name"],
            spec=spec,
            namespaces=from_label_selector(spec["namespaceSelector"]),
            objects=from_label_selector(spec["objectSelector"]),
        )
        for spec in row.parse().get("webhooks", ())
    ]


def _candidates(configurations: Mapping[str, list[Hook]], operation: Operation, plural: str) -> list[tuple[int, Hook]]:
    return [
        (position, hook)
        for position, hook in enumerate(chain.from_iterable(configurations.values()))
        if any(matching.may_match(rule, operation, plural) for rule in hook.spec.get("rules", ()))
    ]


def match(hook: Hook, attributes: Attributes) -> Match | None:
    if matching.is_exempt(attributes) or not matching.matches_object(hook.objects, attributes):
        return None
    version = matching.matches_rules(hook.spec["rules"], hook.spec["matchPolicy"], attributes)
    if version is None or not matching.matches_namespace(hook.namespaces, attributes):
        return None
    if hook.spec.get("matchConditions") and not _meets_conditions(hook, attributes, version):
        return None
    return Match(hook, versions.convert(attributes, version), admission_request(attributes, version))


def _meets_conditions(hook: Hook, attributes: Attributes, version: GroupVersionResource) -> bool:
    conditions = ((each["name"], Scope().compile(each["expression"], bool)) for each in hook.spec["matchConditions"])
    try:
        return Evaluation(attributes, version).matches(conditions)
    except CelError as error:
        if hook.fails_open:
            return False
        raise Forbidden.of(attributes.resource, attributes.name, f"for webhook {show(hook.name)}, {error}") from None
