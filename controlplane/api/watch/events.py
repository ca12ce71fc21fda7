"""Turns changes into the lines of a watch."""

from collections.abc import Iterable
from dataclasses import dataclass

import orjson
from django.utils.functional import cached_property

from controlplane.api.forms import METADATA, Form
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.registry import codec
from resources.registry.selection import Selection
from resources.storage.rows import Change, ChangeType, Row

_NO_HEADINGS = b'"columnDefinitions":null'


def _line(kind: str, json: bytes) -> bytes:
    return b'{"type":"%b","object":%b}\n' % (kind.encode(), json)


def error_line(error: StatusError) -> bytes:
    return _line("ERROR", orjson.dumps(error.status))


@dataclass(frozen=True)
class Interest:
    """What a watch selects and in which form. Watches with equal interests share each encoded event."""

    selection: Selection
    form: Form | None

    @cached_property
    def blocks(self) -> bool:
        """Whether encoding an event may wait for another server, or walk the object in Python to convert or show it."""
        resource = self.selection.resource
        converts = resource.conversion is not None and (
            resource.conversion.is_remote or resource.stored is not resource
        )
        return converts or (self.form is not None and self.form.is_table)

    def encode(self, pushed: Iterable[bytes | Change]) -> bytes:
        return b"".join([each if isinstance(each, bytes) else self.change_line(each) for each in pushed])

    def change_line(self, change: Change) -> bytes:
        """Empty if the watch does not see the change. An object is ADDED as it enters, and DELETED as it leaves."""
        if not self.selection.requirement_count:
            return self.lines(change.type, [change.row])
        matches = change.type is not ChangeType.DELETED and self._matches(change.row, change.object)
        matched = change.previous is not None and change.old is not None and self._matches(change.previous, change.old)
        if matches:
            return self.lines(ChangeType.MODIFIED if matched else ChangeType.ADDED, [change.row])
        if matched and change.previous:
            return self.lines(ChangeType.DELETED, [change.previous._replace(revision=change.revision)])
        return b""

    def lines(self, kind: ChangeType, rows: list[Row]) -> bytes:
        resource = self.selection.resource
        if self.form is None:
            return b"".join([_line(kind, json) for json in codec.to_json(resource, rows)])
        shown = (self.form.of_object(obj, headings=False) for obj in codec.decode_all(resource, rows))
        return b"".join([_line(kind, orjson.dumps(obj)) for obj in shown])

    def bookmark_line(self, revision: int, *, ends_initial_events: bool = False) -> bytes:
        metadata: Object = {"resourceVersion": str(revision)}
        if ends_initial_events:
            metadata["annotations"] = {"k8s.io/initial-events-end": "true"}
        kind = self.form.kind if self.form else self.selection.resource.kind
        obj: Object = {"kind": kind.kind, "apiVersion": kind.api_version, "metadata": metadata}
        if self.form and self.form.is_table:
            row = {"cells": [], "object": obj | {"kind": METADATA}}
            obj |= {"metadata": {"resourceVersion": str(revision)}, "columnDefinitions": None, "rows": [row]}
        return _line("BOOKMARK", orjson.dumps(obj))

    def with_headings(self, lines: bytes) -> bytes:
        """The first Table of a watch alone names the columns."""
        if not (self.form and self.form.is_table):
            return lines
        return lines.replace(_NO_HEADINGS, b'"columnDefinitions":' + orjson.dumps(self.form.column_definitions()), 1)

    def _matches(self, row: Row, parsed: Object) -> bool:
        resource = self.selection.resource
        needs_conversion = self.selection.needs_conversion and row.encoding != resource.encoding
        return self.selection.matches(codec.decode(resource, row) if needs_conversion else parsed)
