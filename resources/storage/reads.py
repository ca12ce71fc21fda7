"""Reads of the committed objects, at present or at a past revision, and of the log."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from resources.concurrency.event_loop import off_loop
from resources.machinery.errors import Expired
from resources.machinery.names import ObjectKey
from resources.storage import encryption
from resources.storage.backends import LATEST_REVISION, Reader
from resources.storage.query import Identity, Query, Term
from resources.storage.rows import Change, ChangeType, Row
from resources.storage.statements import NAMED_OBJECTS, ROW_COLUMNS, Statement, in_bulk, indexable, path_range

if TYPE_CHECKING:
    from resources.storage.store import Store

CHUNK_ROWS = 500
CHUNK_BYTES = 512 * 1024  # A chunk of objects ends with the one that reaches this size.
# A statement for many rows leaves out any longer body, so that its result is bounded in bytes as well as in rows.
_SHORT_BYTES = 8 * 1024
_SHORT_ROW = ROW_COLUMNS.replace("l.body", f"CASE WHEN LENGTH(l.body) <= {_SHORT_BYTES} THEN l.body END")
_BARE_ROW = ROW_COLUMNS.replace("l.body", "NULL")
_BY_REVISION = "FROM (VALUES {}) k CROSS JOIN controlplane_log l ON l.revision = k.column1"
_body = attrgetter("body")
_LAST_PATH = "\U0010ffff"
_GET = (
    f"SELECT {ROW_COLUMNS} FROM controlplane_objects o CROSS JOIN controlplane_log l ON l.revision = o.revision"
    " WHERE o.resource = ? AND o.path = ?"
)
_GET_MANY = f"SELECT {ROW_COLUMNS} FROM {NAMED_OBJECTS} CROSS JOIN controlplane_log l ON l.revision = o.revision"
_STATE = "SELECT terminating, uid, revision FROM controlplane_objects WHERE resource = ? AND path = ?"
# The revisions that were current at a given one and have been replaced or removed since.
_SUPERSEDED = (
    "FROM controlplane_log n CROSS JOIN controlplane_log l ON l.revision = n.previous"
    " WHERE n.resource = ? AND n.revision > ? AND n.previous <= ? AND n.path BETWEEN ? AND ?"
)
_MOST_SUPERSEDED = 4096  # in memory at once. The reply to a collection delete is made of nothing else.
_CHANGES = (
    f"SELECT l.type, l.uid, l.cause, {ROW_COLUMNS.removesuffix(', l.body')}, {{body}},"
    " p.revision, p.time, p.deletion, p.encoding, {previous_body}, {size}"
    " FROM controlplane_log l LEFT JOIN controlplane_log p ON p.revision = l.previous"
    " WHERE {{}} ORDER BY l.revision LIMIT ?"
)
_CHANGE_SIZE = "COALESCE(LENGTH(l.body), 0) + COALESCE(LENGTH(p.body), 0)"
_IF_SHORT = f"CASE WHEN {_CHANGE_SIZE} <= {_SHORT_BYTES} THEN {{}} END"
_WHOLE_CHANGES = _CHANGES.format(body="l.body", previous_body="p.body", size=_CHANGE_SIZE)
_SHORT_CHANGES = _CHANGES.format(
    body=_IF_SHORT.format("l.body"), previous_body=_IF_SHORT.format("p.body"), size=_CHANGE_SIZE
)
_new_row: Callable[[Sequence[Any]], Row] = partial(tuple.__new__, Row)


def revision(connection: Reader) -> int:
    latest: int = connection.fetch(LATEST_REVISION)[0][0]
    return latest


def require_retained(store: "Store", since: int) -> None:
    """Call it after reading the log: compaction raises the compacted revision before it drops anything."""
    compacted = store.fetch("SELECT compacted_revision FROM controlplane_counter")[0][0]
    if since < compacted:
        raise Expired(f"too old resource version: {since} ({compacted})")


def opened(store: "Store", columns: Sequence[Any]) -> Row:
    """A Secret's body is decrypted as it leaves the database."""
    row = _new_row(columns)
    if row.resource != encryption.RESOURCE or columns[-1] is None:
        return row
    try:
        return store.keyring.open(row)
    except encryption.UnknownKey:
        # Since the row was read, a rotation may have sealed it anew and retired a key that this process never saw.
        for (body,) in store.fetch("SELECT body FROM controlplane_log WHERE revision = ?", (row.revision,)):
            return store.keyring.open(row._replace(body=body))
        raise


def _all_opened(store: "Store", found: list[Any]) -> list[Row]:
    """As `opened`, with no call in Python for a row that is not sealed."""
    return [opened(store, row) if row[0] == encryption.RESOURCE else row for row in map(_new_row, found)]


def size_of(rows: Sequence[Row]) -> int:
    return sum(map(len, map(_body, rows)))


