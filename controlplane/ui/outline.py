"""A schema as a tree of fields to read. A large one is cut off, and the rest is asked for branch by branch."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from resources.machinery.errors import NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object

MOST_FIELDS = 400  # in one reply
_MOST_LEVELS = 5
_INDEX = re.compile(r"\[[0-9*]*\]")  # as in `spec.listeners[0].port`, which a fault may name
_CONSTRAINTS = {
    "format": "Format",
    "pattern": "Pattern",
    "minimum": "Minimum",
    "exclusiveMinimum": "Minimum is excluded",
    "maximum": "Maximum",
    "exclusiveMaximum": "Maximum is excluded",
    "multipleOf": "Multiple of",
    "minLength": "Shortest",
    "maxLength": "Longest",
    "minItems": "Fewest items",
    "maxItems": "Most items",
    "minProperties": "Fewest entries",
    "maxProperties": "Most entries",
    "nullable": "May be null",
    "allOf": "All of",
    "anyOf": "Any of",
    "oneOf": "One of",
    "not": "Not",
    "x-kubernetes-list-type": "List type",
    "x-kubernetes-list-map-keys": "List keys",
    "x-kubernetes-map-type": "Map type",
    "x-kubernetes-preserve-unknown-fields": "Keeps unknown fields",
    "x-kubernetes-embedded-resource": "Is an object of its own",
}


class Field(NamedTuple):
    """A list or a map is one field with its elements: their properties are its children."""

    path: tuple[str, ...]
    schema: Object
    required: bool = False
    levels: int = 0  # how many below it are shown at once

    @property
    def layers(self) -> list[Object]:
        """Its schema, then that of its elements, and so on."""
        layers = [self.schema]
        while isinstance(inner := layers[-1].get("items", layers[-1].get("additionalProperties")), dict):
            layers.append(inner)
        return layers

    @property
    def type(self) -> str:
        *containers, element = self.layers
        name = "integer or string" if element.get("x-kubernetes-int-or-string") else element.get("type", "any")
        return "".join("list of " if "items" in each else "map of " for each in containers) + str(name)

    @property
    def description(self) -> str:
        return next((each["description"] for each in self.layers if each.get("description")), "")

    @property
    def default(self) -> str:
        return _json(self.schema["default"]) if "default" in self.schema else ""

    @property
    def choices(self) -> list[str]:
        return [_json(choice) for each in self.layers for choice in each.get("enum", ())]

    @property
    def rules(self) -> list[Object]:
        return [rule for each in self.layers for rule in each.get("x-kubernetes-validations", ())]

    @property
    def constraints(self) -> list[tuple[str, str]]:
        return [
            (_CONSTRAINTS[key] + (" (each)" if depth else ""), value if isinstance(value, str) else _json(value))
            for depth, layer in enumerate(self.layers)
            for key, value in layer.items()
            if key in _CONSTRAINTS
        ]

    @property
    def width(self) -> int:
        return len(self.layers[-1].get("properties", ()))

    @property
    def query(self) -> str:
        return urlencode({"field": self.path}, doseq=True)

    @property
    def shown(self) -> list["Field"]:
        return list(islice(self.children(), MOST_FIELDS))

    def children(self) -> Iterator["Field"]:
        element = self.layers[-1]
        required = set(element.get("required", ()))
        for name, schema in element.get("properties", {}).items():
            yield Field((*self.path, name), schema, name in required, max(self.levels - 1, 0))


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def branch(schema: Object, path: Sequence[str]) -> Field:
    """The field at a path, with as many levels below it as fit in a reply."""
    field = Field((), schema)
    for name in path:
        if (child := next((each for each in field.children() if each.path[-1] == name), None)) is None:
            raise NotFound(f"The schema has no field {show(name)} there.")
        field = child
    level, count, levels = [field], 0, 0
    while levels < _MOST_LEVELS and (count := count + sum(each.width for each in level)) <= MOST_FIELDS:
        level, levels = [child for each in level for child in each.children()], levels + 1
    return field._replace(levels=max(levels, 1))


def search(schema: Object, text: str) -> list[Field]:
    """The fields whose name holds the text, the shallowest first. With dots, it must match their parents too."""
    fields, text = list(Field((), schema).children()), _INDEX.sub("", text).strip(".").casefold()
    for field in fields:
        fields += field.children()
    return [field for field in fields if text in ".".join(field.path[-1 - text.count(".") :]).casefold()]
