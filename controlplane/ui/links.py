"""The addresses of pages, kinds and objects, and the way back from an address."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote, urlencode

from controlplane.lifecycle.targets import Target
from resources.machinery import syntax
from resources.machinery.errors import NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey, split_api_version
from resources.machinery.versions import priority
from resources.registry.catalog import Catalog
from resources.registry.resource import Resource

# Route prefixes. `resource` is a group resource, such as `deployments.apps`.
KIND = "kinds/<resource>/"
OBJECT = "objects/<resource>/<namespace>/<name>/"
_CLUSTER = "-"  # in place of a namespace
# With no step that starts with a dot, which a browser would resolve to somewhere else.
_PAGE = re.compile(r"(/(?!\.|%2[eE])[\w.~%:@+=,-]*)+(\?[!-~]*)?", re.ASCII)
_CHOICE = "(?:namespaces/([^/]+)/)?"  # which may stand before any route
_NAMESPACED_OBJECT = f"objects/[^/]+/(?!{_CLUSTER}/)([^/]+)/"
_NAMED = re.compile(f"/ui/{_CHOICE}(?:{_NAMESPACED_OBJECT})?")
_place: ContextVar[tuple[str, str]] = ContextVar("place")


@contextmanager
def under(prefix: str, namespace: str) -> Iterator[None]:
    """The addresses made in the block start with this prefix, and keep this namespace, or "" for all."""
    previous = _place.set((prefix, namespace))
    try:
        yield
    finally:
        _place.reset(previous)


def root(page: str = "") -> str:
    """An address that is the same whichever namespace is chosen."""
    return f"{_place.get()[0]}/ui/{page}"


def to_page(page: str = "") -> str:
    return _in(_place.get()[1], page)


def moved(address: str, namespace: str) -> str:
    """The same page in another namespace, or in all."""
    return _in(namespace, re.sub(f"^{_CHOICE}", "", address.removeprefix(root())))


def namespace_in(path: str, asked: str | None) -> str:
    """That of an object's page is the object's. Otherwise `?namespace=`, if it was `asked`, overrides the path."""
    found = _NAMED.match(path)
    chosen, own = found.groups("") if found else ("", "")
    name = own or (chosen if asked is None else asked)
    return "" if syntax.dns_label(name) else name


def _in(namespace: str, page: str) -> str:
    names_its_own = bool(re.match(_NAMESPACED_OBJECT, page))
    return root(f"namespaces/{namespace}/{page}" if namespace and not names_its_own else page)


def page_or_home(address: str) -> str:
    """An address that a request gave, if it leads to one of our pages."""
    return address if address.startswith(root()) and _PAGE.fullmatch(address, len(root()) - 1) else root()


def to_kind(resource: GroupVersionResource, page: str = "", namespace: str = "", **query: str) -> str:
    """In the present namespace, unless another is given."""
    given = urlencode({name: value for name, value in query.items() if value})
    page = f"kinds/{quote(resource.group_resource, safe='')}/{page}{'?' if given else ''}{given}"
    return _in(namespace, page) if namespace else to_page(page)


def to_object(resource: GroupVersionResource, key: ObjectKey, page: str = "") -> str:
    steps = (quote(step, safe="") for step in (resource.group_resource, key.namespace or _CLUSTER, key.name))
    return to_page(f"objects/{'/'.join(steps)}/{page}")


def to_reference(reference: Object, page: str = "") -> str:
    """For a `Target.reference`."""
    resource = GroupVersionResource(*split_api_version(reference["apiVersion"]), reference["resource"])
    return to_object(resource, ObjectKey(reference["namespace"], reference["name"]), page)


def kinds(catalog: Catalog) -> dict[str, Resource]:
    """By group resource, each in its preferred version, if it stores anything."""
    ranked = sorted(catalog, key=lambda resource: priority(resource.name.version), reverse=True)
    return {resource.name.group_resource: resource for resource in ranked if not resource.action}


def resource_at(catalog: Catalog, resource: str) -> Resource:
    if found := kinds(catalog).get(resource):
        return found
    raise NotFound(f"The server has no kind named {show(resource)}.")


def target_at(catalog: Catalog, resource: str, namespace: str, name: str) -> Target:
    served = resource_at(catalog, resource)
    if served.namespaced == (namespace == _CLUSTER) or syntax.path_segment(name) or syntax.path_segment(namespace):
        raise NotFound("There is no object at this address.")
    return Target(served, ObjectKey(namespace if served.namespaced else "", name))
