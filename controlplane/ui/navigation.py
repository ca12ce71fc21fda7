"""The sidebar, which offers only what the person may use."""

from collections import Counter, defaultdict
from typing import NamedTuple

from controlplane.config.profiles import MINIMAL
from controlplane.context import plane_of
from controlplane.ui import links
from controlplane.ui.scope import Scope
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, POD_DISRUPTION_BUDGETS, ROLE_BINDINGS, ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.resource import Resource

EVERYTHING = Access("*", "*", resource="*")  # which only a cluster administrator may do
_SECTIONS = {
    "Workloads": "pods deployments.apps statefulsets.apps daemonsets.apps replicasets.apps jobs.batch cronjobs.batch",
    "Configuration": "configmaps secrets serviceaccounts services",
    "Storage": "persistentvolumeclaims persistentvolumes storageclasses.storage.k8s.io",
    "Cluster": "namespaces nodes events",
}
_SECTION_OF = {name: title for title, names in _SECTIONS.items() for name in names.split()}
_CUSTOM, _OTHER = "Catalogue", "Other kinds"


class Link(NamedTuple):
    text: str
    url: str
    hint: str = ""


class Section(NamedTuple):
    title: str
    links: list[Link]
    open: bool


def listable(scope: Scope) -> list[Resource]:
    """The kinds that the person may list somewhere in the scope."""
    return [
        resource
        for resource in links.kinds(scope.context.catalog).values()
        if resource.stored.name.group_resource == resource.name.group_resource and scope.where("list", resource)
    ]


def titles(context: Context) -> dict[str, str]:
    """By group resource, the name of each kind, with its group if another kind has the same name."""
    kinds = links.kinds(context.catalog)
    uses = Counter(name for name, _ in {(each.kind.kind, each.storage_name) for each in kinds.values()})
    return {
        name: f"{each.kind.kind} ({each.name.group})"
        if uses[each.kind.kind] > 1 and each.name.group
        else each.kind.kind
        for name, each in kinds.items()
    }


def pages(scope: Scope) -> list[Link]:
    context = scope.context
    offered: list[tuple[str, str, Access | None]] = [("Home", "", None), ("Overview", "overview", None)]
    if plane_of(context).profile.serves(POD_DISRUPTION_BUDGETS) and scope.where(
        "list", context.catalog[POD_DISRUPTION_BUDGETS]
    ):
        offered.append(("Budgets", "budgets", None))
    offered += [
        ("Recently deleted", "deleted", None),
        ("Definitions", "definitions", Access.to("list", CUSTOM_RESOURCE_DEFINITIONS, ObjectKey("", ""))),
    ]
    if scope.where("list", context.catalog[ROLE_BINDINGS]):
        offered.append(("Access", "access", None))
    if plane_of(context).config.standalone:
        offered.append(("Users and tokens", "people", EVERYTHING))
    return [Link(text, links.to_page(page)) for text, page, access in offered if not access or context.allows(access)]


def is_everyday(context: Context, resource: Resource) -> bool:
    """Whether it is one of Kubernetes' best-known kinds. Under the minimal profile those only serve the custom ones."""
    return resource.name.group_resource in _SECTION_OF and plane_of(context).profile != MINIMAL


def sections(scope: Scope, current: str) -> list[Section]:
    """Beside custom kinds, Kubernetes' are folded away. Under the minimal profile only administrators then get them."""
    context, grouped, names = scope.context, defaultdict(list), titles(scope.context)
    for resource in sorted(listable(scope), key=lambda resource: resource.kind.kind):
        title = _CUSTOM if resource.definition else _OTHER
        if is_everyday(context, resource):
            title = _SECTION_OF[resource.name.group_resource]
        grouped[title].append(
            Link(names[resource.name.group_resource], links.to_kind(resource.name), resource.name.group)
        )
    if grouped[_CUSTOM] and plane_of(context).profile == MINIMAL and not context.allows(EVERYTHING):
        grouped[_OTHER] = []
    unfolded = (_CUSTOM,) if grouped[_CUSTOM] else _SECTIONS if any(map(grouped.get, _SECTIONS)) else (_OTHER,)
    return [
        Section(title, found, title in unfolded or any(link.url == current for link in found))
        for title in (_CUSTOM, *_SECTIONS, _OTHER)
        if (found := grouped[title])
    ]
