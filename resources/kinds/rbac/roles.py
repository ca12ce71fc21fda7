"""Roles and cluster roles."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from resources.kinds.rbac.aggregation import AGGREGATES, selectors_of
from resources.kinds.rbac.escalation import GrantingStrategy
from resources.kinds.rbac.rules import ALL, rules_of
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_label_selector
from resources.registry.access import Access
from resources.storage.query import Term

if TYPE_CHECKING:
    from resources.registry.call import Call

EVERYTHING: tuple[Object, ...] = (
    {"verbs": [ALL], "apiGroups": [ALL], "resources": [ALL]},
    {"verbs": [ALL], "nonResourceURLs": [ALL]},
)


class RoleStrategy(GrantingStrategy):
    def rules_to_hold(self, obj: Object, old: Object | None, call: "Call") -> Iterable[Object]:
        if call.context.allows(Access.to("escalate", call.resource.name, call.key)):
            return ()
        # A selector can gather any rule at all.
        return EVERYTHING if selectors_of(obj) or selectors_of(old or {}) else rules_of(obj)

    def validate(self, obj: Object) -> Errors:
        for position, rule in enumerate(rules_of(obj)):
            yield from self._validate_rule(rule, Path("rules").index(position))
        if "aggregationRule" in obj:
            yield from _validate_selectors(selectors_of(obj), Path("aggregationRule").child("clusterRoleSelectors"))

    def references(self, obj: Object) -> Iterable[Term]:
        return (AGGREGATES,) if "aggregationRule" in obj else ()

    def _validate_rule(self, rule: Object, path: Path) -> Errors:
        if not rule.get("verbs"):
            yield field.required(path.child("verbs"), "a rule needs at least one verb")
        if urls := rule.get("nonResourceURLs"):
            if self.options.namespaced:
                yield field.invalid(path.child("nonResourceURLs"), urls, "only a ClusterRole can grant URLs")
            if any(map(rule.get, ("apiGroups", "resources", "resourceNames"))):
                yield field.invalid(path.child("nonResourceURLs"), urls, "a rule is about resources or URLs, not both")
            return
        for name in ("apiGroups", "resources"):
            if not rule.get(name):
                yield field.required(path.child(name), "a rule about resources needs at least one")


def _validate_selectors(selectors: list[Object], path: Path) -> Errors:
    if not selectors:
        yield field.required(path, "an aggregationRule needs at least one selector")
    for position, selector in enumerate(selectors):
        if faults := list(validate_label_selector(selector, path.index(position))):
            yield from faults
            yield field.invalid(path.index(position), selector, "is not a usable label selector")
