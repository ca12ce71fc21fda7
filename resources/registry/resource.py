"""Everything that the server knows about one resource in one version."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import orjson

from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource, ObjectKey
from resources.machinery.quantity import Quantity
from resources.registry.columns import Column
from resources.registry.options import PatchType
from resources.registry.strategy import Strategy
from resources.schema.base import Schema

if TYPE_CHECKING:
    from resources.registry.call import Call
    from resources.registry.context import Context

# What a create-only route does with its admitted body. It returns the reply.
Action = Callable[["Call", Object], Object]


class Projection(Protocol):
    """Shows part of an object as another kind, as the scale subresource does."""

    def read(self, obj: Object) -> Object: ...

    def write(self, view: Object, obj: Object) -> None:
        """Validate the view and put its values into the object."""

    def stands_for(self, config: Object) -> Object:
        """The configuration of the object that states the same as this one of the view."""


class Conversion(Protocol):
    """Between the version that is served and the one that is stored. Both methods may change their argument."""

    @property
    def is_remote(self) -> bool:
        """Whether it calls another server or an extension, and so must stay off the event loop."""

    def to_storage(self, obj: Object) -> Object: ...

    def from_storage(self, objects: list[Object]) -> list[Object]: ...


@dataclass(frozen=True, eq=False)
class Definition:
    """The CustomResourceDefinition that a resource comes from."""

    name: str
    uid: str
    revision: int
    digest: str  # changes whenever the served API does
    load: Callable[[], Object]  # parses it afresh, as it was at that revision


class ActionHook(NamedTuple):
    """An extension's function behind a subresource. Its body is plain JSON, and no object."""

    description: str
    arguments: Object  # the schema of the request's body
    references: Mapping[str, str]  # by an argument's path, the resource whose objects it names
    result: Object | None  # the schema of the reply, or None if the reply is a Status
    # Given the request, the object's key, the body, and whether only to check it. It raises Invalid for a wrong body.
    perform: Callable[["Context", ObjectKey, Object, bool], Object | None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Subresource:
    name: str
    kind: GroupVersionKind  # of its body
    schema: Schema
    verbs: tuple[str, ...]
    strategy: Strategy | None = None  # in place of the resource's own
    projection: Projection | None = None
    action: Action | None = None
    hook: ActionHook | None = None
    checks_name: bool = False  # its action, and not the verb, compares the body's name with the path's


@dataclass(frozen=True, kw_only=True, eq=False)
class Resource:
    name: GroupVersionResource
    kind: GroupVersionKind
    list_kind: str
    singular: str
    verbs: tuple[str, ...]
    schema: Schema
    strategy: Strategy
    columns: Sequence[Column]
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    subresources: Mapping[str, Subresource] = field(default_factory=dict)
    action: Action | None = None  # for a resource that stores nothing
    stored_as: "Resource | None" = None  # the resource whose objects this one serves in another form
    conversion: Conversion | None = None
    converts_labels: bool = False  # a webhook may show other labels than those stored and indexed
    usage: Callable[[Object], Mapping[str, Quantity]] | None = None  # of a quota, as an extension measures it
    patch_types: tuple[PatchType, ...] = tuple(PatchType)
    warning: str = ""  # sent with every reply
    definition: Definition | None = None
    served: bool = True  # the server itself also needs the versions that a definition does not serve
    unlisted_verbs: tuple[str, ...] = ()  # left out of discovery, though still routed
    schema_digest: str = ""  # for a schema that can change

    @cached_property
    def namespaced(self) -> bool:
        return self.strategy.options.namespaced

    @cached_property
    def listed_verbs(self) -> list[str]:
        return [verb for verb in self.verbs if verb not in self.unlisted_verbs]

    @cached_property
    def api_version(self) -> str:
        return self.name.api_version

    @cached_property
    def stored(self) -> "Resource":
        return self.stored_as or self

    @cached_property
    def storage_name(self) -> str:
        """The `resource` of its rows, and of a Query for them."""
        return self.stored.name.group_resource

    @cached_property
    def encoding(self) -> str:
        """Marks the rows that this resource can serve as they are. It starts with their apiVersion."""
        return f"{self.api_version} {self.schema_digest}".rstrip()

    @cached_property
    def type_fields(self) -> bytes:
        """What a stored body lacks, ready for splicing."""
        return orjson.dumps({"kind": self.kind.kind, "apiVersion": self.api_version})[1:-1] + b","