def with_bodies(store: "Store", rows: list[Row], at: int) -> Iterator[list[Row]]:
    """Rows of the state at a revision, in chunks of about CHUNK_BYTES. A missing body is read with its chunk."""
    if all(map(_body, rows)) and size_of(rows) <= CHUNK_BYTES:
        yield rows
        return
    lengths = dict(_of_bodiless(store, "l.revision, LENGTH(l.body)", rows))
    require_retained(store, at)
    chunk, size = list[Row](), 0
    for row in rows:
        chunk.append(row)
        size += len(row.body) if row.body else lengths[row.revision]
        if size >= CHUNK_BYTES or row is rows[-1]:
            yield off_loop(_filled, store, chunk, at)
            chunk, size = [], 0


def _filled(store: "Store", rows: list[Row], at: int) -> list[Row]:
    if all(map(_body, rows)):
        return rows
    found = {row.revision: row for row in _all_opened(store, _of_bodiless(store, ROW_COLUMNS, rows))}
    require_retained(store, at)
    return [row if row.body else found[row.revision] for row in rows]


def _of_bodiless(store: "Store", columns: str, rows: list[Row]) -> list[Any]:
    statements = in_bulk(f"SELECT {columns} {_BY_REVISION}", [(row.revision,) for row in rows if not row.body])
    return [found for statement in statements for found in store.fetch(*statement)]


def get(store: "Store", resource: str, key: ObjectKey) -> Row | None:
    found = store.fetch(_GET, (resource, str(key)))
    return opened(store, found[0]) if found else None


def get_many(store: "Store", identities: Sequence[Identity]) -> dict[Identity, Row]:
    statements = in_bulk(_GET_MANY, identities)
    return {columns[:2]: opened(store, columns) for statement in statements for columns in store.fetch(*statement)}


def _limited(store: "Store", sql: str, statement: Statement, limit: int | None) -> list[Any]:
    if limit is None:
        return store.fetch(sql, statement.parameters)
    return store.fetch(f"{sql} LIMIT ?", [*statement.parameters, limit])


def select(store: "Store", query: Query, limit: int | None = None) -> list[Row]:
    statement = Statement(query)
    return _all_opened(store, _limited(store, statement.select_rows(), statement, limit))


def paths(store: "Store", query: Query, limit: int | None = None) -> list[tuple[str, str]]:
    """The resource and path of each object, without its body."""
    statement = Statement(query)
    return _limited(store, statement.select("o.resource, o.path"), statement, limit)


def revisions(store: "Store", resource: str) -> dict[str, int]:
    """The revision of each object, by path and in that order."""
    return dict(
        store.fetch("SELECT path, revision FROM controlplane_objects WHERE resource = ? ORDER BY path", (resource,))
    )


def paths_written(store: "Store", resource: str, after: int) -> set[str] | None:
    """Those that were written or removed since a revision, or None if history no longer holds every removal since."""
    if after < 0:
        return None
    found = store.fetch("SELECT path FROM controlplane_log WHERE resource = ? AND revision > ?", (resource, after))
    dropped = max(store.fetch("SELECT history_mark, evicted_revision FROM controlplane_counter")[0])
    return {path for (path,) in found} if after >= dropped else None


def exists(connection: Reader, query: Query) -> bool:
    if (
        identity := query.identity
    ):  # as nearly every guard is, and building its statement would cost more than running it
        found = connection.fetch(_STATE, identity)
        return query.accepts(found[0] if found else None)
    statement = Statement(query)
    return bool(connection.fetch(f"{statement.select('1')} LIMIT 1", statement.parameters))


def rarest(store: "Store", resource: str, terms: list[Term]) -> Term:
    """The term that narrows a search most, as far as a short look at the index can tell."""
    if len(terms) == 1:
        return terms[0]
    holders = "SELECT 1 FROM controlplane_terms WHERE key = ? AND value = ? AND resource = ? LIMIT 1000"
    sql = f"SELECT COUNT(*) FROM ({holders}) some_rows"
    return min(terms[:8], key=lambda term: store.fetch(sql, (term.key, indexable(term.value), resource))[0][0])


