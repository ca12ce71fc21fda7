"""The parts of a typed object: its metadata, the bases of its spec and status, and the marks that a field may carry."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, dataclass_transform

import orjson
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
)
from pydantic.alias_generators import to_camel

from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource

READY = "Ready"
# These carry a mark from a field's annotation to the definition. No definition shows them.
COLUMN_MARK, IMMUTABLE_MARK = "x-controlplane-column", "x-controlplane-immutable"
REFERENCE_MARK = "x-controlplane-reference"
_LONGEST_MESSAGE = 32768  # of a condition, as in Kubernetes


# Type checkers do not see the default in `Field(1)`, unless they are told that `Field` is nothing special.
# mypy takes that from the class, and pyright from its metaclass.
if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass

    from controlplane.extensions.typed.resource import Resource

    @dataclass_transform(kw_only_default=True)
    class _Metaclass(ModelMetaclass): ...

else:
    _Metaclass = type(BaseModel)


@dataclass_transform(kw_only_default=True)
class Model(BaseModel, metaclass=_Metaclass):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        validate_assignment=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    @field_validator("*")
    @classmethod
    def _with_time_zone(cls, value: object) -> object:
        """The API would refuse it later, and for a reason that is harder to see."""
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else (value,)
        if any(isinstance(each, datetime) and each.tzinfo is None for each in members):
            raise ValueError("a time needs a time zone, as in 2030-01-01T09:00:00Z or datetime.now(UTC)")
        return value

    @model_serializer(mode="wrap")
    def _without_unset_nulls(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """In Kubernetes an optional field is absent, and not null. A return type would replace the model's schema."""
        fields = type(self).model_fields
        optional = {key for name, field in fields.items() if field.default is None for key in (name, field.alias)}
        return {key: value for key, value in serialize(self).items() if value is not None or key not in optional}


@dataclass(frozen=True)
class Column:
    """Shows a field in `kubectl get` and the web admin, under this heading. A `wide` one needs `-o wide`."""

    name: str
    wide: bool = False

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Object:
        return {**handler(core), COLUMN_MARK: {"name": self.name} | ({"priority": 1} if self.wide else {})}


class _Immutable:
    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Object:
        return {**handler(core), IMMUTABLE_MARK: True}


Immutable = _Immutable()


class Reference:
    """Says that a text is the name of an object of this kind, so that a form offers those names. Nothing checks it."""

    def __init__(self, kind: "type[Resource] | GroupVersionResource") -> None:
        resource = kind if isinstance(kind, GroupVersionResource) else getattr(kind, "resource", None)
        if not isinstance(resource, GroupVersionResource):
            raise TypeError(f"Reference takes a subclass of Resource or a GroupVersionResource, not {kind!r}")
        self._resource = resource

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Object:
        return {**handler(core), REFERENCE_MARK: self._resource.group_resource}


class OwnerReference(Model):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool | None = None
    block_owner_deletion: bool | None = None


class Metadata(Model):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []
    owner_references: list[OwnerReference] = []


class Condition(Model):
    """One aspect of the object's state."""

    model_config = ConfigDict(frozen=True)

    type: str
    """What the condition is about, such as Ready."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str = ""
    """Why, as one word for programs."""
    message: str = ""
    """Why, for people."""
    last_transition_time: datetime | None = None
    """When the status last changed."""
    observed_generation: int | None = None
    """The generation of the object that this was judged on."""


_BY_TYPE: Object = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}


class Status(Model):
    """What the controllers have observed."""

    conditions: Annotated[list[Condition], Field(json_schema_extra=_BY_TYPE)] = []
    """The object's state, one aspect in each entry."""
    observed_generation: int | None = None
    """The generation that the reconciler last worked on."""
    last_schedule_times: dict[str, datetime] | None = None
    """For each schedule, the latest time for which it has run."""
    terminal_digest: str | None = None
    """Identifies the state in which the reconciler gave up on the object. It tries again when that state changes."""

    def condition(self, type: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == type), None)

    def set_condition(self, type: str, holds: bool, reason: str, message: str = "") -> None:
        """Add or replace a condition. Its `last_transition_time` moves only with its status."""
        old, status = self.condition(type), "True" if holds else "False"
        since = old.last_transition_time if old and old.status == status else None
        fields = {"type": type, "status": status, "reason": reason, "message": message[:_LONGEST_MESSAGE]}
        new = Condition.model_validate(fields | {"last_transition_time": since or meta.timestamp()})
        self.conditions = [new if each is old else each for each in self.conditions] + ([] if old else [new])


def to_json(model: BaseModel) -> Object:
    """The model as the API holds it."""
    dumped: Object = orjson.loads(model.model_dump_json(by_alias=True, round_trip=True))
    return dumped


def drop_drawn_defaults(value: object, dumped: Any) -> None:
    """Take out of a model's JSON what its factories drew, such as a random name, which each apply would change."""
    if isinstance(value, BaseModel) and isinstance(dumped, dict):
        for name, field in type(value).model_fields.items():
            key, factory = field.alias or name, field.default_factory
            if factory and not isinstance(factory, type) and name not in value.model_fields_set:
                dumped.pop(key, None)
            elif key in dumped:
                drop_drawn_defaults(getattr(value, name), dumped[key])
    elif isinstance(value, dict) and isinstance(dumped, dict):
        for pair in zip(value.values(), dumped.values(), strict=False):
            drop_drawn_defaults(*pair)
    elif isinstance(value, list) and isinstance(dumped, list):
        for pair in zip(value, dumped, strict=False):
            drop_drawn_defaults(*pair)
