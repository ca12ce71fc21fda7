"""Pruning and defaulting, in one walk that copies the object.

A value of the wrong type is kept, for validation to report. Only the fields of a resource can make decoding fail.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from resources.concurrency.event_loop import spend
from resources.machinery import limits
from resources.machinery.meta import Object, clone
from resources.schema.base import WrongShape
from resources.schema.builtin import LONGEST_PATH, MOST_UNKNOWN_FIELDS
from resources.schema.custom.structure import OBJECT_META, TYPE_FIELDS, member_schema, properties
from resources.schema.structural import EMBEDDED, PRESERVE


class _Walk(list[str]):
    """The paths of the unknown fields so far, and how many more bytes of defaults the object may take."""

    room = limits.BODY_BYTES


# Takes a value and a list to which it adds the paths of unknown fields. A path is relative to the value: containers
# prefix it on the way out, so a body with nothing to report builds no path at all.
Decoder = Callable[[Any, _Walk], Any]
# How to read a member of an object, what stands in for a null, and whether a null with no stand-in is kept.
_Member = tuple[Decoder, Any, bool]

_EXACT_INTEGERS = 1 << 53  # below this, a float holds every integer
_LARGEST_INTEGER = (1 << 63) - 1


class _Unreadable(Exception):
    """A field of a resource has the wrong type. `path` grows as the paths of unknown fields do."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(problem)
        self.path, self.problem = path, problem


@dataclass(frozen=True, slots=True)
class Mode:
    defaults: bool = False
    prunes: bool = True
    reads_resources: bool = True  # if not, `apiVersion`, `kind` and `metadata` are kept as they are


def compile_decoder(schema: Object, mode: Mode) -> Callable[[Any], tuple[Any, list[str]]]:
    """A function that gives a pruned copy of a value and the paths of its unknown fields, or raises WrongShape."""
    walk = _compile(schema, mode)

    def decode(value: Any) -> tuple[Any, list[str]]:
        unknown = _Walk()
        try:
            decoded = walk(value, unknown)
        except _Unreadable as error:
            raise WrongShape(f"{_shown(error.path)}{error.problem}") from None
        return decoded, sorted(map(_shown, unknown)) if unknown else []

    return decode


def _shown(path: str) -> str:
    return path.removeprefix(".")[:LONGEST_PATH]


def _report(step: str, unknown: _Walk) -> None:
    if len(unknown) < MOST_UNKNOWN_FIELDS:
        unknown.append(f".{step[:LONGEST_PATH]}")


def _prefix(step: str, unknown: _Walk, start: int) -> None:
    unknown[start:] = [step[:LONGEST_PATH] + path for path in unknown[start:]]


