"""What a user may do, in plain words. The authorizer is asked about each kind, so no rule is interpreted here."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from controlplane.ui import links
from resources.machinery.names import ObjectKey
from resources.registry.access import Access, User
from resources.registry.context import Context
from resources.registry.resource import Resource

# Any one of its verbs earns a word.
_WORDS = {
    "view": ("get", "list", "watch"),  # A list and a watch show whole objects too.
    "create": ("create",),
    "change": ("update", "patch"),
    "delete": ("delete", "deletecollection"),
}
_SPECIAL = {
    "serviceaccounts": {"act as": ("impersonate",)},
    **{
        f"{roles}.rbac.authorization.k8s.io": {"grant without holding": ("bind",), "widen freely": ("escalate",)}
        for roles in ("roles", "clusterroles")
    },
}
_MOST_NAMES = 100


class Ability(NamedTuple):
    words: str  # such as "View and change"
    things: list[str]


def of(context: Context, user: User, namespace: str) -> list[Ability]:
    """In a namespace, or with "" in all of them and outside them. The widest come first."""
    if context.authorizer.allows(user, Access("*", "*", resource="*", namespace=namespace)):
        return [Ability("Do anything to", ["every kind"])]
    rules = context.authorizer.rules_for(user, namespace)
    names = sorted({name for rule in rules for name in rule.get("resourceNames") or ()})
    kinds = [each for each in links.kinds(context.catalog).values() if each.namespaced or not namespace]
    things = defaultdict(set)
    for resource in kinds:
        kind = resource.kind.kind
        if any(other.kind.kind == kind and other.stored.name != resource.stored.name for other in kinds):
            kind = f"{kind} ({resource.name.group or 'core'})"
        on_all = tuple(_words(context, user, resource, ObjectKey(namespace, "")))
        things[on_all].add(kind)
        for name in names[:_MOST_NAMES]:
            on_one = _words(context, user, resource, ObjectKey(namespace, name))
            # A request to create has no name, so a rule with names never allows one.
            things[tuple(word for word in on_one if word not in (*on_all, "create"))].add(f"only the {kind} {name}")
    ranked = sorted(filter(None, things), key=lambda words: (-len(words), words))
    found = [Ability(_sentence(words), sorted(things[words])) for words in ranked]
    if others := [kind for kind in ("users", "groups") if not namespace and _impersonates(context, user, kind)]:
        found.insert(0, Ability("Act as", [f"any of the {kind}" for kind in others]))
    if len(names) > _MOST_NAMES:
        found.append(Ability("Not shown", [f"rules for {len(names) - _MOST_NAMES} more objects by name"]))
    return found


def _words(context: Context, user: User, resource: Resource, key: ObjectKey) -> Iterator[str]:
    def may(verbs: tuple[str, ...], subresource: str = "") -> bool:
        asked = (Access(verb, *resource.name, subresource, *key) for verb in verbs)
        return any(context.authorizer.allows(user, access) for access in asked)

    for word, verbs in (_WORDS | _SPECIAL.get(resource.name.group_resource, {})).items():
        if may(verbs):
            yield word
    for name, part in resource.subresources.items():
        if may(tuple(verb for verb in part.verbs if verb != "get"), name):
            yield f"run “{name}” on" if "create" in part.verbs else f"set the {name} of"


def _impersonates(context: Context, user: User, resource: str) -> bool:
    return context.authorizer.allows(user, Access("impersonate", resource=resource))


def _sentence(words: tuple[str, ...]) -> str:
    text = " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
    return text[0].upper() + text[1:]
