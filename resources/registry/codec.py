"""Between stored rows and the objects that a resource serves."""

from collections.abc import Sequence

import msgspec
import orjson

from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.resource import Resource
from resources.storage import query
from resources.storage.query import Term
from resources.storage.rows import Row, spliced


class _OnlyMetadata(msgspec.Struct):
    metadata: msgspec.Raw


_find_metadata = msgspec.json.Decoder(_OnlyMetadata).decode


def decode(resource: Resource, row: Row) -> Object:
    if row.encoding == resource.encoding:
        return {"kind": resource.kind.kind, "apiVersion": resource.api_version, **row.parse()}
    return decode_all(resource, [row])[0]


def decode_all(resource: Resource, rows: Sequence[Row]) -> list[Object]:
    """Rows in another form are converted together, since a conversion may be a remote call."""
    kind = resource.kind.kind
    objects = [{"kind": kind, "apiVersion": row.api_version, **row.parse()} for row in rows]
    foreign = [position for position, row in enumerate(rows) if row.encoding != resource.encoding]
    if foreign and resource.conversion:
        converted = resource.conversion.from_storage([objects[position] for position in foreign])
        for position, obj in zip(foreign, converted, strict=True):
            objects[position] = resource.schema.normalize(obj) | {"apiVersion": resource.api_version}
    return objects


def are_as_served(resource: Resource, rows: Sequence[Row]) -> bool:
    """Whether their bodies can be spliced into a reply, with no conversion."""
    return {row.encoding for row in rows} <= {resource.encoding}


def to_json(resource: Resource, rows: Sequence[Row], *, typed: bool = True) -> list[bytes]:
    """Each object's JSON, with no parsing where the row is already in the resource's form."""
    if are_as_served(resource, rows):
        return spliced(rows, resource.type_fields if typed else b"")
    return [orjson.dumps(obj if typed else untyped(obj)) for obj in decode_all(resource, rows)]


def only_metadata(rows: Sequence[Row], type_fields: bytes) -> list[bytes]:
    """As `spliced`, with each object cut off after its `metadata`."""
    opening = b'{%b"metadata":{"resourceVersion":"%%d",%%b}' % type_fields
    return [opening % (row.revision, memoryview(_find_metadata(row.body).metadata)[1:]) for row in rows]


def untyped(obj: Object) -> Object:
    """An object as an item of a built-in kind's list."""
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


def to_storage(resource: Resource, obj: Object) -> Object:
    if resource.conversion is None or resource.stored is resource:
        return obj
    return resource.stored.schema.normalize(resource.conversion.to_storage(meta.clone(obj)))


def convert(source: Resource, target: Resource, obj: Object) -> Object:
    """A new object, as another resource of the same objects shows it."""
    converted: Object = meta.clone(to_storage(source, obj))
    if target.conversion and target.stored is not target:
        converted = target.schema.normalize(target.conversion.from_storage([converted])[0])
    return converted | {"apiVersion": target.api_version}


def terms_of(resource: Resource, stored: Object) -> frozenset[Term]:
    strategy = resource.stored.strategy
    fields = (query.field_value(name, strategy.selectable_fields[name](stored)) for name in strategy.indexed_fields)
    return frozenset((*query.metadata_terms(resource.storage_name, stored), *fields, *strategy.references(stored)))
