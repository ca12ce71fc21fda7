"""Lets a claim ask for more storage only if its class allows expansion."""

from admission.plugin import ValidatingPlugin
from resources.kinds.core.claims import storage_class_of
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, STORAGE_CLASSES, ObjectKey
from resources.machinery.quantity import Quantity
from resources.registry.context import Attributes, Operation


class PersistentVolumeClaimResize(ValidatingPlugin):
    operations = frozenset({Operation.UPDATE})
    resources = frozenset({PERSISTENT_VOLUME_CLAIMS})
    reads = frozenset({STORAGE_CLASSES})

    def validate(self, attributes: Attributes) -> None:
        """Validation has already refused a change to the size of a claim that is not bound."""
        claim, old = attributes.object, attributes.old_object
        if _size(claim) <= _size(old):
            return
        if not (name := storage_class_of(old)):
            raise Forbidden.of(
                attributes.resource, attributes.name, "a claim without a storage class cannot be resized"
            )
        row = attributes.transaction.get(STORAGE_CLASSES.group_resource, ObjectKey("", name))
        if not (row and row.parse().get("allowVolumeExpansion")):
            why = f"it can be resized only if the storage class {show(name)} sets allowVolumeExpansion"
            raise Forbidden.of(attributes.resource, attributes.name, why)


def _size(claim: Object) -> Quantity:
    return Quantity.parse(meta.dig(claim, "spec", "resources", "requests", "storage") or 0)
