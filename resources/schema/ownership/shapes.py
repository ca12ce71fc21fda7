"""How each part of an object is owned and merged, as its schema says."""

from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from resources.machinery.meta import Object
from resources.schema.base import Schema
from resources.schema.ownership.fields import SELF, Fields, key_step, value_step
from resources.schema.structural import LIST_MAP_KEYS, LIST_TYPE, MAP_TYPE


class Shape:
    """A map is owned member by member unless it is atomic. A list is owned whole unless it is a set or has keys."""

    def __init__(self, schema: Object) -> None:
        self._schema = schema
        self.declared: Object = schema.get("properties") or {}
        self._members: dict[str, Shape] = {}  # filled on use, since a schema may be large or cyclic
        self._rest: Shape | None = None
        kind = schema.get("type")
        self.splits_maps = kind in ("object", None) and schema.get(MAP_TYPE) != "atomic"
        self.is_typed = kind is not None
        merge_key = schema.get("x-kubernetes-patch-merge-key")
        by_patch = ("map" if merge_key else "set") if "merge" in schema.get("x-kubernetes-patch-strategy", "") else ""
        list_type = schema.get(LIST_TYPE, by_patch) if kind == "array" else ""
        self.splits_lists = list_type in ("map", "set")
        self._keys: list[str] = (schema.get(LIST_MAP_KEYS) or [merge_key]) if list_type == "map" else []

    def member(self, name: str) -> "Shape":
        if name not in self.declared:
            return self.rest
        if (shape := self._members.get(name)) is None:
            shape = self._members[name] = Shape(self.declared[name])
        return shape

    @property
    def rest(self) -> "Shape":
        """Of a list's items, or of the members that a map does not declare."""
        if self._rest is None:
            schema = self._schema.get("items") or self._schema.get("additionalProperties")
            self._rest = Shape(schema) if isinstance(schema, dict) else _undeclared()
        return self._rest

    def step(self, item: Any) -> str:
        """What names an item of a list that is split. An item that lacks a key is named by that key's default."""
        if not (self._keys and isinstance(item, dict)):
            return value_step(item)
        keys = {}
        for name in self._keys:
            if name in item:
                keys[name] = item[name]
            elif (default := self.rest.declared.get(name, {}).get("default")) is not None:
                keys[name] = default
        return key_step(keys)

    def items(self, value: list[Any]) -> dict[str, Any]:
        """By step. Items that share one, which some built-in lists allow, count as one value: a list of them."""
        found = {self.step(item): item for item in value}
        if len(found) < len(value):
            grouped: dict[str, list[Any]] = {step: [] for step in found}
            for item in value:
                grouped[self.step(item)].append(item)
            return {step: group[0] if len(group) == 1 else tuple(group) for step, group in grouped.items()}
        return found

    def fit(self, owned: Fields) -> Fields:
        """The set with each atomic field in place of the parts of it. It is `owned` itself if there are none."""
        result = owned
        for step, below in owned.items():
            if below and step != SELF:
                shape = self.member(step[2:]) if step[0] == "f" else self.rest
                if shape is _undeclared():
                    continue
                fitted = shape.fit(below) if shape.splits_maps or shape.splits_lists else {}
                if fitted is not below:
                    result = dict(owned) if result is owned else result
                    result[step] = fitted
        return result


@cache
def _undeclared() -> Shape:
    return Shape({})


_of_schemas: WeakKeyDictionary[Schema, Shape] = WeakKeyDictionary()


def shape_of(schema: Schema) -> Shape:
    if (shape := _of_schemas.get(schema)) is None:
        shape = _of_schemas[schema] = Shape(schema.tree)
    return shape
