"""Gives a new pod the overhead, node selector and tolerations of its RuntimeClass."""

from admission.plugin import MutatingPlugin, ValidatingPlugin
from resources.kinds.core.resource_lists import amounts
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import PODS, GroupVersionResource, ObjectKey
from resources.registry.context import Attributes, Operation

RUNTIME_CLASSES = GroupVersionResource("node.k8s.io", "v1", "runtimeclasses")


class RuntimeClass(MutatingPlugin, ValidatingPlugin):
    operations = frozenset({Operation.CREATE})
    resources = frozenset({PODS})
    reads = frozenset({RUNTIME_CLASSES})

    def admit(self, attributes: Attributes) -> bool:
        spec, runtime_class = attributes.object["spec"], self._class_of(attributes)
        # A restored pod brings the overhead of its first life, and its class may have changed since.
        was_dropped = attributes.is_restore and spec.pop("overhead", None) is not None
        if overhead := _overhead_of(runtime_class):
            if spec.get("overhead"):
                _require_overhead(attributes, overhead)
            spec["overhead"] = overhead
        if (scheduling := runtime_class.get("scheduling")) is not None:
            _narrow_node_selector(attributes, scheduling.get("nodeSelector", {}))
            spec["tolerations"] = _widest([*spec.get("tolerations", ()), *scheduling.get("tolerations", ())])
        return was_dropped or bool(runtime_class)

    def validate(self, attributes: Attributes) -> None:
        _require_overhead(attributes, _overhead_of(self._class_of(attributes)))

    def _class_of(self, attributes: Attributes) -> Object:
        """Empty if the pod names none."""
        if (name := attributes.object["spec"].get("runtimeClassName")) is None:
            return {}
        if name and (found := self.client.during(attributes).get_or_none(RUNTIME_CLASSES, ObjectKey("", name))):
            return found
        raise Forbidden.of(PODS, attributes.name, f"RuntimeClass {show(name)} not found")


def _overhead_of(runtime_class: Object) -> Object:
    return dig(runtime_class, "overhead", "podFixed") or {}


def _require_overhead(attributes: Attributes, due: Object) -> None:
    if amounts(attributes.object["spec"].get("overhead")) != amounts(due):
        why = f"spec.overhead follows from the RuntimeClass, which gives {show(due) if due else 'none'}; leave it out"
        raise Forbidden.of(PODS, attributes.name, why)


def _narrow_node_selector(attributes: Attributes, required: dict[str, str]) -> None:
    selector = attributes.object["spec"].setdefault("nodeSelector", {})
    for key, value in required.items():
        if selector.setdefault(key, value) != value:
            why = f"spec.nodeSelector has {show(selector[key])} for {key}, but the RuntimeClass needs {show(value)}"
            raise Forbidden.of(PODS, attributes.name, why)


def _widest(tolerations: list[Object]) -> list[Object]:
    """In their order, without repeats and without those that another makes needless."""
    kept: list[Object] = []
    for toleration in tolerations:
        if not any(_covers(each, toleration) for each in kept):
            kept = [*(each for each in kept if not _covers(toleration, each)), toleration]
    return kept


def _covers(wide: Object, narrow: Object) -> bool:
    if wide == narrow:
        return True
    if wide.get("operator") == "Exists":
        covers_taint = wide.get("key") in (None, narrow.get("key"))
    else:
        covers_taint = narrow.get("operator") == "Equal" and all(wide.get(x) == narrow.get(x) for x in ("key", "value"))
    forever = float("inf")
    lasts: bool = wide.get("tolerationSeconds", forever) >= narrow.get("tolerationSeconds", forever)
    return covers_taint and lasts and wide.get("effect") in (None, narrow.get("effect"))
