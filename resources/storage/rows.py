"""Stored bodies, and the changes that the log records.

A body is an object's JSON with sorted keys, `metadata` first, and without `apiVersion`, `kind` and
`resourceVersion`. Equal objects have equal bodies, and a reply can be spliced together without parsing.
Only `fieldsV1` keeps the order that the write gave it, since Go clients compare its bytes with the write's reply.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import orjson
from django.utils.functional import cached_property

from resources.concurrency.event_loop import spend
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey

_OPENING = b'{"metadata":{'


def encode_body(obj: Object) -> bytes:
    rest, metadata = dict(obj), dict(obj["metadata"])
    for name in ("apiVersion", "kind", "metadata"):
        rest.pop(name, None)
    metadata.pop("resourceVersion", None)
    if entries := metadata.get("managedFields"):
        metadata["managedFields"] = [
            entry | {"fieldsV1": orjson.Fragment(orjson.dumps(entry["fieldsV1"]))} if "fieldsV1" in entry else entry
            for entry in entries
        ]
    tail = b"," + orjson.dumps(rest, option=orjson.OPT_SORT_KEYS)[1:] if rest else b"}"
    if "revision" in rest and "data" in rest:  # a ControllerRevision, whose bytes Go compares with those it would write
        for character in "&<>\u2028\u2029":
            tail = tail.replace(character.encode(), b"\\u%04x" % ord(character))
    return b'{"metadata":' + orjson.dumps(metadata, option=orjson.OPT_SORT_KEYS) + tail


class Row(NamedTuple):
    """One revision of one object."""

    resource: str
    path: str
    revision: int  # 0 for an object that a transaction has yet to commit
    time: float
    deletion: str
    encoding: str
    body: bytes

    @property
    def key(self) -> ObjectKey:
        return ObjectKey.parse(self.path)

    @property
    def api_version(self) -> str:
        return self.encoding.partition(" ")[0]

    def parse(self) -> Object:
        """A new object, without `apiVersion` and `kind`."""
        spend(len(self.body))
        obj: Object = orjson.loads(self.body)
        if self.revision:
            obj["metadata"]["resourceVersion"] = str(self.revision)
        return obj


def spliced(rows: Iterable[Row], type_fields: bytes) -> list[bytes]:
    """Each object's JSON. `type_fields` are members that end with a comma, or nothing."""
    opening = b'{%b"metadata":{"resourceVersion":"%%d",' % type_fields.replace(b"%", b"%%")
    return [row.body.replace(_OPENING, opening % row.revision, 1) for row in rows]


class ChangeType(StrEnum):
    ADDED = "ADDED"
    MODIFIED = "MODIFIED"
    DELETED = "DELETED"


@dataclass
class Change:
    """One entry of the log. Its readers share it, so none may change `object` or `old`."""

    type: ChangeType
    uid: str
    cause: str
    row: Row  # for DELETED, the last body at the revision of the deletion
    previous: Row | None

    @property
    def revision(self) -> int:
        return self.row.revision

    @property
    def resource(self) -> str:
        return self.row.resource

    @property
    def deletion(self) -> str:
        return self.row.deletion

    @cached_property
    def key(self) -> ObjectKey:
        return self.row.key

    @cached_property
    def object(self) -> Object:
        return self.row.parse()

    @cached_property
    def old(self) -> Object | None:
        return None if self.previous is None else self.previous.parse()
