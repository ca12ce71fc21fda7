"""The limit on what a default grows to.

The items of a default take defaults in turn, so a few nested lists could stand for more than any object can hold.
Sizes are worked out from the bottom up, and nothing is expanded.
"""

from typing import Any

from resources.machinery import field
from resources.machinery.field import FieldError, Path
from resources.machinery.limits import BODY_BYTES
from resources.machinery.meta import Object
from resources.schema.structural import Place, property_path


class _Sizes:
    """About how many bytes values take under one schema, once their defaults are filled in."""

    def __init__(self, schema: Object, path: Path, errors: list[FieldError]) -> None:
        self._fields = {
            name: _Sizes(member, property_path(path, name), errors)
            for name, member in schema.get("properties", {}).items()
        }
        self._members = {
            keyword: _Sizes(schema[keyword], path.child(keyword), errors)
            for keyword in ("items", "additionalProperties")
            if isinstance(schema.get(keyword), dict)
        }
        self._all_absent = sum(len(name) + sizes.default for name, sizes in self._fields.items() if sizes.default)
        self.default: int = self.of(schema["default"]) if "default" in schema else 0
        if self.default > BODY_BYTES and not errors:
            errors.append(field.too_long(path.child("default"), BODY_BYTES, "bytes with the defaults inside it"))

    def of(self, value: Any) -> int:
        if isinstance(value, list):
            return 1 + sum(_size(self._members.get("items"), item) for item in value)
        if not isinstance(value, dict):
            return 1 + len(value) if isinstance(value, str) else 1
        size = 1 + self._all_absent
        for name, member in value.items():
            declared = self._fields.get(name)
            size += _size(declared or self._members.get("additionalProperties"), member)
            size += -declared.default if declared and declared.default else len(name)
        return size


_UNDECLARED = _Sizes({}, Path(), [])


def _size(sizes: _Sizes | None, value: Any) -> int:
    sizes = sizes or _UNDECLARED
    return max(sizes.default, 1) if value is None else sizes.of(value)


def _can_grow(place: Place) -> bool:
    return isinstance(place.schema.get("default"), (dict, list))


def validate_expansion(places: list[Place]) -> list[FieldError]:
    errors: list[FieldError] = []
    for place in places:
        if _can_grow(place) and not any(_can_grow(parent) for _, parent in place.ancestry()):
            _Sizes(place.schema, place.path, errors)
    return errors
