"""The scale subresource: the replica counts of any object, shown as an autoscaling/v1 Scale."""

from collections.abc import Callable
from itertools import chain

from resources.machinery import syntax
from resources.machinery.errors import raise_if_invalid
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionKind
from resources.machinery.validation import validate_non_negative, validate_object_meta
from resources.registry.columns import AGE, NAME, Column

SCALE = GroupVersionKind("autoscaling", "v1", "Scale")
SCALE_COLUMNS = (
    NAME,
    Column("Desired", lambda scale: scale["spec"].get("replicas", 0), "How many replicas are wanted.", "integer"),
    Column("Available", lambda scale: scale["status"]["replicas"], "How many replicas there are.", "integer"),
    AGE,
)

_SHARED_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


class Scale:
    """A `Projection`. The paths are dotted, and `selector` gives the text of an object's label selector."""

    def __init__(self, spec_replicas: str, status_replicas: str, selector: Callable[[Object], str]) -> None:
        self._spec_keys = spec_replicas.removeprefix(".").split(".")
        self._status_keys = status_replicas.removeprefix(".").split(".")
        self._selector = selector

    def read(self, obj: Object) -> Object:
        desired, selector = _count(obj, self._spec_keys), self._selector(obj)
        return {
            "kind": SCALE.kind,
            "apiVersion": SCALE.api_version,
            "metadata": {key: obj["metadata"][key] for key in _SHARED_METADATA if key in obj["metadata"]},
            "spec": {"replicas": desired} if desired else {},
            "status": {"replicas": _count(obj, self._status_keys)} | ({"selector": selector} if selector else {}),
        }

    def write(self, view: Object, obj: Object) -> None:
        replicas = _count(view, ["spec", "replicas"])
        errors = chain(
            validate_object_meta(view["metadata"], syntax.path_segment),
            validate_non_negative(replicas, Path("spec.replicas")),
        )
        raise_if_invalid(SCALE, obj["metadata"]["name"], errors)
        self._set_replicas(obj, replicas)

    def stands_for(self, config: Object) -> Object:
        stated: Object = {}
        if (replicas := dig(config, "spec", "replicas")) is not None:
            self._set_replicas(stated, replicas)
        return stated

    def _set_replicas(self, obj: Object, replicas: int) -> None:
        *parents, last = self._spec_keys
        for key in parents:
            if not isinstance(obj.get(key), dict):
                obj[key] = {}
            obj = obj[key]
        obj[last] = replicas


def _count(obj: Object, keys: list[str]) -> int:
    """A custom resource may hold anything at the path, or nothing."""
    value = dig(obj, *keys)
    return value if type(value) is int else 0
