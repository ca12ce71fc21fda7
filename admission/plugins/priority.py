"""Gives a pod the priority of its class, which is all that a scheduler reads, and allows one default class."""

from admission.plugin import MutatingPlugin, ValidatingPlugin
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import PODS, PRIORITY_CLASSES, ObjectKey
from resources.registry.context import Attributes, Operation

_WITHOUT_CLASS = {"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}


class Priority(MutatingPlugin, ValidatingPlugin):
    operations = frozenset({Operation.CREATE, Operation.UPDATE})
    resources = frozenset({PODS, PRIORITY_CLASSES})
    reads = frozenset({PRIORITY_CLASSES})

    def admit(self, attributes: Attributes) -> bool:
        if attributes.resource != PODS:
            return False
        spec = attributes.object["spec"]
        if attributes.operation is Operation.UPDATE:
            # They cannot change, and the file that a pod is replaced from does not hold them.
            old = attributes.old_object["spec"]
            omitted = {name: old[name] for name in _WITHOUT_CLASS if name in old and spec.get(name) is None}
            spec |= omitted
            return bool(omitted)
        due = self._due(attributes, spec.get("priorityClassName", ""))
        for name in _WITHOUT_CLASS:
            # A restored pod brings the values of its first life, and its class may have been replaced since.
            if spec.get(name) not in (None, due[name]) and not attributes.is_restore:
                why = f"spec.{name} follows from the PriorityClass, which gives {show(due[name])}"
                raise Forbidden.of(PODS, attributes.name, f"{why}, not {show(spec[name])}; leave it out")
        spec |= due
        return True

    def validate(self, attributes: Attributes) -> None:
        """Several defaults may have been stored while this plugin was off. Each of those can still be updated."""
        if attributes.resource == PODS or attributes.old_object.get("globalDefault"):
            return
        if attributes.object.get("globalDefault") and (present := self._default_class(attributes)):
            why = f"the PriorityClass {show(present['metadata']['name'])} is already marked as default"
            raise Forbidden.of(PRIORITY_CLASSES, attributes.name, f"{why}; unset its globalDefault first")

    def _due(self, attributes: Attributes, class_name: str) -> Object:
        """The fields that a pod of this class must have."""
        if not class_name:
            chosen = self._default_class(attributes)
        elif not (chosen := self.client.during(attributes).get_or_none(PRIORITY_CLASSES, ObjectKey("", class_name))):
            raise Forbidden.of(PODS, attributes.name, f"no PriorityClass with name {class_name} was found")
        if chosen is None:
            return _WITHOUT_CLASS
        return {
            "priorityClassName": chosen["metadata"]["name"],
            "priority": chosen["value"],
            "preemptionPolicy": chosen["preemptionPolicy"],
        }

    def _default_class(self, attributes: Attributes) -> Object | None:
        classes = self.client.during(attributes).list(PRIORITY_CLASSES)
        defaults = (each for each in classes if each.get("globalDefault"))
        return min(defaults, key=lambda each: each["value"], default=None)
