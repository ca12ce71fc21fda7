"""A custom kind for which an extension has code. Its hooks add to the schema, and never get round it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from resources.kinds.core.quotas.usage import resource_of
from resources.kinds.custom.strategy import CustomStrategy
from resources.machinery import field, meta
from resources.machinery.errors import Invalid, ServiceUnavailable, raise_if_invalid
from resources.machinery.field import FieldError
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource, ObjectKey
from resources.machinery.quantity import Quantity
from resources.registry.resource import ActionHook
from resources.registry.strategy import Strategy
from resources.schema.custom import CustomSchema

T = TypeVar("T")

# The members of a `Strategy` that an extension's has any effect through.
HOOKS = (
    *("default", "prepare_for_create", "prepare_for_update"),
    *("validate", "validate_update", "validate_status", "warnings_on_create", "warnings_on_update"),
)

# Does some work for an object of a resource, and answers for whatever it raises.
Runner = Callable[[GroupVersionResource, ObjectKey, Callable[[], Any]], Any]


class Hooks(NamedTuple):
    """An extension's code for one kind. The server calls all of it through `run`."""

    run: Runner
    strategy: Strategy | None = None
    restates_schema: bool = False  # The strategy finds the schema's faults too, and each should be reported once.
    versions: Collection[str] = ()  # the apiVersions that it knows, if its code depends on them
    convert: Callable[[Object, str], Object] | None = None  # to the apiVersion that is given
    usage: Callable[[Object], Mapping[str, int | str]] | None = None  # of a quota, for an object in any version
    actions: Mapping[str, ActionHook] = {}


def converted(hooks: Hooks, resource: GroupVersionResource, objects: list[Object], api_version: str) -> list[Object]:
    def work() -> list[Object]:
        assert hooks.convert
        return [hooks.convert(obj, api_version) for obj in objects]

    result: list[Object] = hooks.run(resource, meta.key_of(objects[0]), work)
    return result


def refuse_conversion(resource: GroupVersionResource, objects: list[Object], api_version: str) -> list[Object]:
    """Taken as they are, a later release's objects would read as defaults, and the controllers would act on those."""
    raise ServiceUnavailable(
        f"{resource.group_resource} are stored in a version that this process has no class for; run the later release"
    )


def measured(hooks: Hooks, resource: GroupVersionResource, obj: Object) -> dict[str, Quantity]:
    def work() -> dict[str, Quantity]:
        assert hooks.usage
        amounts = {name: Quantity.parse(amount) for name, amount in hooks.usage(obj).items()}
        for name, amount in amounts.items():
            if "/" not in name or resource_of(name) or amount < Quantity():
                raise ValueError(f"usage must be 0 or more, under a name like example.com/things, not {name}={amount}")
        return amounts

    result: dict[str, Quantity] = hooks.run(resource, meta.key_of(obj), work)
    return result


class ExtendedStrategy(CustomStrategy):
    def __init__(self, hooks: Hooks, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._hooks, self._runner = hooks.strategy or Strategy(), hooks.run
        self._restates_schema = hooks.restates_schema
        # In any version but the stored one: the conversion to that, and its schema.
        self.stored: tuple[Callable[[Object], Object], CustomSchema] | None = None

    def changes_generation(self, obj: Object, old: Object) -> bool:
        if self.stored and meta.annotations(obj) != meta.annotations(old):  # They may carry other fields.
            with suppress(Invalid):  # Validation reports it.
                return super().changes_generation(self.stored[0](obj), self.stored[0](old))
        return super().changes_generation(obj, old)

    def prepare_for_create(self, obj: Object) -> None:
        self._prepare(obj, None, self._hooks.prepare_for_create)

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        self._prepare(obj, old, lambda draft: self._hooks.prepare_for_update(draft, meta.clone(old)))

    def validate(self, obj: Object) -> Iterable[FieldError]:
        return self._together(super().validate(obj), self._hooks.validate, obj)

    def validate_update(self, obj: Object, old: Object) -> Iterable[FieldError]:
        if meta.is_terminating(old) and meta.same(_chosen_by_users(obj), _chosen_by_users(old)):
            # The hook may consult what has changed since, such as a table. That must not keep a finalizer in place.
            return super().validate_update(obj, old)
        errors = self._together(super().validate_update(obj, old), self._hooks.validate_update, obj, old)
        if self.stored and not _refusals(errors):  # Its rules on changes, such as immutability, hold in every version.
            convert, schema = self.stored
            errors += schema.validate(convert(obj), convert(old))
        return errors

    def validate_status(self, obj: Object, old: Object) -> Iterable[FieldError]:
        return self._together(super().validate_status(obj, old), self._hooks.validate_status, obj, old)

    def warnings_on_create(self, obj: Object) -> Iterable[str]:
        added = self._run(obj, lambda: _collect(str, self._hooks.warnings_on_create, obj))
        return [*super().warnings_on_create(obj), *added]

    def warnings_on_update(self, obj: Object, old: Object) -> Iterable[str]:
        added = self._run(obj, lambda: _collect(str, self._hooks.warnings_on_update, obj, old))
        return [*super().warnings_on_update(obj, old), *added]

    def _run(self, obj: Object, work: Callable[[], T]) -> T:
        result: T = self._runner(self._name, meta.key_of(obj), work)
        return result

    def _prepare(self, obj: Object, old: Object | None, prepare: Callable[[Object], None]) -> None:
        def work() -> Object:
            draft = meta.clone(obj)
            try:
                self._hooks.default(draft)
                prepare(draft)
            except Exception:
                # A hook may trip over what the schema forbids, and then the fault is the client's.
                kind = GroupVersionKind(self._name.group, self._name.version, obj["kind"])
                raise_if_invalid(kind, meta.key_of(obj).name, _refusals(self._schema.validate(obj, old)))
                raise
            if meta.key_of(draft) != meta.key_of(obj):
                raise ValueError("a strategy cannot change an object's name or namespace")
            return self._schema.decode(meta.clone(draft))[0] | {name: obj[name] for name in ("apiVersion", "kind")}

        prepared = self._run(obj, work)
        obj.clear()
        obj.update(prepared)

    def _together(
        self, of_schema: Iterable[FieldError], hook: Callable[..., Iterable[FieldError]], *objects: Object
    ) -> list[FieldError]:
        errors = list(of_schema)

        def work() -> list[FieldError]:
            try:
                return _collect(FieldError, hook, *objects)
            except Exception:
                if _refusals(errors):  # as in `_prepare`
                    return []
                raise

        added = self._run(objects[0], work)
        if self._restates_schema and (faulty := {_steps(error) for error in _refusals(errors)}):
            added = [each for each in added if _steps(each) not in faulty]
        return errors + added


def _steps(error: FieldError) -> str:
    """A map's key may be written after a dot or in brackets."""
    return error.path.text.replace("[", ".").replace("]", "")


def _chosen_by_users(obj: Object) -> Object:
    return obj | {"metadata": [meta.labels(obj), meta.annotations(obj)]}


def _refusals(errors: Iterable[FieldError]) -> list[FieldError]:
    return [error for error in errors if error.reason != field.TOLERATED]


def _collect(wanted: type[T], hook: Callable[..., Iterable[T] | None], *objects: Object) -> list[T]:
    result = hook(*map(meta.clone, objects)) or ()
    items = list(result)
    if isinstance(result, str) or not all(isinstance(item, wanted) for item in items):
        raise TypeError(f"{hook.__name__} must yield each {wanted.__name__}, and nothing else")
    return items
