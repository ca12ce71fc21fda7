"""Finds the objects that a binding gives to its policy as `params`."""

from collections.abc import Sequence

from resources.client import Client
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.machinery.selectors import from_label_selector
from resources.registry.context import Attributes
from resources.registry.resource import Resource


class Misconfigured(Exception):
    """A policy or binding cannot be applied. The policy's failurePolicy decides, whatever the binding's actions."""


def parameter_resource(kind: Object | None, attributes: Attributes) -> Resource | None:
    if kind is None:
        return None
    resource = attributes.context.catalog.for_kind(kind["apiVersion"], kind["kind"])
    if resource is None or "list" not in resource.verbs:
        raise Misconfigured(f"its paramKind, {kind['kind']} in {kind['apiVersion']}, is not a kind that is stored here")
    return resource


def find_parameters(
    client: Client, resource: Resource | None, reference: Object | None, attributes: Attributes
) -> Sequence[Object | None]:
    """The policy is evaluated once for each."""
    if resource is None or reference is None:
        return [None]
    namespace = reference.get("namespace", "")
    if namespace and not resource.namespaced:
        raise Misconfigured(f"paramRef names a namespace, but a {resource.kind.kind} is cluster-scoped")
    if resource.namespaced and not (namespace := namespace or attributes.namespace):
        raise Misconfigured("paramRef needs a namespace, since the object being written is in none")
    client = client.during(attributes)
    if name := reference.get("name"):
        found = [one] if (one := client.get_or_none(resource.name, ObjectKey(namespace, name))) else []
    else:
        found = client.list(resource.name, namespace, labels=from_label_selector(reference["selector"]))
    if not found and reference.get("parameterNotFoundAction") == "Deny":
        wanted = f"is named {show(name)}" if name else "matches the selector"
        raise Misconfigured(f"no {resource.kind.kind} {wanted}, and parameterNotFoundAction is Deny")
    return found
