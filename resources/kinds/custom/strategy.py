"""The strategies of one version of a custom kind."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from resources.machinery import field, meta
from resources.machinery.errors import Forbidden, NotFound
from resources.machinery.field import FieldError, Path, show
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, GroupVersionResource
from resources.machinery.validation import STANDARD_FINALIZERS
from resources.registry.resource import Definition
from resources.registry.strategy import Options, Strategy, reads
from resources.schema.custom import CustomSchema
from resources.storage.query import Query, any_of

if TYPE_CHECKING:
    from resources.storage.transaction import Transaction

_MOST_REPLICAS = 2**31 - 1


class CustomStrategy(Strategy):
    def __init__(
        self, name: GroupVersionResource, definition: Definition, schema: CustomSchema, version: Object, scope: str
    ) -> None:
        subresources = version.get("subresources") or {}
        self.options = Options(
            namespaced=scope == "Namespaced",
            reset_fields=("status",) if "status" in subresources else (),
            generation_fields=("spec",),  # and every other field outside the metadata: see `changes_generation`
            allow_unconditional_update=False,
        )
        paths = (selectable["jsonPath"].removeprefix(".") for selectable in version.get("selectableFields") or ())
        self.selectable_fields = {path: reads(path) for path in paths}
        self._name, self._schema, self._scale = name, schema, subresources.get("scale") or {}
        self._definition = Query(CUSTOM_RESOURCE_DEFINITIONS.group_resource, "", definition.name, uid=definition.uid)
        self._is_live = any_of(self._definition._replace(terminating=False))

    def allocate(self, obj: Object, old: Object | None, transaction: "Transaction") -> Iterable[FieldError]:
        """A new object needs its definition to be there when it commits, or the clean-up could miss it."""
        if old is None and not transaction.holds(self._is_live):
            if not transaction.exists(self._definition):
                raise NotFound.route()
            raise Forbidden.of(self._name, "", "create not allowed while custom resource definition is terminating")
        return ()

    def changes_generation(self, obj: Object, old: Object) -> bool:
        return not meta.same(obj | {"metadata": None}, old | {"metadata": None})

    def validate(self, obj: Object) -> Iterable[FieldError]:
        return [*self._schema.validate(obj), *self._validate_scale(obj)]

    def validate_update(self, obj: Object, old: Object) -> Iterable[FieldError]:
        return [*self._schema.validate(obj, old), *self._validate_scale(obj)]

    def validate_status(self, obj: Object, old: Object) -> Iterable[FieldError]:
        return [*self._schema.validate_status(obj, old), *self._validate_scale(obj, status_alone=True)]

    def canonicalize(self, obj: Object) -> None:
        """A create has lost its status by now, but every read shows the default one."""
        if self.options.reset_fields and "status" not in obj and self._default_status is not None:
            obj["status"] = meta.clone(self._default_status)

    @cached_property
    def _default_status(self) -> object:
        return self._schema.decode({})[0].get("status")

    def warnings_on_create(self, obj: Object) -> Iterable[str]:
        return _finalizer_warnings(meta.finalizers(obj))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterable[str]:
        return _finalizer_warnings(sorted(set(meta.finalizers(obj)).difference(meta.finalizers(old))))

    def _validate_scale(self, obj: Object, status_alone: bool = False) -> Iterator[FieldError]:
        for setting, path in self._scale.items():
            value: object = obj
            for key in path.split(".")[1:]:
                # A parent that is not an object is a fault here too, and stands in for the value.
                value = value.get(key) if isinstance(value, dict) else None if value is None else [value]
            if value is None or (status_alone and setting == "specReplicasPath"):
                continue
            if setting == "labelSelectorPath":
                if not isinstance(value, str):
                    yield field.invalid(Path(path), value, "must be a label selector as a string")
            elif type(value) is not int or not 0 <= value <= _MOST_REPLICAS:
                yield field.invalid(Path(path), value, f"must be a whole number from 0 to {_MOST_REPLICAS}")


class CustomStatusStrategy(Strategy):
    """Unlike the status subresource of most built-in kinds, it ignores changes to the metadata too."""

    def __init__(self, main: CustomStrategy) -> None:
        self._main = main
        self.options = replace(main.options, reset_fields=("spec",), generation_fields=())

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        sent = dict(obj)
        obj.clear()
        obj.update(meta.clone(old))
        obj.pop("status", None)
        if "status" in sent:
            obj["status"] = sent["status"]
        meta.put(obj["metadata"], "managedFields", sent["metadata"].get("managedFields"))

    def validate_update(self, obj: Object, old: Object) -> Iterable[FieldError]:
        return self._main.validate_status(obj, old)


def _finalizer_warnings(finalizers: list[str]) -> list[str]:
    return [
        f"metadata.finalizers: {show(name)}: a name with a domain, as in example.com/name, cannot clash with others"
        for name in finalizers
        if "/" not in name and name not in STANDARD_FINALIZERS
    ]
