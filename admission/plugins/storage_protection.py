"""Gives new claims, volumes and attributes classes the finalizer that holds them while they are in use."""

from admission.plugin import MutatingPlugin
from resources.deletion.finalizers import ATTRIBUTES_CLASS_PROTECTION, CLAIM_PROTECTION, VOLUME_PROTECTION
from resources.machinery import meta
from resources.machinery.gates import Gate
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, VOLUME_ATTRIBUTES_CLASSES
from resources.registry.context import Attributes, Operation

FINALIZERS = {
    PERSISTENT_VOLUME_CLAIMS: CLAIM_PROTECTION.name,
    PERSISTENT_VOLUMES: VOLUME_PROTECTION.name,
    VOLUME_ATTRIBUTES_CLASSES: ATTRIBUTES_CLASS_PROTECTION.name,
}


class StorageObjectInUseProtection(MutatingPlugin):
    operations = frozenset({Operation.CREATE})
    resources = frozenset(FINALIZERS)

    def admit(self, attributes: Attributes) -> None:
        # Left to the controller, an object could be deleted before its first reconcile.
        if attributes.context.plane.gates.enabled(Gate.PVC_PROTECTION):
            meta.add_finalizer(attributes.object, FINALIZERS[attributes.resource])