class Snapshot:
    """The objects of one resource as they were at one revision, in the order of their paths.

    It holds no transaction open. Each chunk is the current objects that are no newer than the revision, and then
    from the log those that have changed since. One that changes between the two reads is in both, never in neither.
    """

    def __init__(
        self, store: "Store", resource: str, at: int, namespace: str | None, key: ObjectKey | None = None
    ) -> None:
        self._store = store
        self.resource, self.at = resource, at
        self._first, self._last = (str(key), str(key)) if key else bounds(namespace)

    def chunks(
        self, after: str, size: int, term: Term | None = None, sift: Callable[[list[Row]], list[Row]] = list
    ) -> Iterator[list[Row]]:
        """With a term, the index finds the current objects that have it, and `sift` picks from those in the log."""
        read = self._chunk
        while (first := self._start(after)) <= self._last:
            rows, past, after = read(first, size, term)
            superseded = {row.revision for row in past} - {row.revision for row in rows} if past else set()
            if superseded:
                rows = sorted([*rows, *(row for row in past if row.revision in superseded)])
            for chunk in with_bodies(self._store, rows, self.at):
                if term and superseded:
                    kept = {row.revision for row in sift([row for row in chunk if row.revision in superseded])}
                    yield [row for row in chunk if row.revision in kept or row.revision not in superseded]
                else:
                    yield chunk
            read, size = partial(off_loop, self._chunk), CHUNK_ROWS  # a long list must not hold up the event loop

    def _chunk(self, first: str, size: int, term: Term | None) -> tuple[list[Row], list[Row], str]:
        """The current rows with their short bodies, the superseded ones with none, and the last path covered."""
        statement = self._current(first, term)
        sql = f"{statement.select_rows(_SHORT_ROW)} ORDER BY {statement.driver}.path"
        rows = _all_opened(self._store, _limited(self._store, sql, statement, size))
        last = rows[-1].path if len(rows) == size else self._last
        sql = f"SELECT {_BARE_ROW} {_SUPERSEDED} ORDER BY n.path LIMIT {_MOST_SUPERSEDED}"
        if len(past := self._store.fetch(sql, self._window(first, last))) == _MOST_SUPERSEDED:
            last = past[-1][1]
            rows = [row for row in rows if row.path <= last]
        require_retained(self._store, self.at)
        return rows, _all_opened(self._store, past), last

    def count(self, after: str) -> int:
        first = self._start(after)
        statement = self._current(first, None)
        sql = f"SELECT ({statement.select('COUNT(*)')}) + (SELECT COUNT(*) {_SUPERSEDED})"
        total: int = self._store.fetch(sql, [*statement.parameters, *self._window(first, self._last)])[0][0]
        return total

    def _start(self, after: str) -> str:
        return max(f"{after}\x01", self._first)  # no path holds a NUL, so none lies between the two

    def _current(self, first: str, term: Term | None) -> Statement:
        statement = Statement(Query(self.resource, terms=(term,) if term else ()))
        statement.where(f"{statement.driver}.path BETWEEN ? AND ? AND o.revision <= ?", first, self._last, self.at)
        return statement

    def _window(self, first: str, last: str) -> tuple[Any, ...]:
        return self.resource, self.at, self.at, first, last


def bounds(namespace: str | None) -> tuple[str, str]:
    return path_range(namespace) if namespace else ("", _LAST_PATH)


def changes(store: "Store", after: int) -> tuple[list[Change], bool]:
    """The next changes to anything, and whether more may follow. Raises Expired if the log no longer has them."""
    found, more = _next_changes(store, "l.revision > ?", after)
    if found:
        require_retained(store, after)
    return list(map(partial(_change, store), found)), more


def changes_of(store: "Store", resource: str, namespace: str | None, after: int, through: int) -> list[Change]:
    """The next chunk of them. Only an empty one says that there are no more."""
    condition = "l.resource = ? AND l.revision > ? AND l.revision <= ? AND l.path BETWEEN ? AND ?"
    found, _ = _next_changes(store, condition, resource, after, through, *bounds(namespace))
    require_retained(store, after)
    return list(map(partial(_change, store), found))


def _next_changes(store: "Store", condition: str, *parameters: Any) -> tuple[list[Any], bool]:
    """With a long body among them, it reads again as many as fill the bytes that short ones could have."""
    found = store.fetch(_SHORT_CHANGES.format(condition), (*parameters, CHUNK_ROWS))
    sizes = [columns[-1] for columns in found]
    if max(sizes, default=0) <= _SHORT_BYTES:
        return found, len(found) == CHUNK_ROWS
    count = min(bisect_left(list(accumulate(sizes)), CHUNK_ROWS * _SHORT_BYTES) + 1, len(found))
    more = count < len(found) or count == CHUNK_ROWS
    return store.fetch(_WHOLE_CHANGES.format(condition), (*parameters, count)), more


def _change(store: "Store", columns: tuple[Any, ...]) -> Change:
    kind, uid, cause = columns[:3]
    row = opened(store, columns[3:10])
    previous = None if columns[10] is None else opened(store, (row.resource, row.path, *columns[10:15]))
    if previous and kind == ChangeType.DELETED:
        row = row._replace(encoding=previous.encoding, body=previous.body)
    return Change(ChangeType(kind), uid, cause, row, previous)


def removal_cause(store: "Store", uid: str) -> str:
    found = store.fetch("SELECT deletion FROM controlplane_log WHERE type = 'DELETED' AND uid = ?", (indexable(uid),))
    return found[0][0] if found else ""
