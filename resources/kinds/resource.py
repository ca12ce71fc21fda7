"""The `resource.k8s.io` group, for devices. Its kinds get their defaults and are stored, unvalidated."""

from dataclasses import replace

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.kinds.stored import StoredStrategy, status_alone
from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

_NAMESPACED = Options(namespaced=True, return_deleted_object=True, finalizers_need_domain=True)
_CLUSTER = replace(_NAMESPACED, namespaced=False, generation_fields=("spec",))


class ResourceClaimStrategy(Strategy):
    options = replace(_NAMESPACED, reset_fields=("status",))

    def default(self, obj: Object) -> None:
        _default_requests(obj["spec"])


class ResourceClaimTemplateStrategy(Strategy):
    options = _NAMESPACED

    def default(self, obj: Object) -> None:
        _default_requests(obj["spec"]["spec"])


class ResourceSliceStrategy(Strategy):
    options = _CLUSTER
    selectable_fields = {path: reads(path) for path in ("spec.nodeName", "spec.driver")}


def _default_requests(spec: Object) -> None:
    for request in dig(spec, "devices", "requests") or ():
        for choice in filter(None, (request.get("exactly"), *request.get("firstAvailable", ()))):
            if choice.setdefault("allocationMode", "ExactCount") == "ExactCount":
                choice.setdefault("count", 1)
            for toleration in choice.get("tolerations", ()):
                toleration.setdefault("operator", "Equal")


def _state(claim: Object) -> str:
    allocated = "allocation" in claim["status"]
    states = {
        "deleted": meta.is_terminating(claim),
        "allocated": allocated,
        "reserved": allocated and "reservedFor" in claim["status"],
    }
    return ",".join(name for name, holds in states.items() if holds) or "pending"


def _named(resource: str) -> GroupVersionResource:
    return GroupVersionResource("resource.k8s.io", "v1", resource)


STATE = Column("State", _state, "Whether devices are allocated to it, and in use.")
SLICE_COLUMNS = (
    NAME,
    Column("Node", value_at("spec.nodeName"), "The node that has the devices."),
    Column("Driver", value_at("spec.driver"), "The driver that offers them."),
    Column("Pool", value_at("spec.pool.name"), "The pool that they belong to."),
    AGE,
)

_CLAIM = ResourceClaimStrategy()
KINDS = [
    Kind(_named("deviceclasses"), StoredStrategy(_CLUSTER), (NAME, AGE)),
    Kind(_named("resourceclaims"), _CLAIM, (NAME, STATE, AGE), status_alone(_CLAIM)),
    Kind(_named("resourceclaimtemplates"), ResourceClaimTemplateStrategy(), (NAME, AGE)),
    Kind(_named("resourceslices"), ResourceSliceStrategy(), SLICE_COLUMNS),
]
