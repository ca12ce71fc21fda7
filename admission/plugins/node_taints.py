"""The taints that stand for a node's health: a new node gets one, and a pod tolerates them for a while."""

from admission.plugin import MutatingPlugin
from resources.machinery.meta import Object
from resources.machinery.names import NODES, PODS
from resources.registry.context import Attributes, Operation

NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"
_TAINT_OF_SETTING = {"notReadySeconds": NOT_READY, "unreachableSeconds": UNREACHABLE}


class TaintNodesByCondition(MutatingPlugin):
    """Keeps pods off a new node until a controller has seen it ready and removed the taint."""

    operations = frozenset({Operation.CREATE})
    resources = frozenset({NODES})

    def admit(self, attributes: Attributes) -> bool:
        taints = attributes.object.setdefault("spec", {}).setdefault("taints", [])
        if any((each.get("key"), each.get("effect")) == (NOT_READY, "NoSchedule") for each in taints):
            return False
        taints.append({"key": NOT_READY, "effect": "NoSchedule"})
        return True


class DefaultTolerationSeconds(MutatingPlugin):
    """Lets a pod stay for a time on a node that has failed, unless the pod has its own rule for that."""

    operations = frozenset({Operation.CREATE, Operation.UPDATE})
    resources = frozenset({PODS})
    defaults = dict.fromkeys(_TAINT_OF_SETTING, 300)

    def admit(self, attributes: Attributes) -> bool:
        tolerations = attributes.object["spec"].setdefault("tolerations", [])
        missing = [
            {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": self.configuration[setting]}
            for setting, key in _TAINT_OF_SETTING.items()
            if not any(_governs_eviction(each, key) for each in tolerations)
        ]
        tolerations += missing
        return bool(missing)


def _governs_eviction(toleration: Object, key: str) -> bool:
    """Without a key it stands for every key, and likewise without an effect."""
    return (toleration.get("key") or key) == key and (toleration.get("effect") or "NoExecute") == "NoExecute"
