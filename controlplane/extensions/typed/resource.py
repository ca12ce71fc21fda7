"""The base class of a typed kind, with the decorators that give it controllers and actions."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, overload

import orjson

from controlplane.extensions.typed.declaration import Declaration
from controlplane.extensions.typed.models import Metadata, Model, Status, drop_drawn_defaults, to_json
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey

if TYPE_CHECKING:
    from controlplane.extensions.typed.context import Context
    from controlplane.workqueue.controller import KeysForChange

    class _Base:
        """Seen as a model, a subclass would get a constructor that asks for a status and takes no name."""

else:
    _Base = Model

R = TypeVar("R", bound="Resource")
Result = TypeVar("Result", bound=float | None)
Function = TypeVar("Function", bound=Callable[..., object])
Handler = Callable[[R, "Context"], Result]
Watches = Mapping["GroupVersionResource | type[Resource]", "KeysForChange"]


class Resource(_Base):
    resource: ClassVar[GroupVersionResource]
    declaration: ClassVar[Declaration]  # not public

    metadata: Metadata = Metadata()
    if TYPE_CHECKING:
        status: Status | Any  # With `Status` alone, pyright would not let a subclass narrow it.
    else:
        status: Status = Status()

    def __init_subclass__(
        cls,
        *,
        group: str = "",
        version: str = "",
        kind: str = "",
        plural: str = "",
        short_names: Sequence[str] = (),
        namespaced: bool = True,
        default_roles: bool = True,
        hub: "type[Resource] | None" = None,
    ) -> None:
        """pydantic has yet to collect the fields. It passes the same arguments to the next method."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.declaration = Declaration(cls, **options)
        cls.resource = cls.declaration.resource

    def __init__(
        self,
        *,
        name: str = "",
        namespace: str = "",
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
        **fields: object,
    ) -> None:
        super().__init__(**{"status": {}} | fields)
        given = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
        self.metadata = Metadata.model_validate(
            dict(self.metadata) | {key: each for key, each in given.items() if each}
        )

    # Without this, pydantic would read stored objects through the constructor, and refuse fields that it does not know.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @property
    def key(self) -> ObjectKey:
        return ObjectKey(self.metadata.namespace, self.metadata.name)

    @classmethod
    def from_dict(cls, obj: Object) -> Self:
        """Raises pydantic's ValidationError. Fields that the class lacks, as a later release may add, are left out."""
        text = orjson.dumps(obj | {"status": obj.get("status") or {}})
        parsed: Self = cls.declaration.model.model_validate_json(text, extra="ignore")  # type: ignore[assignment]
        return parsed

    def to_dict(self) -> Object:
        obj = {"apiVersion": self.resource.api_version, "kind": self.declaration.kind, **to_json(self)}  # type: ignore[arg-type]
        return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if value}}

    def _to_apply(self) -> Object:
        drop_drawn_defaults(self, obj := self.to_dict())
        return obj

    def usage(self) -> Mapping[str, int | str]:
        """What the object uses of a ResourceQuota, by names with a domain. A string is a quantity, such as "5Gi"."""
        return {}

    @overload
    @classmethod
    def reconciler(cls: type[R], function: Handler[R, Result], /) -> Handler[R, Result]: ...

    @overload
    @classmethod
    def reconciler(
        cls: type[R], /, *, concurrency: int = ..., watches: Watches = ...
    ) -> Callable[[Handler[R, Result]], Handler[R, Result]]: ...

    @classmethod
    def reconciler(cls, function: Any = None, /, *, concurrency: int = 4, watches: Watches | None = None) -> Any:
        """The function brings one object up to date. It may return the seconds after which to run again."""

        def declare(function: Function) -> Function:
            cls.declaration.add_reconciler(function, concurrency, watches or {})
            return function

        return declare if function is None else declare(function)

    @classmethod
    def finalizer(cls: type[R], function: Handler[R, Result], /) -> Handler[R, Result]:
        """A deleted object stays until the function returns None. It may return the seconds until its next run."""
        cls.declaration.add_finalizer(function)
        return function

    @classmethod
    def schedule(
        cls: type[R], cron: str, /, *, timezone: str = "UTC", concurrency: int = 4
    ) -> Callable[[Handler[R, None]], Handler[R, None]]:
        """The function runs for each object at the times of a cron line."""
        times = cls.declaration.times(cron, timezone)

        def declare(function: Handler[R, None]) -> Handler[R, None]:
            cls.declaration.add_schedule(function, times, concurrency)
            return function

        return declare

    @classmethod
    def action(cls, function: Function, /) -> Function:
        """The function answers `POST .../NAME/FUNCTION`. Its arguments after the first two are the JSON body."""
        cls.declaration.add_action(function)
        return function
