"""What Kubernetes' extensions ask of a value: unique items in set and map lists, and well-formed embedded resources.

These walks visit only the parts of an object where the schema has such a thing.
"""

from collections.abc import Callable, Hashable
from typing import Any

from resources.machinery import field, syntax
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.validation import METADATA, Errors, validate_object_meta
from resources.schema.base import WrongShape
from resources.schema.custom.correlation import identity, item_key
from resources.schema.custom.faults import Check, Fault, Faults, Key, every, inside
from resources.schema.custom.structure import OBJECT_META, TYPE_FIELDS, member_schema, properties
from resources.schema.structural import EMBEDDED, LIST_MAP_KEYS, LIST_TYPE


def compile_list_check(schema: Object) -> Check | None:
    return _walk(schema, _uniqueness)


def compile_embedded_check(schema: Object) -> Check | None:
    return _walk(schema, lambda node: _embedded if node.get(EMBEDDED) else None)


def _walk(schema: Object, check_for: Callable[[Object], Check | None]) -> Check | None:
    checks = [own] if (own := check_for(schema)) else []
    if fields := [(name, one) for name, child in properties(schema).items() if (one := _walk(child, check_for))]:
        checks.append(_in_fields(fields))
    if (values := member_schema(schema, "additionalProperties")) and (one := _walk(values, check_for)):
        checks.append(_in_members(dict, one))
    if (items := member_schema(schema, "items")) and (one := _walk(items, check_for)):
        checks.append(_in_members(list, one))
    return every(checks)


def _in_fields(fields: list[tuple[str, Check]]) -> Check:
    def check(value: Any) -> Faults:
        faults = None
        if type(value) is dict:
            for name, one in fields:
                if name in value and (more := one(value[name])):
                    faults = inside(name, faults, more)
        return faults

    return check


def _in_members(kind: type[Any], one: Check) -> Check:
    def check(value: Any) -> Faults:
        faults = None
        if isinstance(value, kind):
            for step, member in value.items() if kind is dict else enumerate(value):
                if more := one(member):
                    faults = inside(Key(step) if kind is dict else step, faults, more)
        return faults

    return check


def _uniqueness(schema: Object) -> Check | None:
    if schema.get(LIST_TYPE) == "map":
        return _map_list(schema.get(LIST_MAP_KEYS) or [])
    return _set_list if schema.get(LIST_TYPE) == "set" else None


def _repeats(keys: list[Hashable], shown: Callable[[int], Any]) -> Faults:
    """A key is reported once, where it occurs for the second time."""
    faults, counts = None, dict.fromkeys(keys, 0)
    for position, key in enumerate(keys):
        counts[key] += 1
        if counts[key] == 2:
            faults = inside(position, faults, [Fault(field.duplicate, shown(position))])
    return faults


def _set_list(value: Any) -> Faults:
    if type(value) is not list:
        return None
    keys = [item if type(item) is str else identity(item) for item in value]
    return _repeats(keys, value.__getitem__) if len(set(keys)) < len(keys) else None


def _map_list(names: list[str]) -> Check:
    first = names[0] if names else ""

    def check(value: Any) -> Faults:
        if type(value) is not list:
            return None
        try:
            if len({item[first] for item in value}) == len(value):
                return None  # the usual case: one key tells all the items apart
        except (KeyError, TypeError):
            pass
        for position, item in enumerate(value):
            if item is not None and type(item) is not dict:
                return inside(
                    position, None, [Fault(field.invalid, item, "must be an object for an array of list-type map")]
                )
        items = [item or {} for item in value]
        keys = [item_key(names, item) for item in items]
        return _repeats(
            keys, lambda position: {name: items[position][name] for name in sorted(names) if name in items[position]}
        )

    return check


def _embedded(value: Any) -> Faults:
    if type(value) is not dict:
        return None
    return [Fault(_moved, error, child=error.path.text) for error in _resource_errors(value)]


def _moved(path: Path, error: FieldError) -> FieldError:
    return FieldError(error.reason, path, error.message)


def _resource_errors(resource: Object) -> Errors:
    for name in TYPE_FIELDS:
        path, value = Path(name), resource.get(name)
        if name not in resource:
            yield field.required(path)
        elif not isinstance(value, str):
            yield field.invalid(path, value, "must be a string")
        elif not value:
            yield field.invalid(path, value, "must not be empty")
        elif name == "apiVersion" and value.count("/") > 1:
            yield field.invalid(path, value, f"unexpected GroupVersion string: {field.unquoted(value)}")
        elif name == "kind" and (fault := syntax.dns_1035_label(value.lower())):
            yield field.invalid(path, value, f"may have mixed case, but should otherwise match: {fault}")
    try:
        metadata = OBJECT_META.normalize(resource.get("metadata", {}))
    except WrongShape as error:  # only a default can be of the wrong shape: objects have been decoded
        yield field.invalid(METADATA, field.OMITTED, str(error))
    else:
        yield from validate_object_meta({"name": "unnamed"} | metadata, _name_prefix)
        for position, entry in enumerate(metadata.get("managedFields", ())):
            yield from _managed_fields_errors(entry, METADATA.child("managedFields").index(position))


def _name_prefix(text: str) -> str | None:
    """Dots alone are a fine start for a name. Whole names are also checked as path segments."""
    return None if text in (".", "..") else syntax.path_segment(text)


def _managed_fields_errors(entry: Object, path: Path) -> Errors:
    if (operation := entry.get("operation", "")) not in ("Apply", "Update"):
        yield field.invalid(path.child("operation"), operation, "must be Apply or Update")
    if entry.get("fieldsType", "FieldsV1") != "FieldsV1":
        yield field.invalid(path.child("fieldsType"), entry["fieldsType"], "must be FieldsV1")
    if not entry.get("manager", "").isprintable():
        yield field.invalid(path.child("manager"), entry["manager"], "must hold only printable characters")
    for name, longest in (("manager", 128), ("subresource", 256)):
        if len(entry.get(name, "").encode()) > longest:
            yield field.too_long(path.child(name), longest)
