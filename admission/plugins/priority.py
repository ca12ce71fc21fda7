"""Gives a pod the priority of its class, which is all that a scheduler reads."""

from admission.plugin import MutatingPlugin
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import PODS, PRIORITY_CLASSES
from resources.registry.context import Attributes, Operation


class Priority(MutatingPlugin):
    operations = frozenset({Operation.CREATE, Operation.UPDATE})
    resources = frozenset({PODS})
    reads = frozenset({PRIORITY_CLASSES})

    def admit(self, attributes: Attributes) -> None:
        spec = attributes.object["spec"]
        if attributes.operation is Operation.CREATE:
            source = self._from_class(attributes, spec.get("priorityClassName", ""))
        else:  # They cannot change, and the file that a pod is replaced from does not hold them.
            source = attributes.old_object["spec"]
        for name in ("priorityClassName", "priority", "preemptionPolicy"):
            if source.get(name) not in (None, ""):
                spec.setdefault(name, source[name])

    def _from_class(self, attributes: Attributes, name: str) -> Object:
        classes = self.client.during(attributes).list(PRIORITY_CLASSES)
        fitting = [
            each for each in classes if (each["metadata"]["name"] == name if name else each.get("globalDefault"))
        ]
        if chosen := min(fitting, key=lambda each: each.get("value", 0), default=None):
            return chosen | {"priorityClassName": chosen["metadata"]["name"], "priority": chosen.get("value", 0)}
        if name:
            raise Forbidden.of(PODS, attributes.name, f"there is no PriorityClass named {show(name)}")
        return {"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}