def _number(value: Any) -> Any:
    """A number as Go writes it back, where 1.0 is 1 and an integer past 64 bits is a float."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < _EXACT_INTEGERS else value
    return float(value) if type(value) is int and value > _LARGEST_INTEGER else value


def _keep(value: Any, unknown: _Walk) -> Any:
    kind = type(value)
    if kind is str:
        return value
    if kind is dict:
        return {key: _keep(member, unknown) for key, member in value.items()}
    return [_keep(item, unknown) for item in value] if kind is list else _number(value)


def _leaf(value: Any, unknown: _Walk) -> Any:
    """For a place where the schema knows no field."""
    kind = type(value)
    if kind is dict:
        for key in value:
            _report(key, unknown)
        return {}
    return _list_of_leaves(value, unknown) if kind is list else _number(value)


def _compile(schema: Object, mode: Mode, *, preserve: bool = False) -> Decoder:
    """`preserve` is inherited by the items of a list alone: pruning resumes in declared fields."""
    preserve = preserve or not mode.prunes or bool(schema.get(PRESERVE))
    otherwise = _keep if preserve else _leaf
    if (items := member_schema(schema, "items")) is not None:
        return _list(_compile(items, mode, preserve=preserve), _stand_in(items, mode), otherwise)
    if schema.get(EMBEDDED) or schema.get("properties") or "additionalProperties" in schema:
        return _object(schema, mode, otherwise)
    return otherwise


def _default(schema: Object, mode: Mode) -> Any:
    return clone(schema.get("default")) if mode.defaults else None


def _fill(read: Decoder, default: Any, unknown: _Walk) -> Any:
    """Many empty items that each take a large default would otherwise multiply without bound."""
    size = len(orjson.dumps(default))
    spend(size)
    unknown.room -= size
    if unknown.room < 0:
        raise _Unreadable("", f" would take more than {limits.BODY_BYTES} bytes of defaults")
    reported = len(unknown)
    value = read(default, unknown)
    del unknown[reported:]  # they are not the client's fields
    return value


def _stand_in(schema: Object, mode: Mode) -> Any:
    return None if schema.get("nullable") else _default(schema, mode)


def _keeps_null(schema: Object) -> bool:
    return bool(schema.get("nullable")) or schema.get("default") is not None


def _member(schema: Object, mode: Mode) -> _Member:
    return _compile(schema, mode), _stand_in(schema, mode), _keeps_null(schema)


def _list(read: Decoder, stand_in: Any, otherwise: Decoder) -> Decoder:
    def decode(value: Any, unknown: _Walk) -> Any:
        if type(value) is not list:
            return otherwise(value, unknown)
        items: list[Any] = []
        reported = len(unknown)
        try:
            for item in value:
                if type(item) is str:
                    items.append(item)
                elif item is None:
                    items.append(_fill(read, stand_in, unknown))
                else:
                    items.append(read(item, unknown))
                    if unknown and len(unknown) > reported:
                        _prefix(f"[{len(items) - 1}]", unknown, reported)
                        reported = len(unknown)
        except _Unreadable as error:
            error.path = f"[{len(items)}]{error.path}"
            raise
        return items

    return decode


_list_of_leaves = _list(_leaf, None, _leaf)


def _object(schema: Object, mode: Mode, otherwise: Decoder) -> Decoder:
    declared = properties(schema)
    members = {name: _member(child, mode) for name, child in declared.items()}
    other: _Member | None = None
    if (additional := member_schema(schema, "additionalProperties")) is not None:
        other = _member(additional, mode)
    elif "additionalProperties" in schema:
        other = _leaf, None, True
    elif otherwise is _keep:
        other = _keep, None, True
    resource = schema.get(EMBEDDED) and mode.reads_resources
    if resource:
        members |= _resource_members(declared, mode)
    elif schema.get(EMBEDDED):
        members |= dict.fromkeys((*TYPE_FIELDS, "metadata"), (_keep, None, True))
    defaults = [(name, members[name][0], _default(child, mode)) for name, child in declared.items()]
    defaults = [entry for entry in defaults if entry[2] is not None]
    member_for = members.get

    def decode(value: Any, unknown: _Walk) -> Any:
        if type(value) is not dict:
            return otherwise(value, unknown)
        if resource:
            _check_type_fields(value, declared)
        obj = {}
        for key, item in value.items():
            member, kind = member_for(key, other), type(item)
            if member is None:
                _report(key, unknown)
            elif kind is str or (kind is int and item <= _LARGEST_INTEGER):
                obj[key] = item
            elif item is not None:
                reported = len(unknown)
                try:
                    obj[key] = member[0](item, unknown)
                except _Unreadable as error:
                    error.path = f".{key}{error.path}"
                    raise
                if len(unknown) > reported:
                    _prefix(f".{key}", unknown, reported)
            elif member[2]:
                obj[key] = _fill(member[0], member[1], unknown)
        for name, read, default in defaults:
            if name not in obj:
                obj[name] = _fill(read, default, unknown)
        return obj

    return decode


def _check_type_fields(resource: Object, declared: Object) -> None:
    for name in TYPE_FIELDS:
        value = resource.get(name, "")
        if type(value) is not str and not (value is None and name in declared and not _keeps_null(declared[name])):
            raise _Unreadable(f".{name}", " must be a string")
    if (metadata := resource.get("metadata")) is not None and type(metadata) is not dict:
        raise _Unreadable(".metadata", " must be an object")


def _resource_members(declared: Object, mode: Mode) -> dict[str, _Member]:
    members: dict[str, _Member] = {name: (_keep, None, True) for name in TYPE_FIELDS if name not in declared}
    schema = declared.get("metadata", {"nullable": True})
    # ObjectMeta says which fields exist, and the schema can only drop their nulls and add defaults.
    fill, stand_in, keeps_null = _member(schema, Mode(mode.defaults, prunes=False))
    shaped = bool(properties(schema))
    drop_nulls = _compile(schema, Mode(prunes=False))

    def decode(value: Any, unknown: _Walk) -> Any:
        try:
            metadata, strays = OBJECT_META.decode(drop_nulls(value, unknown) if shaped else value)
        except WrongShape as error:
            raise _Unreadable("", f".{error}") from None
        for path in strays:
            _report(path, unknown)
        return fill(metadata, unknown) if shaped else metadata

    return members | {"metadata": (decode, stand_in, keeps_null)}
