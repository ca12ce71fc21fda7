"""The schema of one version of a custom resource."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from resources.concurrency.event_loop import off_loop
from resources.machinery import field
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.schema.custom.decoding import Mode, compile_decoder
from resources.schema.custom.extensions import compile_embedded_check, compile_list_check
from resources.schema.custom.faults import Check, Faults
from resources.schema.custom.ratcheting import Change
from resources.schema.custom.structure import properties, with_resource_fields, without_prose
from resources.schema.custom.validation import compile_check, null_faults, value_faults
from resources.schema.structural import EMBEDDED

T = TypeVar("T")

RULES_NOT_CHECKED = (
    "some validation rules were not checked because the object was invalid;"
    " correct the existing errors to complete validation"
)
_ROOT, _STATUS = Path(), Path("status")
# Rules rely on the types, sizes and required fields that the schema promises.
_BLOCKS_RULES = frozenset(
    f"FieldValue{reason}" for reason in ("NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid")
)


class _compiled(Generic[T]):
    """A cached property that is computed off the event loop. The stock one holds a lock meanwhile on Python 3.11."""

    def __init__(self, compute: Callable[["CustomSchema"], T]) -> None:
        self._compute = compute

    def __get__(self, schema: "CustomSchema", owner: type) -> T:
        value = vars(schema)[self._compute.__name__] = off_loop(self._compute, schema)
        return value


class CustomSchema:
    """Each pass is compiled when it is first needed. Threads that race compile equal ones, and `load` runs once."""

    def __init__(self, load: Callable[[], Object]) -> None:
        self._load: Callable[[], Object] | None = load
        self._loaded: Object = {}
        self._lock = threading.Lock()

    @_compiled
    def tree(self) -> Object:
        """The schema with `apiVersion`, `kind` and `metadata` declared in each resource. Do not change it."""
        return with_resource_fields(self._schema, resource=True)

    def decode(self, body: Object) -> tuple[Object, list[str]]:
        obj, unknown = self._decode(body)
        obj.setdefault("metadata", {})
        return obj, unknown

    def normalize(self, obj: Object) -> Object:
        return obj

    def normalizer(self, normal: Object) -> Callable[[Object], Object]:
        return self.normalize

    def prune(self, obj: Object) -> Object:
        """A copy without unknown fields, and with no defaults added."""
        pruned: Object = self._prune(obj)[0]
        return pruned

    def validate(self, obj: Object, old: Object | None = None) -> list[FieldError]:
        """Everything but the root's metadata, of which a schema can constrain only the name and generateName."""
        faults = self._values(obj)
        errors = _ratcheted(faults, self._schema, obj, old, _ROOT) if faults else []
        if self._embedded:
            errors += _errors(self._embedded(obj), _ROOT)
        return self._with_lists_and_rules(errors, obj, old)

    def validate_nulls(self, body: Object) -> list[FieldError]:
        """For a body that has not been decoded."""
        return _errors(null_faults(self._schema, body), _ROOT)

    def validate_status(self, obj: Object, old: Object) -> list[FieldError]:
        errors = []
        if "status" in obj and (faults := self._status_values(obj["status"])):
            errors = _ratcheted(faults, properties(self._schema)["status"], obj["status"], old.get("status"), _STATUS)
        return self._with_lists_and_rules(errors, obj, old)

    def _with_lists_and_rules(self, errors: list[FieldError], obj: Object, old: Object | None) -> list[FieldError]:
        # An object that already has a repeated item anywhere may keep its repeats, and gain more.
        if self._lists and (faults := self._lists(obj)) and (old is None or not self._lists(old)):
            errors += _errors(faults, _ROOT)
        if self._rules is None:
            return errors
        if any(error.reason in _BLOCKS_RULES for error in errors):
            return [*errors, field.invalid(_ROOT, None, RULES_NOT_CHECKED)]
        tolerated: list[str] = []
        return [*errors, *self._rules(obj, old, tolerated), *map(field.tolerated, tolerated)]

    @property
    def _schema(self) -> Object:
        with self._lock:
            if self._load is not None:
                self._loaded = without_prose(self._load())
                self._load = None  # it may hold the whole definition
        return self._loaded

    @_compiled
    def _decode(self) -> Callable[[Object], tuple[Object, list[str]]]:
        return compile_decoder(self._schema | {EMBEDDED: True}, Mode(defaults=True))

    @_compiled
    def _prune(self) -> Callable[[Object], tuple[Object, list[str]]]:
        return compile_decoder(self._schema | {EMBEDDED: True}, Mode())

    @_compiled
    def _values(self) -> Check:
        return compile_check(self._schema)

    @_compiled
    def _status_values(self) -> Check:
        return compile_check(properties(self._schema).get("status", {}))

    @_compiled
    def _lists(self) -> Check | None:
        return compile_list_check(self._schema)

    @_compiled
    def _embedded(self) -> Check | None:
        return compile_embedded_check(self._schema | {EMBEDDED: False})

    @_compiled
    def _rules(self) -> Callable[[Object, Object | None, list[str]], list[FieldError]] | None:
        from resources.schema.cel.rules import compile_rules  # which imports this package's correlation

        rules = compile_rules(self._schema)
        return rules.validate if rules else None


def validate_value(schema: Object, value: Any, path: Path) -> list[FieldError]:
    """Check a value at `path` against any part of a schema, as a default is checked: no list types and no rules."""
    embedded = compile_embedded_check(schema)
    return _errors((embedded and embedded(value)) or value_faults(schema, value), path)


def unknown_fields(schema: Object, value: Any) -> list[str]:
    """The paths that pruning would drop from a value, outside the metadata of embedded resources."""
    return compile_decoder(schema, Mode(reads_resources=False))(value)[1]


def _errors(faults: Faults, path: Path) -> list[FieldError]:
    return list(dict.fromkeys(fault.error(path) for fault in faults)) if faults else []


def _ratcheted(faults: Faults, schema: Object, new: Any, old: Any, path: Path) -> list[FieldError]:
    if faults and old is not None:
        change = Change(schema, new, old)
        faults = [fault for fault in faults if not change.excuses(fault)]
    return _errors(faults, path)
