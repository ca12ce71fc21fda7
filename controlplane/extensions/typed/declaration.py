"""All that a class and its decorators have declared. Each mistake raises a TypeError of one line, at import."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, PydanticUserError, create_model

from controlplane.extensions.typed.models import Model, Status
from controlplane.extensions.typed.schema import Inexpressible, Structure
from controlplane.workqueue.controller import KeysForChange
from resources.machinery import syntax
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource

if TYPE_CHECKING:
    from controlplane.extensions.typed.resource import Resource

Function = Callable[..., Any]

_VERSION = re.compile(r"[a-z]([a-z0-9-]*[a-z0-9])?")
_TAKEN_SUBRESOURCES = ("status", "scale")


class Times(NamedTuple):
    cron: str
    zone: ZoneInfo

    def after(self, moment: datetime) -> datetime | None:
        return self._nearest(moment, reverse=False)

    def before(self, moment: datetime) -> datetime | None:
        return self._nearest(moment, reverse=True)

    def _nearest(self, moment: datetime, reverse: bool) -> datetime | None:
        found = next(CronSim(self.cron, moment.astimezone(self.zone), reverse=reverse), None)
        return found and found.astimezone(UTC)


class Reconciler(NamedTuple):
    function: Function
    concurrency: int
    watches: Mapping[GroupVersionResource, KeysForChange]


class Schedule(NamedTuple):
    function: Function
    times: Times
    concurrency: int


class Action(NamedTuple):
    function: Function
    arguments: type[Model]
    arguments_schema: Object
    references: dict[str, str]
    result_schema: Object | None  # None if the function returns nothing, and the reply is a Status


class Declaration:
    def __init__(
        self,
        cls: "type[Resource]",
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
        self.cls = cls
        self.model: type[BaseModel] = cls  # type: ignore[assignment]
        if hub is not None and not isinstance(getattr(hub, "declaration", None), Declaration):
            raise self._fault("needs a subclass of Resource as its hub")
        self.hub: Declaration = hub.declaration.hub if hub else self
        if hub:
            if group not in ("", hub.resource.group) or kind or plural or short_names:
                raise self._fault("takes its group and names from its hub")
            group, kind, plural = hub.resource.group, self.hub.kind, hub.resource.resource
        self.kind: str = kind or cls.__name__
        self.resource = GroupVersionResource(group, version, plural or _plural(self.kind.lower()))
        self.short_names, self.namespaced, self.default_roles = short_names, namespaced, default_roles
        self.versions: dict[str, Declaration] = {}  # by apiVersion. Only a hub has any, and it is the first.
        self.reconciler: Reconciler | None = None
        self.finalizer: Function | None = None
        self.schedules: dict[str, Schedule] = {}
        self.actions: dict[str, Action] = {}
        self._check_names()
        self._check_fields()
        self.structure = self._structure(self.model, cls.__name__, ("metadata",))
        self.hub.versions[self.resource.api_version] = self

    def add_reconciler(self, function: Function, concurrency: int, watches: Mapping[Any, KeysForChange]) -> None:
        self._check_handler(function, "reconciler", self.reconciler and self.reconciler.function, concurrency)
        by_resource = {}
        for watched, keys_for in watches.items():
            resource = watched.resource if isinstance(watched, type) and hasattr(watched, "resource") else watched
            if not isinstance(resource, GroupVersionResource) or not callable(keys_for):
                raise self._fault("needs `watches` to map each Resource class or GroupVersionResource to a function")
            by_resource[resource] = keys_for
        self.reconciler = Reconciler(function, concurrency, by_resource)

    def add_finalizer(self, function: Function) -> None:
        self._check_handler(function, "finalizer", self.finalizer)
        self.finalizer = function

    def times(self, cron: str, timezone: str) -> Times:
        if not isinstance(cron, str):
            raise self._fault('needs a cron line for its schedule, as in schedule("0 3 * * *")')
        try:
            times = Times(cron, ZoneInfo(timezone))
            if times.after(datetime.now(UTC)):
                return times
            why = "no such time ever comes"
        except CronSimError as error:
            why = str(error).lower()
        except (KeyError, ValueError, OSError):
            why = f"there is no time zone {timezone!r}"
        raise self._fault(f"cannot have the schedule {cron!r}: {why}")

    def add_schedule(self, function: Function, times: Times, concurrency: int) -> None:
        name = getattr(function, "__name__", "")
        earlier = self.schedules.get(name)
        self._check_handler(function, f"schedule named {name}", earlier and earlier.function, concurrency)
        self.schedules[name] = Schedule(function, times, concurrency)

    def add_action(self, function: Function) -> None:
        name = getattr(function, "__name__", "").replace("_", "-")
        title = f"the action {name} of {self.cls.__name__}"
        earlier = self.actions.get(name)
        self._check_function(function, f"action named {name}", earlier and earlier.function)
        if syntax.dns_label(name) or name in _TAKEN_SUBRESOURCES:
            raise TypeError(f"{title} needs a name in lower case, other than {' and '.join(_TAKEN_SUBRESOURCES)}")
        try:
            signature = inspect.signature(function, eval_str=True)
        except NameError as error:
            raise TypeError(f"{title} has an annotation that cannot be read: {error}") from None
        parameters, fields = list(signature.parameters.values()), dict[str, Any]()
        if len(parameters) < 2:
            raise TypeError(f"{title} must take the object and a Context, and then its own arguments")
        for each in parameters[2:]:
            if each.annotation is each.empty or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise TypeError(f"{title} needs a name and a type for its argument {each.name}")
            fields[each.name] = each.annotation, ... if each.default is each.empty else each.default
        arguments, result = _model(title, fields), None
        if (returned := signature.return_annotation) not in (None, signature.empty):
            result = self._structure(_model(title, {"result": (returned, ...)}), title).schema["properties"]["result"]
            if result.get("type") != "object":
                raise TypeError(f"{title} must return a Model, a dict or None")
        structure = self._structure(arguments, title)
        self.actions[name] = Action(function, arguments, structure.schema, structure.references, result)

    def _fault(self, text: str) -> TypeError:
        return TypeError(f"{self.cls.__name__} {text}")

    def _check_names(self) -> None:
        group, version, plural = self.resource
        if "." not in group or syntax.dns_subdomain(group):
            raise self._fault(f'needs a group that is a domain, such as group="example.com", not {group!r}')
        if not _VERSION.fullmatch(version):
            raise self._fault(f'needs a version such as version="v1", not {version!r}')
        if isinstance(self.short_names, str):
            raise self._fault("needs a list for short_names")
        for name in (self.kind.lower(), plural, *self.short_names):
            if not _VERSION.fullmatch(name) or syntax.dns_label(name):
                raise self._fault(f"cannot be named {name!r}: use letters and digits, and begin with a letter")
        if self.hub is not self:
            if earlier := self.hub.versions.get(self.resource.api_version):
                raise self._fault(f"cannot be the version {version}, which {earlier.cls.__name__} already is")
            if not (callable(getattr(self.cls, "to_hub", None)) and inspect.ismethod(getattr(self.cls, "from_hub", 0))):
                raise self._fault("needs a method to_hub(self) and a classmethod from_hub(cls, hub)")

    def _check_fields(self) -> None:
        if not self.model.__pydantic_complete__:
            try:
                self.model.model_rebuild()
            except NameError as error:
                raise self._fault(f"uses {error.name} before it is defined") from None
        fields = self.model.model_fields
        for name in ("name", "namespace", "labels", "annotations", "kind", "api_version"):
            if name in fields:
                raise self._fault(f"cannot have a field {name} of its own; put it in the spec")
        status = fields["status"].annotation
        if not (isinstance(status, type) and issubclass(status, Status)):
            raise self._fault("needs a subclass of Status as the type of its status")
        for name, field in status.model_fields.items():
            if field.is_required():
                raise self._fault(f"needs a default for status.{name}, since a new object has no status")

    def _structure(self, model: type[BaseModel], title: str, leaving_out: tuple[str, ...] = ()) -> Structure:
        try:
            return Structure(model, leaving_out)
        except Inexpressible as error:
            raise TypeError(f"in {title}, {error}") from None

    def _check_function(self, function: Function, role: str, earlier: Function | None) -> None:
        if self.hub is not self:
            raise self._fault(f"cannot have a {role}: give it to its hub, {self.hub.cls.__name__}")
        if not callable(function) or not hasattr(function, "__name__"):
            raise self._fault(f"needs a function as its {role}, not {function!r}")
        if earlier:
            raise self._fault(f"already has a {role}, in {earlier.__module__}.{earlier.__name__}")
        kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(is_kind(function) for is_kind in kinds):
            raise self._fault(f"needs {function.__name__} to be a plain function, with no `async` or `yield`")

    def _check_handler(self, function: Function, role: str, earlier: Function | None, concurrency: int = 1) -> None:
        self._check_function(function, role, earlier)
        try:
            inspect.signature(function).bind(None, None)
        except TypeError:
            raise self._fault(f"needs {function.__name__} to take two arguments: the object and a Context") from None
        if type(concurrency) is not int or concurrency < 1:
            raise self._fault(f"needs a concurrency of 1 or more for {function.__name__}, not {concurrency!r}")


def _model(title: str, fields: Mapping[str, Any]) -> type[Model]:
    for name, field in fields.items():  # one at a time, so that the message can name it
        try:
            create_model("Arguments", __base__=Model, **{name: field})
        except (PydanticUserError, NameError, ValueError):
            raise TypeError(f"{title} cannot have {name}: JSON cannot hold its type, or the name is taken") from None
    return create_model("Arguments", __base__=Model, **fields)


def _plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"
