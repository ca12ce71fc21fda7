"""ControllerRevision: a snapshot that never changes."""

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, split_api_version
from resources.machinery.validation import Errors, validate_immutable, validate_non_negative
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

DATA, REVISION = Path("data"), Path("revision")


class ControllerRevisionStrategy(Strategy):
    options = Options(namespaced=True, finalizers_need_domain=True)

    def validate(self, obj: Object) -> Errors:
        if not isinstance(obj.get("data"), dict):
            yield field.required(DATA, "must be an object")
        yield from validate_non_negative(obj["revision"], REVISION)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from validate_immutable(obj.get("data"), old.get("data"), DATA)
        yield from validate_non_negative(obj["revision"], REVISION)


def _controller(obj: Object) -> str:
    if (owner := meta.controller_of(obj)) is None:
        return "<none>"
    group, _ = split_api_version(owner["apiVersion"])
    return f"{owner['kind']}.{group}".removesuffix(".").lower() + f"/{owner['name']}"


COLUMNS = (
    NAME,
    Column("Controller", _controller, "The object whose state this records."),
    Column("Revision", value_at("revision", 0), "Its place in that object's history."),
    AGE,
)

KINDS = [Kind(GroupVersionResource("apps", "v1", "controllerrevisions"), ControllerRevisionStrategy(), COLUMNS)]
