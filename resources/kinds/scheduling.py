"""PriorityClass. It gets its defaults and is stored, unvalidated."""

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.machinery.meta import Object
from resources.machinery.names import PRIORITY_CLASSES
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy


class PriorityClassStrategy(Strategy):
    options = Options(namespaced=False, generation_fields=("value",), finalizers_need_domain=True)

    def default(self, obj: Object) -> None:
        obj.setdefault("preemptionPolicy", "PreemptLowerPriority")


COLUMNS = (
    NAME,
    Column("Value", value_at("value", 0), "The priority of its pods.", "integer"),
    Column("Global-Default", value_at("globalDefault", False), "Whether pods that name no class get it.", "boolean"),
    AGE,
    Column("PreemptionPolicy", value_at("preemptionPolicy"), "Whether its pods may displace lesser ones."),
)

KINDS = [Kind(PRIORITY_CLASSES, PriorityClassStrategy(), COLUMNS)]
