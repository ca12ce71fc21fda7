"""Get and list. All the pages of a list show the objects as they were at its first page."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import orjson

from resources.concurrency.event_loop import off_loop
from resources.machinery.errors import BadRequest, Expired, NotFound, Timeout
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.options import ListOptions, parse_revision
from resources.registry.resource import Resource
from resources.registry.selection import Selection
from resources.storage import reads, totals
from resources.storage.rows import Row
from resources.storage.store import Store

HELD_BYTES = 2 * 2**20  # of a page, about this much is kept in memory


class Position(NamedTuple):
    """What a continue token holds."""

    revision: int  # 0 to go on from the present state
    after: str
    remaining: int | None = None

    def token(self) -> str:
        return base64.urlsafe_b64encode(orjson.dumps(tuple(self))).decode().rstrip("=")

    @classmethod
    def parse(cls, token: str) -> "Position":
        try:
            match orjson.loads(base64.urlsafe_b64decode(f"{token}===")):
                case [int(revision), str(after), int() | None as remaining]:
                    if all(type(number) is int and 0 <= number < 2**63 for number in (revision, remaining or 0)):
                        return cls(revision, after, remaining)
        except ValueError:
            pass
        raise BadRequest("the continue token is not one that this server issued")


class ExpiredPage(Expired):
    """Offers a token that goes on from the same place in the present state."""

    def __init__(self, after: str) -> None:
        super().__init__(
            "the continue token is too old to give a consistent list: start again without it, or take"
            " the token in this reply to get the remaining objects as they are now"
        )
        self.after = after

    @property
    def status(self) -> Object:
        return super().status | {"metadata": {"continue": Position(0, self.after).token()}}


@dataclass
class Page:
    """Its first chunks are in memory. The rest are read from its snapshot each time that they are wanted."""

    metadata: Object
    held: list[list[Row]]
    rest: Callable[[], Iterator[list[Row]]] | None = None

    @property
    def chunks(self) -> Iterator[list[Row]]:
        return chain(self.held, self.rest() if self.rest else ())

    def while_it_lasts(self) -> "Page":
        """A page that ends where its snapshot has expired, for a reply about work that has been done all the same."""

        def rest() -> Iterator[list[Row]]:
            with suppress(Expired):
                yield from self.rest() if self.rest else ()

        return Page(self.metadata, self.held, self.rest and rest)


def get_row(store: Store, resource: Resource, key: ObjectKey, resource_version: str = "") -> Row:
    if wanted := requested_revision(resource_version):
        require_reached(store, wanted)
    if row := reads.get(store, resource.storage_name, key):
        return row
    raise NotFound.of(resource.name, key.name)


def requested_revision(resource_version: str) -> int:
    revision = parse_revision(resource_version)
    if revision is None:
        raise BadRequest(f"invalid resource version {show(resource_version)}: it must be a whole number")
    return revision


def require_reached(store: Store, wanted: int) -> int:
    """The present revision. There is nothing to wait for: every acknowledged write is visible at once."""
    latest = reads.revision(store)
    if wanted > latest:
        cause = {"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}
        message = f"Timeout: Too large resource version: {wanted}, current: {latest}"
        raise Timeout(message, {"causes": [cause], "retryAfterSeconds": 1})
    return latest


def list_page(store: Store, selection: Selection, options: ListOptions, check: Callable[[], None]) -> Page:
    """`check` is called after each chunk, and raises to stop the work."""
    start = _starting_position(store, options)
    # Any recent state will do for "0", which Kubernetes serves whole.
    limit = 0 if options.resource_version == "0" and not options.continue_token else max(options.limit, 0)
    page = Page({"resourceVersion": str(start.revision)}, [])
    count, held_count, held_bytes, last, more = 0, 0, 0, "", False
    try:
        # A reply names its continue token before its items, so a page with a limit is read to its end first.
        for found in scan(
            store, selection, start.revision, start.after, min(limit + 1, reads.CHUNK_ROWS) if limit else None
        ):
            check()
            more = 0 < limit < count + len(found)
            if rows := found[: limit - count] if more else found:
                count, last = count + len(rows), rows[-1].path
                if held_bytes < HELD_BYTES:
                    page.held.append(rows)
                    held_count, held_bytes = count, held_bytes + reads.size_of(rows)
            if more or (not limit and held_bytes >= HELD_BYTES):
                break
    except Expired:
        if options.continue_token:
            raise ExpiredPage(start.after) from None
        raise
    if held_count < count or (not limit and held_bytes >= HELD_BYTES):
        after, through = page.held[-1][-1].path, last if limit else None
        page.rest = lambda: _through(scan(store, selection, start.revision, after), through)
    if more:
        remaining = None
        if not selection.requirement_count:
            remaining = page.metadata["remainingItemCount"] = _objects_from(store, start, selection) - limit
        page.metadata["continue"] = Position(start.revision, last, remaining).token()
    return page


def _through(chunks: Iterator[list[Row]], last: str | None) -> Iterator[list[Row]]:
    for rows in chunks:
        if last is not None and rows and rows[-1].path >= last:
            yield [row for row in rows if row.path <= last]
            return
        yield rows


def _objects_from(store: Store, start: Position, selection: Selection) -> int:
    resource, namespace = selection.resource.storage_name, selection.namespace
    if start.remaining:
        return start.remaining
    if not start.after:
        return totals.total(store, resource, namespace, start.revision)
    return off_loop(reads.Snapshot(store, resource, start.revision, namespace).count, start.after)


def scan(
    store: Store, selection: Selection, at: int, after: str = "", first_chunk: int | None = None
) -> Iterator[list[Row]]:
    """The matching objects as they were at a revision."""
    resource, size = selection.resource, first_chunk or reads.CHUNK_ROWS
    snapshot = reads.Snapshot(store, resource.storage_name, at, selection.namespace, selection.key)
    if selection.key or not selection.terms:
        return map(selection.filter, snapshot.chunks(after, size))
    chunks = snapshot.chunks(after, size, reads.rarest(store, resource.storage_name, selection.terms), selection.filter)
    return chunks if selection.requirement_count == 1 else map(selection.filter, chunks)


def _starting_position(store: Store, options: ListOptions) -> Position:
    wanted = requested_revision(options.resource_version)
    if options.continue_token:
        if wanted:
            raise BadRequest("a resourceVersion cannot be given together with continue")
        position = Position.parse(options.continue_token)
        latest = require_reached(store, position.revision)
        return position if position.revision else Position(latest, position.after)
    latest = require_reached(store, wanted)
    exact = options.resource_version_match == "Exact" or (options.limit > 0 and not options.resource_version_match)
    return Position(wanted if wanted and exact else latest, "")
