"""Gives the default storage class to a new claim that says nothing about its class."""

from admission.plugin import MutatingPlugin
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, STORAGE_CLASSES
from resources.registry.context import Attributes, Operation

CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
DEFAULT_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)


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
        if defaults := [storage_class["metadata"] for storage_class in classes if _is_default(storage_class)]:
            # Of several, the newest wins, and then the first by name.
            defaults.sort(key=lambda metadata: metadata["name"])
            chosen = max(defaults, key=lambda metadata: metadata["creationTimestamp"])
            claim.setdefault("spec", {})["storageClassName"] = chosen["name"]


def _is_default(storage_class: Object) -> bool:
    return any(meta.annotations(storage_class).get(key) == "true" for key in DEFAULT_ANNOTATIONS)
