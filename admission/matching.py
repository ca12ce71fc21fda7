"""Whether a webhook or a policy is meant for a write."""

from collections.abc import Sequence

from resources.machinery import meta
from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.machinery.names import MUTATING_WEBHOOK_CONFIGURATIONS, NAMESPACES, GroupVersionResource, ObjectKey
from resources.machinery.selectors import Selector
from resources.registry.context import Attributes, Operation


def is_exempt(attributes: Attributes) -> bool:
    """Webhooks and policies never see their own kinds, so that a broken one can always be removed."""
    return attributes.resource.group == MUTATING_WEBHOOK_CONFIGURATIONS.group


def matches_rules(rules: Sequence[Object], match_policy: str, attributes: Attributes) -> GroupVersionResource | None:
    """The resource by which a rule matches: the request's own, or else an equivalent one. See `versions.convert`."""
    fitting = [rule for rule in rules if _fits(rule, attributes)]
    own, subresource = attributes.resource, attributes.subresource
    if any(_names(rule, own, subresource) for rule in fitting):
        return own
    if match_policy == "Equivalent":
        for rule in fitting:
            for other in attributes.context.catalog.equivalents(own):
                if (not subresource or subresource in other.subresources) and _names(rule, other.name, subresource):
                    return other.name
    return None


def may_match(rule: Object, operation: Operation, plural: str) -> bool:
    """A first sieve, whose answer can be remembered. Equivalent resources have the same plural."""
    named = [entry.partition("/")[0] for entry in rule["resources"]]
    return _lists(rule["operations"], operation) and _lists(named, plural)


def _fits(rule: Object, attributes: Attributes) -> bool:
    """The parts of a rule that do not depend on the version."""
    names = rule.get("resourceNames")
    return (
        _lists(rule["operations"], attributes.operation)
        and rule.get("scope", "*") in ("*", "Namespaced" if attributes.namespace else "Cluster")
        and (not names or attributes.name in names)
    )


def _names(rule: Object, resource: GroupVersionResource, subresource: str) -> bool:
    if not (_lists(rule["apiGroups"], resource.group) and _lists(rule["apiVersions"], resource.version)):
        return False
    entries = (entry.partition("/") for entry in rule["resources"])
    return any(main in ("*", resource.resource) and sub in ("*", subresource) for main, _, sub in entries)


def _lists(values: Sequence[str], value: str) -> bool:
    return value in values or "*" in values


def matches_namespace(selector: Selector, attributes: Attributes) -> bool:
    """A namespace is judged by its own labels, and any other cluster-scoped object matches. Raises NotFound."""
    is_namespace = attributes.resource == NAMESPACES
    if not selector or not (is_namespace or attributes.namespace):
        return True
    if is_namespace and not attributes.subresource and attributes.operation is not Operation.DELETE:
        return selector.matches(meta.labels(attributes.object))
    name = attributes.name if is_namespace else attributes.namespace
    if (row := attributes.transaction.get(NAMESPACES.group_resource, ObjectKey("", name))) is None:
        raise NotFound.of(NAMESPACES, name)
    return selector.matches(meta.labels(row.parse()))


def matches_object(selector: Selector, attributes: Attributes) -> bool:
    """Either the new object or the old one may match."""
    objects = (attributes.object, attributes.old_object)
    return not selector or any(selector.matches(meta.labels(obj)) for obj in objects if obj)
