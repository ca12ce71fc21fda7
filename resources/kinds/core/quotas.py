"""ResourceQuota and LimitRange. They are stored as they are sent, and not enforced."""

from resources.kinds.kind import Kind
from resources.kinds.stored import StoredStrategy
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options


def _usage(quota: Object, *, limits: bool) -> str:
    hard, used = quota["status"].get("hard", {}), quota["status"].get("used", {})
    names = sorted(name for name in hard if name.startswith("limits.") == limits)
    return ", ".join(f"{name}: {used.get(name, '0')}/{hard[name]}" for name in names)


QUOTA_COLUMNS = (
    NAME,
    Column("Request", lambda obj: _usage(obj, limits=False), "What is requested or counted, against what is allowed."),
    Column("Limit", lambda obj: _usage(obj, limits=True), "The sum of the limits, against what is allowed."),
    AGE,
)

_QUOTA = Options(namespaced=True, reset_fields=("status",), return_deleted_object=True, finalizers_need_domain=True)
_LIMIT_RANGE = Options(namespaced=True, allow_create_on_update=True, finalizers_need_domain=True)
KINDS = [
    Kind(GroupVersionResource("", "v1", "resourcequotas"), StoredStrategy(_QUOTA), QUOTA_COLUMNS),
    Kind(GroupVersionResource("", "v1", "limitranges"), StoredStrategy(_LIMIT_RANGE)),
]
