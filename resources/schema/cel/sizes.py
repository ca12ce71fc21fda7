"""The largest value that a schema admits, and how many such values fit in a request."""

from functools import cached_property

from resources.machinery.limits import BODY_BYTES
from resources.machinery.meta import Object
from resources.schema.cel import shapes

_CONTENT_BYTES = BODY_BYTES - 2  # inside the quotes or brackets
_BYTES_PER_CHARACTER = 4
_SHORTEST = {"boolean": 4, "string": 2, "array": 2}
_SHORTEST_TIMES = {"duration": 3, "date": 12, "date-time": 21}
_LONGEST_TIMES = {"duration": 32, "date": 12, "date-time": 32}
_KINDS = frozenset({"list", "map", "object", "string", "bytes", "dyn"})


class Bounds:
    """Of one schema. Each is worked out once, however many rules ask."""

    def __init__(self, schema: Object) -> None:
        self.schema = schema
        kind = shapes.kind_of(schema) or "dyn"
        self.kind = kind if kind in _KINDS else "scalar"

    @cached_property
    def properties(self) -> dict[str, "Bounds"]:
        return {name: Bounds(member) for name, member in self.schema.get("properties", {}).items()}

    @cached_property
    def fields(self) -> dict[str, "Bounds"]:
        """By the names that rules use."""
        fields = shapes.fields(self.schema)
        return {spelling: self.properties.get(name) or Bounds(member) for spelling, name, member in fields}

    @cached_property
    def item(self) -> "Bounds | None":
        """Of a list's items or a map's values."""
        return Bounds(member) if (member := shapes.members(self.schema)) else None

    @cached_property
    def shortest_json(self) -> int:
        declared = self.schema.get("type", "")
        if declared == "string" and self.schema.get("format") in _SHORTEST_TIMES:
            return _SHORTEST_TIMES[self.schema["format"]]
        if declared != "object":
            return _SHORTEST.get(declared, 1)
        required = {name: self.properties[name] for name in self.schema.get("required", ()) if name in self.properties}
        return 2 + sum(
            len(name) + len('"":,') + member.shortest_json
            for name, member in required.items()
            if "default" not in member.schema and shapes.is_visible(member.schema)
        )

    @property
    def most_occurrences(self) -> int:
        return BODY_BYTES // (self.shortest_json + 1)

    @cached_property
    def size(self) -> int:
        """The most items, entries or bytes; 0 for a value that has no size."""
        schema = self.schema
        match self.kind:
            case "list" if self.item:
                size = schema.get("maxItems", _CONTENT_BYTES // (self.item.shortest_json + len(",")))
            case "map" if self.item:
                size = schema.get("maxProperties", _CONTENT_BYTES // (self.item.shortest_json + len('"kk":,')))
            case "string" | "dyn" if "maxLength" in schema:
                size = schema["maxLength"] * _BYTES_PER_CHARACTER
            case "string" if schema.get("enum"):
                size = max(len(choice.encode()) if isinstance(choice, str) else 0 for choice in schema["enum"])
            case "string" | "bytes" | "dyn":
                size = schema.get("maxLength", _CONTENT_BYTES)
            case _:
                size = _LONGEST_TIMES.get(schema.get("format", ""), 0)
        return max(int(size), 0)
