"""The forms in which objects can be asked for: as they are, as a Table, or as their metadata alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import orjson

from resources.machinery.errors import BadRequest, NotAcceptable
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind
from resources.registry import codec
from resources.registry.columns import Column
from resources.registry.resource import Resource
from resources.schema.projection import parser_of
from resources.storage.rows import Row

TABLE, METADATA, METADATA_LIST = "Table", "PartialObjectMetadata", "PartialObjectMetadataList"
FORMS = frozenset(
    GroupVersionKind("meta.k8s.io", version, kind)
    for version in ("v1", "v1beta1")
    for kind in (TABLE, METADATA, METADATA_LIST)
)


@dataclass(frozen=True)
class Form:
    """A form other than the object's own."""

    kind: GroupVersionKind
    columns: Sequence[Column]
    include_object: str

    def __post_init__(self) -> None:
        if self.is_table and self.include_object not in ("", "None", "Metadata", "Object"):
            raise BadRequest(f"includeObject must be None, Metadata or Object, not {show(self.include_object)}")

    @property
    def is_table(self) -> bool:
        return self.kind.kind == TABLE

    @cached_property
    def _conditions(self) -> Callable[[Object], list[Object] | None] | None:
        return next((column.conditions for column in self.columns if column.conditions), None)

    def require(self, wanted: str) -> None:
        """Refuse the metadata of one object where there is a list, and the reverse."""
        if self.kind.kind not in (TABLE, wanted):
            raise NotAcceptable(f"this reply cannot be a {self.kind.kind}; ask for {wanted}")

    def of_object(self, obj: Object, *, headings: bool = True) -> Object:
        if not self.is_table:
            return self._metadata_of(obj)
        version = obj["metadata"].get("resourceVersion")
        return self._table([obj], {"resourceVersion": version} if version else {}, headings)

    def empty_list(self, metadata: Object) -> Object:
        if self.is_table:
            return self._table([], metadata, headings=True)
        return {**self._type(METADATA_LIST), "metadata": metadata, "items": []}

    def items(self, resource: Resource, rows: list[Row]) -> list[bytes]:
        """What a list in this form holds for each object, as JSON."""
        if not codec.are_as_served(resource, rows):  # A conversion may be a call, so make only one.
            shown = self._row if self.is_table else self._metadata_of
            return [orjson.dumps(shown(obj)) for obj in codec.decode_all(resource, rows)]
        held = self._held_json(resource, rows)
        if not self.is_table:
            return held
        cells, conditions = [column.cell for column in self.columns], self._conditions
        return [
            b'{"cells":%b,%b"object":%b}'
            % (
                orjson.dumps([cell(obj) for cell in cells]),
                b'"conditions":%b,' % orjson.dumps(found) if conditions and (found := conditions(obj)) else b"",
                text,
            )
            for obj, text in zip(self._read(resource, rows), held, strict=True)
        ]

    def _read(self, resource: Resource, rows: list[Row]) -> Iterator[Object]:
        """As much of each object as the columns read."""
        if any(column.reads is None for column in self.columns):
            return (codec.decode(resource, row) for row in rows)
        parse = parser_of(frozenset(path for column in self.columns for path in column.reads or ()))
        return (parse(row.body) for row in rows)

    def _held_json(self, resource: Resource, rows: list[Row]) -> list[bytes]:
        """As `_held`, but cut out of the stored bodies."""
        if self.is_table and self.include_object in ("None", "Object"):
            return codec.to_json(resource, rows) if self.include_object == "Object" else [b"null"] * len(rows)
        return codec.only_metadata(rows, orjson.dumps(self._type(METADATA))[1:-1] + b",")

    def column_definitions(self) -> list[Object]:
        return [
            {name: getattr(column, name) for name in ("name", "type", "format", "description", "priority")}
            for column in self.columns
        ]

    def _type(self, kind: str) -> Object:
        return {"kind": kind, "apiVersion": self.kind.api_version}

    def _metadata_of(self, obj: Object) -> Object:
        return {**self._type(METADATA), "metadata": obj["metadata"]}

    def _table(self, objects: list[Object], metadata: Object, headings: bool) -> Object:
        definitions = self.column_definitions() if headings else None
        rows = list(map(self._row, objects))
        return {**self._type(TABLE), "metadata": metadata, "columnDefinitions": definitions, "rows": rows}

    def _row(self, obj: Object) -> Object:
        row: Object = {"cells": [column.cell(obj) for column in self.columns]}
        if self._conditions and (found := self._conditions(obj)):
            row["conditions"] = found
        return row | {"object": self._held(obj)}

    def _held(self, obj: Object) -> Object | None:
        if self.include_object == "None":
            return None
        return obj if self.include_object == "Object" else self._metadata_of(obj)
