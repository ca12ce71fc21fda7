"""Gives the default storage class to a new claim that says nothing about its class."""

from admission.default_classes import newest_name
from admission.plugin import MutatingPlugin
from resources.kinds.core.claims import CLASS_ANNOTATION
from resources.kinds.storage import is_default_class
from resources.machinery import meta
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, STORAGE_CLASSES
from resources.registry.context import Attributes, Operation


class DefaultStorageClass(MutatingPlugin):
    operations = frozenset({Operation.CREATE})
    resources = frozenset({PERSISTENT_VOLUME_CLAIMS})
    reads = frozenset({STORAGE_CLASSES})

    def admit(self, attributes: Attributes) -> None:
        claim = attributes.object
        # An empty name is a choice too: it asks for no class.
        if meta.dig(claim, "spec", "storageClassName") is not None or CLASS_ANNOTATION in meta.annotations(claim):
            return
        classes = self.client.during(attributes).list(STORAGE_CLASSES)
        if name := newest_name(filter(is_default_class, classes)):
            claim.setdefault("spec", {})["storageClassName"] = name
