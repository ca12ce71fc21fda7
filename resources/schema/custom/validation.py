"""Compiles a schema's types, value constraints and junctors into one check."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from types import NoneType
from typing import Any

from resources.machinery import field
from resources.machinery.meta import Object
from resources.schema.custom import constraints
from resources.schema.custom.faults import Check, Fault, Faults, Naming, every, in_body, inside, joined
from resources.schema.custom.formats import string_format
from resources.schema.custom.structure import field_schema, member_schema, properties
from resources.schema.structural import INT_OR_STRING

# By the Python type of a value, what there is to check. Containers look in it themselves, which saves a call for each
# member, and both calls for a member that only needs to be of its type.
Table = dict[type, Check | None]

_TYPE_NAMES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
}
_NUMBER_FORMATS: dict[type, str] = {int: "int64", float: "float64"}
_UNCHECKED: Table = dict.fromkeys(_TYPE_NAMES)


def compile_check(schema: Object) -> Check:
    table = _table(schema, {})
    return lambda value: check(value) if (check := table[type(value)]) else None


def value_faults(schema: Object, value: Any) -> Faults:
    """As `compile_check`, for a schema that has only this value to check."""
    return check(value) if (check := _table(schema, {}, [type(value)])[type(value)]) else None


def null_faults(schema: Object, value: Any) -> Faults:
    """The fields whose null decoding would drop, because the schema neither allows it nor has a default."""
    faults = None
    if type(value) is list and (items := member_schema(schema, "items")):
        for position, item in enumerate(value):
            if more := null_faults(items, item):
                faults = inside(position, faults, more)
    for key, member in value.items() if type(value) is dict else ():
        if (child := field_schema(schema, key)) is None:
            continue
        if member is not None:
            more = null_faults(child, member)
        else:
            check = _type_check(child, NoneType, {}) if child.get("default") is None else None
            more = check(None) if check else None
        if more:
            faults = inside(key, faults, more)
    return faults


def _table(schema: Object, shared: dict[Any, Any], kinds: Iterable[type] = _TYPE_NAMES) -> Table:
    """`shared` holds the tables of bare types and the checks of wrong types, which a large schema repeats."""
    bare = (schema.get("type"),) if schema.keys() <= {"type", "default"} else None
    if bare in shared:
        known: Table = shared[bare]
        return known
    junctors = list(_junctor_checks(schema, shared))
    enum = [constraints.enum_check(schema["enum"])] if schema.get("enum") else []
    table = {}
    for kind in kinds:
        wrong = _type_check(schema, kind, shared)
        own = [] if kind is NoneType else [*junctors, *_own_checks(schema, kind, shared)]
        table[kind] = every([*filter(None, [wrong]), *own, *enum])
    if bare:
        shared[bare] = table
    return table


def _types(schema: Object) -> tuple[str, ...]:
    return ("integer", "string") if schema.get(INT_OR_STRING) else (schema["type"],) if schema.get("type") else ()


def _has_string_format(schema: Object) -> bool:
    return schema.get("type", "string") == "string" and string_format(schema.get("format", "")) is not None


def _type_check(schema: Object, kind: type, shared: dict[Any, Any]) -> Check | None:
    types, name = _types(schema), _TYPE_NAMES[kind]
    wanted = ",".join(types)
    if name in types or (kind is int and "number" in types):
        return None
    if kind is NoneType:
        if schema.get("nullable") or not types:
            return None
    elif _has_string_format(schema):
        if kind in (str, list) and "integer" not in types:  # Kubernetes lets a list pass for a formatted string
            return None
        if kind not in (str, list):  # The message then compares formats, of which only numbers have one.
            wanted, name = schema["format"], _NUMBER_FORMATS.get(kind, "")
    elif not types:
        return None

    def check(value: Any) -> Faults:
        if kind is float and "integer" in types and constraints.is_whole(value):
            return None
        return [constraints.wrong_type(wanted, name)]

    known: Check = shared.setdefault((kind, types, wanted), check)
    return known


def _own_checks(schema: Object, kind: type, shared: dict[Any, Any]) -> Iterator[Check]:
    if kind is str:
        yield from constraints.string_checks(schema)
    elif kind in (int, float):
        yield from constraints.number_checks(schema, kind)
    elif kind is list:
        if items := member_schema(schema, "items"):
            yield _items(_table(items, shared))
        yield from _size_checks(schema, "Items")
    elif kind is dict:
        yield from _size_checks(schema, "Properties")
        if schema.get("additionalProperties") is False:
            yield _closed(frozenset(properties(schema)))
        if schema.keys() & {"properties", "additionalProperties", "required"}:
            yield _fields(schema, shared)


def _size_checks(schema: Object, noun: str) -> Iterator[Check]:
    least, most = schema.get(f"min{noun}", 0), schema.get(f"max{noun}", math.inf)

    def check(value: Any) -> Faults:
        size = len(value)
        if least <= size <= most:
            return None
        few = (
            [Fault(field.invalid, size, in_body(f"should have at least {least} {noun.lower()}"))]
            if size < least
            else []
        )
        return [*few, Fault(field.too_many, size, most)] if size > most else few

    if least or most != math.inf:
        yield check


def _items(table: Table) -> Check:
    def check(value: list[Any]) -> Faults:
        faults = None
        for position, item in enumerate(value):
            if (one := table[type(item)]) and (more := one(item)):
                faults = inside(position, faults, more)
        return faults

    return check


def _closed(names: frozenset[str]) -> Check:
    return lambda value: [
        Fault(field.invalid, key, Naming("", f".{field.unquoted(key)} in body is a forbidden property"))
        for key in value
        if key not in names
    ]


def _fields(schema: Object, shared: dict[Any, Any]) -> Check:
    table_for = {name: _table(child, shared) for name, child in properties(schema).items()}.get
    additional = member_schema(schema, "additionalProperties")
    other = _table(additional, shared) if additional else _UNCHECKED
    required = tuple(schema.get("required") or ())

    def check(value: Object) -> Faults:
        faults = None
        for key, member in value.items():
            if (one := table_for(key, other)[type(member)]) and (more := one(member)):
                faults = inside(key, faults, more)
        for name in required:
            if name not in value:
                faults = joined(faults, [Fault(field.required, child=name)])
        return faults

    return check


def _junctor_checks(schema: Object, shared: dict[Any, Any]) -> Iterator[Check]:
    for keyword, build in (("anyOf", _any_of), ("oneOf", _one_of), ("allOf", _all_of)):
        if branches := schema.get(keyword):
            yield build([(branch, _table(branch, shared)) for branch in branches])
    if (negated := member_schema(schema, "not")) is not None:
        table = _table(negated, shared)
        yield lambda value: None if _run(table, value) else [_summary("must not validate the schema (not)")]


Branches = list[tuple[Object, Table]]


def _run(table: Table, value: Any) -> Faults:
    """Check a value against one branch of a junctor."""
    check = table[type(value)]
    faults = check(value) if check else None
    for fault in faults or ():
        fault.junctor_depth = len(fault.steps)
    return faults


def _summary(detail: str) -> Fault:
    return Fault(field.invalid, "", Naming('"', f'" {detail}'), located=False)


def _any_of(branches: Branches) -> Check:
    def check(value: Any) -> Faults:
        failures = []
        for schema, table in branches:
            if not (faults := _run(table, value)):
                return None
            failures.append((schema, faults))
        return [_summary("must validate at least one schema (anyOf)"), *_nearest(failures, value)]

    return check


def _one_of(branches: Branches) -> Check:
    def check(value: Any) -> Faults:
        failures = [(schema, faults) for schema, table in branches if (faults := _run(table, value))]
        matched = len(branches) - len(failures)
        if matched == 1:
            return None
        found = f"{matched} valid alternatives" if matched else "none valid"
        summary = _summary(f"must validate one and only one schema (oneOf). Found {found}")
        return [summary] if matched else [summary, *_nearest(failures, value)]

    return check


def _all_of(branches: Branches) -> Check:
    def check(value: Any) -> Faults:
        failures = [faults for _, table in branches if (faults := _run(table, value))]
        if not failures:
            return None
        ending = ". None validated" if len(failures) == len(branches) else ""
        return [*chain(*failures), _summary(f"must validate all the schemas (allOf){ending}")]

    return check


def _nearest(failures: list[tuple[Object, list[Fault]]], value: Any) -> list[Fault]:
    """Of alternatives that all fail, Kubernetes reports the first among those that look at most of the value."""
    return max(failures, key=lambda failure: _reach(failure[0], value))[1]


def _reach(schema: Object, value: Any) -> int:
    """How much of a value a schema looks at, weighed so that alternatives rank as they do in Kubernetes."""
    kind, types = type(value), _types(schema)
    reach = int(_TYPE_NAMES[kind] in types)
    if value is None:
        return reach or int(not types)
    reach += {bool: 4, int: 6, float: 6, list: 6}.get(kind, 5) + bool(types)
    if _has_string_format(schema):
        reach += 3 if kind is str else 1
    reach += sum(_reach(branch, value) for branch in schema.get("allOf") or ())
    for keyword in ("anyOf", "oneOf"):
        reach += max((_reach(branch, value) for branch in schema.get(keyword) or ()), default=0)
    if kind is list and (items := member_schema(schema, "items")) is not None:
        reach += sum(_reach(items, item) for item in value)
    elif kind is dict:
        reach += sum(_reach(child, value[key]) for key in value if (child := field_schema(schema, key)) is not None)
    return reach
