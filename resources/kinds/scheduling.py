"""PriorityClass."""

from resources.kinds.cells import value_at
from resources.kinds.core.rules import fields, one_of
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field
from resources.machinery.errors import Forbidden
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import PRIORITY_CLASSES
from resources.machinery.validation import METADATA, Errors, validate_immutable
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options

SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_HIGHEST_OF_USERS = 1_000_000_000
_policy = fields("preemptionPolicy", preemptionPolicy=one_of("PreemptLowerPriority", "Never"))


def is_system_class(obj: Object) -> bool:
    return SYSTEM_PRIORITIES.get(obj["metadata"].get("name")) == obj["value"] and not obj.get("globalDefault")


class PriorityClassStrategy(RatchetingStrategy):
    options = Options(namespaced=False, generation_fields=("value",), finalizers_need_domain=True)

    def default(self, obj: Object) -> None:
        obj.setdefault("preemptionPolicy", "PreemptLowerPriority")

    def validate(self, obj: Object) -> Errors:
        if obj["metadata"].get("name", "").startswith("system-"):
            if not is_system_class(obj):
                yield field.forbidden(METADATA.child("name"), "the prefix 'system-' is kept for the built-in classes")
        elif obj["value"] > _HIGHEST_OF_USERS:
            yield field.forbidden(Path("value"), f"may be at most {_HIGHEST_OF_USERS}")
        yield from _policy(obj, Path())

    def validate_change(self, obj: Object, old: Object) -> Errors:
        if obj["value"] != old["value"]:
            yield field.forbidden(Path("value"), "may not be changed in an update")
        yield from validate_immutable(obj["preemptionPolicy"], old["preemptionPolicy"], Path("preemptionPolicy"))

    def prepare_for_delete(self, obj: Object) -> None:
        if is_system_class(obj):
            raise Forbidden.of(PRIORITY_CLASSES, obj["metadata"]["name"], "a system priority class cannot be deleted")


COLUMNS = (
    NAME,
    Column("Value", value_at("value", 0), "The priority of its pods.", "integer"),
    Column("Global-Default", value_at("globalDefault", False), "Whether pods that name no class get it.", "boolean"),
    AGE,
    Column("PreemptionPolicy", value_at("preemptionPolicy"), "Whether its pods may displace lesser ones."),
)

KINDS = [Kind(PRIORITY_CLASSES, PriorityClassStrategy(), COLUMNS)]
