"""What a policy rule allows."""

from typing import NamedTuple

from resources.machinery.meta import Object
from resources.registry.access import Access

ALL = "*"
FIELDS = ("verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs")


class Rule(NamedTuple):
    verbs: frozenset[str]
    groups: frozenset[str]
    resources: frozenset[str]
    names: frozenset[str]  # with none, every name
    urls: frozenset[str]
    url_prefixes: tuple[str, ...]  # of the URLs that end in a wildcard

    @classmethod
    def of(cls, rule: Object) -> "Rule":
        verbs, groups, resources, names, urls = (frozenset(rule.get(name) or ()) for name in FIELDS)
        prefixes = sorted(url.rstrip(ALL) for url in urls if url.endswith(ALL))
        return cls(verbs, groups, resources, names, urls, tuple(prefixes))

    def allows(self, access: Access) -> bool:
        if access.verb not in self.verbs and ALL not in self.verbs:
            return False
        if access.path:
            return access.path in self.urls or access.path.startswith(self.url_prefixes)
        return (
            (access.group in self.groups or ALL in self.groups)
            and not self.resources.isdisjoint(spellings(access.resource, access.subresource))
            and (not self.names or access.name in self.names)
        )


def spellings(resource: str, subresource: str) -> tuple[str, ...]:
    """The entries of `resources` that grant this one."""
    return (f"{resource}/{subresource}", f"{ALL}/{subresource}", ALL) if subresource else (resource, ALL)


def rules_of(role: Object) -> list[Object]:
    return role.get("rules") or []
