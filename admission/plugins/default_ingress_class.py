"""Gives the default ingress class to a new ingress that says nothing about its class."""

from admission.default_classes import newest_name
from admission.plugin import MutatingPlugin
from resources.machinery import meta
from resources.machinery.names import INGRESS_CLASSES, INGRESSES
from resources.registry.context import Attributes, Operation

CLASS_ANNOTATION = "kubernetes.io/ingress.class"
IS_DEFAULT = "ingressclass.kubernetes.io/is-default-class"


class DefaultIngressClass(MutatingPlugin):
    operations = frozenset({Operation.CREATE})
    resources = frozenset({INGRESSES})
    reads = frozenset({INGRESS_CLASSES})

    def admit(self, attributes: Attributes) -> None:
        ingress = attributes.object
        if meta.dig(ingress, "spec", "ingressClassName") is not None or CLASS_ANNOTATION in meta.annotations(ingress):
            return
        classes = self.client.during(attributes).list(INGRESS_CLASSES)
        if name := newest_name(each for each in classes if meta.annotations(each).get(IS_DEFAULT) == "true"):
            ingress.setdefault("spec", {})["ingressClassName"] = name
