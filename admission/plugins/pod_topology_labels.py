"""Copies a node's zone and region to the labels of a pod that is bound to it or created on it."""

from admission.plugin import MutatingPlugin
from resources.machinery import meta
from resources.machinery.names import NODES, PODS, GroupVersionResource, ObjectKey
from resources.registry.context import Attributes, Operation

LABELS = ("topology.kubernetes.io/zone", "topology.kubernetes.io/region")
_ROUTES = {(PODS, ""), (PODS, "binding"), (PODS._replace(resource="bindings"), "")}


class PodTopologyLabels(MutatingPlugin):
    reads = frozenset({NODES})

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return operation is Operation.CREATE and (resource, subresource) in _ROUTES

    def admit(self, attributes: Attributes) -> bool:
        obj = attributes.object
        if attributes.kind.kind == "Binding":
            attributes.context.binds_with_labels = True
            # As in Kubernetes, the older resource `bindings` passes on only the labels that the Binding brings.
            target = obj.get("target", {}) if attributes.subresource else {}
            name = target.get("name") if target.get("kind") == "Node" else None
        else:
            name = obj["spec"].get("nodeName")
        if not (name and (node := self.client.during(attributes).get_or_none(NODES, ObjectKey("", name)))):
            return False
        obj["metadata"]["labels"] = meta.labels(obj) | {k: v for k, v in meta.labels(node).items() if k in LABELS}
        return True
