"""The rules of a cluster role that gathers those of others."""

from collections.abc import Iterable

from resources.kinds.rbac.rules import FIELDS, rules_of
from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.selectors import from_label_selector
from resources.storage.query import Term

AGGREGATES = Term("aggregates", "roles")  # indexes the cluster roles that have an aggregationRule


def selectors_of(role: Object) -> list[Object]:
    return dig(role, "aggregationRule", "clusterRoleSelectors") or []


def gathered_rules(role: Object, cluster_roles: Iterable[Object]) -> list[Object]:
    """Each rule once, in order of selector and then of its role's name."""
    others = {other["metadata"]["name"]: other for other in cluster_roles}
    others.pop(role["metadata"]["name"], None)
    rules: dict[object, Object] = {}
    for selector in map(from_label_selector, selectors_of(role)):
        for name in sorted(name for name, other in others.items() if selector.matches(meta.labels(other))):
            for rule in rules_of(others.pop(name)):
                rules.setdefault(tuple(tuple(rule.get(part) or ()) for part in FIELDS), rule)
    return list(rules.values())
