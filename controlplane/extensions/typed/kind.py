"""The `Kind` of a typed class: its definition, and the hooks through which the server runs the class's code."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import orjson
from pydantic import TypeAdapter, ValidationError

from controlplane.extensions.kind import FIELDS_ANNOTATION, Kind, Parts
from controlplane.extensions.typed.context import Context, TerminalError
from controlplane.extensions.typed.conversion import convert
from controlplane.extensions.typed.declaration import Action, Declaration
from controlplane.extensions.typed.resource import Resource
from controlplane.extensions.typed.status import StatusWriter
from controlplane.workqueue import redaction
from resources.kinds.custom.extended import Hooks, Runner
from resources.machinery import field, meta
from resources.machinery.errors import Conflict, Invalid, NotFound, about
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, GroupVersionKind, ObjectKey
from resources.registry.context import Context as Request
from resources.registry.resource import ActionHook
from resources.registry.strategy import Strategy

if TYPE_CHECKING:
    from resources.client import Client

_READY = {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'}
_AGE = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}
_ANY: TypeAdapter[Any] = TypeAdapter(Any)
_NO_BOOKKEEPING = {"metadata": None, "status": None}


class TypedKind(Kind):
    def __init__(self, hub: Declaration) -> None:
        super().__init__(_definition(hub), _TypedStrategy(hub))
        self.declaration = hub

    @property
    def roles(self) -> dict[str, list[Object]]:
        group, _, plural = self.resource

        def rule(verbs: str, resources: list[str]) -> list[Object]:
            return [{"apiGroups": [group], "resources": resources, "verbs": verbs.split()}] if resources else []

        view = rule("get list watch", [plural, f"{plural}/status"])
        edit = rule("create delete deletecollection patch update", [plural])
        edit += rule("create", [f"{plural}/{name}" for name in self.declaration.actions])
        return {"view": view, "edit": edit} if self.declaration.default_roles else {"view": [], "edit": []}

    @property
    def converts(self) -> bool:
        return len(self.declaration.versions) > 1

    def hooks(self, parts: Parts) -> Hooks:
        hub = self.declaration
        actions = {
            name: ActionHook(
                description=inspect.getdoc(action.function) or "",
                arguments=action.arguments_schema,
                references=action.references,
                result=action.result_schema,
                perform=partial(
                    _perform, hub, action, *parts(f"{hub.resource.group_resource}/{name}", f"the action {name}")
                ),
            )
            for name, action in hub.actions.items()
        }
        return Hooks(
            run=super().hooks(parts).run,
            strategy=self.strategy,
            restates_schema=True,
            versions=hub.versions,
            convert=partial(_convert_or_refuse, hub) if self.converts else None,
            usage=partial(_usage, hub) if hub.cls.usage is not Resource.usage else None,
            actions=actions,
        )


def _definition(hub: Declaration) -> Object:
    group, _, plural = hub.resource
    names: Object = {"kind": hub.kind, "plural": plural}
    meta.put(names, "shortNames", list(hub.short_names) or None)
    return {
        "apiVersion": CUSTOM_RESOURCE_DEFINITIONS.api_version,
        "kind": "CustomResourceDefinition",
        "metadata": {"name": hub.resource.group_resource, "annotations": {FIELDS_ANNOTATION: _fields(hub)}},
        "spec": {
            "group": group,
            "scope": "Namespaced" if hub.namespaced else "Cluster",
            "names": names,
            "versions": list(map(_version, hub.versions.values())),
        },
    }


def _fields(hub: Declaration) -> str:
    structures = {each.resource.version: each.structure for each in hub.versions.values()}
    fields = {version: {"order": each.order, "references": each.references} for version, each in structures.items()}
    return orjson.dumps(fields).decode()


def _version(declaration: Declaration) -> Object:
    schema = meta.clone(declaration.structure.schema)
    schema["properties"]["status"].pop("default", None)
    meta.put(schema, "required", [name for name in schema.get("required", ()) if name != "status"] or None)
    schema["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    columns = declaration.structure.columns
    taken = {column["name"] for column in columns}
    added = [each for each in ((_READY, _AGE) if declaration.hub.reconciler else (_AGE,)) if each["name"] not in taken]
    return {
        "name": declaration.resource.version,
        "served": True,
        "storage": declaration.hub is declaration,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": [*columns, *added],
    }


class _TypedStrategy(Strategy):
    def __init__(self, hub: Declaration) -> None:
        self._hub = hub

    def default(self, obj: Object) -> None:
        """Store the defaults that the schema cannot state, or each read would draw them again."""
        try:
            complete = self._hub.versions[obj["apiVersion"]].cls.from_dict(obj).to_dict()
        except ValidationError:
            return  # Validation reports it.
        _fill(obj, {key: value for key, value in complete.items() if key not in ("metadata", "status")})

    def validate(self, obj: Object) -> Iterable[FieldError]:
        """An object in another version must also be good as the hub, which is how the controllers will read it."""
        version = self._hub.versions.get(obj["apiVersion"])
        try:
            if version is self._hub:
                version.cls.from_dict(obj)
            elif version:
                self._hub.cls.from_dict(convert(self._hub, obj, self._hub.resource.api_version))
        except ValidationError as error:
            return list(_field_errors(error, obj))
        return ()

    def validate_update(self, obj: Object, old: Object) -> Iterable[FieldError]:
        """A fault that the stored object has too may stay, so that a stricter class never blocks a finalizer."""
        errors = list(self.validate(obj))
        if errors and meta.same(obj | _NO_BOOKKEEPING, old | _NO_BOOKKEEPING):
            known = set(self.validate(old))
            return [each for each in errors if each not in known]
        return errors

    validate_status = validate_update


def _fill(value: Any, complete: Any) -> None:
    if isinstance(value, dict) and isinstance(complete, dict):
        for key, member in complete.items():
            _fill(value.setdefault(key, member), member)
    elif isinstance(value, list) and isinstance(complete, list) and len(value) == len(complete):
        for pair in zip(value, complete, strict=True):
            _fill(*pair)


def _field_errors(error: ValidationError, obj: Object) -> Iterator[FieldError]:
    for fault in error.errors():
        path = Path()
        value: Any = obj
        for step in fault["loc"]:  # Its last steps may name the branch of a union, which is no field.
            if isinstance(value, list) and isinstance(step, int) and step < len(value):
                path, value = path.index(step), value[step]
            elif isinstance(value, dict) and isinstance(step, str) and (step in value or fault["type"] == "missing"):
                path, value = path.child(step), value.get(step)
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
        if value is obj and fault["loc"]:  # A conversion has made a model whose fields the request does not have.
            yield field.invalid(path, field.OMITTED, f"{'.'.join(map(str, (error.title, *fault['loc'])))}: {message}")
        elif fault["type"] == "missing":
            yield field.required(path)
        else:
            yield field.invalid(path, field.OMITTED if isinstance(value, dict) else value, message)


def _convert_or_refuse(hub: Declaration, obj: Object, api_version: str) -> Object:
    """A mutating plugin is shown a request in its own version before that request has been validated."""
    try:
        return convert(hub, obj, api_version)
    except ValidationError as error:
        raise _invalid(hub, meta.key_of(obj), error, obj) from None


def _invalid(hub: Declaration, key: ObjectKey, error: ValidationError, obj: Object) -> Invalid:
    return Invalid.of(GroupVersionKind(*hub.resource[:2], hub.kind), key.name, _field_errors(error, obj))


def _usage(hub: Declaration, obj: Object) -> Mapping[str, int | str]:
    try:
        parsed = hub.cls.from_dict(convert(hub, obj, hub.resource.api_version))
    except ValidationError:  # The class has become stricter. The object counts again once it is mended.
        return {}
    return parsed.usage()


def _perform(
    hub: Declaration,
    action: Action,
    client: "Client",
    run: Runner,
    request: Request,
    key: ObjectKey,
    body: Object,
    dry_run: bool,
) -> Object | None:
    client = client.caused_by(request.request_id)

    def work() -> Object | Conflict | None:
        try:
            arguments = action.arguments.model_validate_json(orjson.dumps(body), by_name=False)
        except ValidationError as error:
            raise _invalid(hub, key, error, body) from None
        if dry_run:
            return None
        stored = client.get(hub.resource, key)
        writer = StatusWriter(client, hub.cls, stored)
        try:
            result = action.function(writer.object, Context(client, stored, user=request.user), **dict(arguments))
        except TerminalError as error:
            raise Invalid(str(redaction.shown(error))) from None  # With details, kubectl would show only those.
        try:
            with suppress(NotFound):  # The action may have deleted the object.
                writer.write(exclusive=True)
        except Conflict as error:
            return Conflict(
                f"the action has run, but its status was not stored: {error}", about(hub.resource, key.name)
            )
        except Invalid as error:  # It is no fault of the caller's.
            raise ValueError(f"its status was refused: {error}") from None
        reply: Object | None = _ANY.dump_python(result, mode="json", by_alias=True)
        return reply

    with client.store.retry_locks.hold(("action", hub.resource, key)):  # so that they seldom overlap on one object
        result: Object | Conflict | None = run(hub.resource, key, work)
    if isinstance(result, Conflict):
        raise result
    return result
