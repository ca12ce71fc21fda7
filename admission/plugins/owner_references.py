"""Keeps owner references from lending a user the rights of the garbage collector."""

from admission.plugin import ValidatingPlugin
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import PODS, GroupVersionResource
from resources.registry.access import Access
from resources.registry.context import Attributes, Operation

_FINALIZE_ANYTHING = Access("update", "*", "*", "*", "finalizers", name="*")


class OwnerReferencesPermissionEnforcement(ValidatingPlugin):
    operations = frozenset({Operation.CREATE, Operation.UPDATE})

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return operation in self.operations and (resource, subresource) != (PODS, "status")

    def validate(self, attributes: Attributes) -> None:
        references, earlier = _references(attributes.object), _references(attributes.old_object)
        if references == earlier:
            return
        if attributes.operation is Operation.UPDATE:
            _require_delete(attributes)
        blocked = {each.get("uid") for each in earlier if each.get("blockOwnerDeletion")}
        blocking = [each for each in references if each.get("blockOwnerDeletion") and each.get("uid") not in blocked]
        if blocking and not attributes.context.allows(_FINALIZE_ANYTHING):
            for reference in blocking:
                _require_finalize(attributes, reference)


def _references(obj: Object) -> list[Object]:
    return meta.dig(obj, "metadata", "ownerReferences") or []


def _require_delete(attributes: Attributes) -> None:
    """Whoever chooses an object's owners can have it collected."""
    access = Access("delete", *attributes.resource, attributes.subresource, attributes.namespace, attributes.name)
    if not attributes.context.allows(access):
        why = "cannot set an ownerRef on a resource you can't delete"
        raise Forbidden.of(attributes.resource, attributes.name, why)


def _require_finalize(attributes: Attributes, reference: Object) -> None:
    """A blocking reference holds its owner as a finalizer would."""
    api_version, kind, name = (reference.get(each, "") for each in ("apiVersion", "kind", "name"))
    if owner := attributes.context.catalog.for_owner(api_version, kind):
        namespace = attributes.namespace if owner.namespaced else ""
        if attributes.context.allows(Access("update", *owner.name, "finalizers", namespace, name)):
            return
        obstacle = f"that needs the verb update on {owner.name.resource}/finalizers"
    else:
        obstacle = f"no such kind is served in {show(api_version)}"
    why = f"cannot set blockOwnerDeletion for the {kind} {show(name)}: {obstacle}"
    raise Forbidden.of(attributes.resource, attributes.name, why)
