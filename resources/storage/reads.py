"""Reads of the committed objects, at present or at a past revision, and of the log."""

from collections.abc import Callable, Iterator
from typing import Any

from resources.machinery.errors import Expired
from resources.machinery.names import ObjectKey
from resources.storage import database
from resources.storage.query import Query, Term
from resources.storage.rows import Change, ChangeType, Row
from resources.storage.statements import ROW_COLUMNS, Statement, indexable, path_range

CHUNK_ROWS = 500
_LAST_PATH = "\U0010ffff"
_GET = (
    f"SELECT {ROW_COLUMNS} FROM objects o CROSS JOIN log l ON l.revision = o.revision"
    " WHERE o.resource = ? AND o.path = ?"
)
# The revisions that were current at a given one and have been replaced or removed since.
_SUPERSEDED = (
    "FROM log n CROSS JOIN log l ON l.revision = n.previous"
    " WHERE n.resource = ? AND n.revision > ? AND n.previous <= ? AND n.path > ? AND n.path <= ?"
)
_CHANGES = (
    f"SELECT l.type, l.uid, l.cause, {ROW_COLUMNS}, p.revision, p.time, p.deletion, p.encoding, p.body"
    " FROM log l LEFT JOIN log p ON p.revision = l.previous WHERE {} ORDER BY l.revision LIMIT ?"
)


def revision() -> int:
    latest: int = database.fetch("SELECT revision FROM counter")[0][0]
    return latest


def require_retained(since: int) -> None:
    """Call it after reading the log: compaction moves the mark before it drops anything."""
    mark = database.fetch("SELECT watch_mark FROM counter")[0][0]
    if since < mark:
        raise Expired(f"too old resource version: {since} ({mark})")


def get(resource: str, key: ObjectKey) -> Row | None:
    found = database.fetch(_GET, (resource, str(key)))
    return Row._make(found[0]) if found else None


def _limited(sql: str, statement: Statement, limit: int | None) -> list[Any]:
    if limit is None:
        return database.fetch(sql, statement.parameters)
    return database.fetch(f"{sql} LIMIT ?", [*statement.parameters, limit])


def select(query: Query, limit: int | None = None) -> list[Row]:
    statement = Statement(query)
    return list(map(Row._make, _limited(statement.select_rows(), statement, limit)))


def paths(query: Query, limit: int | None = None) -> list[tuple[str, str]]:
    """The resource and path of each object, without its body."""
    statement = Statement(query)
    return _limited(statement.select("o.resource, o.path"), statement, limit)


def exists(query: Query) -> bool:
    return bool(paths(query, 1))


def rarest(resource: str, terms: list[Term]) -> Term:
    """The term that narrows a search most, as far as a short look at the index can tell."""
    if len(terms) == 1:
        return terms[0]
    sql = "SELECT COUNT(*) FROM (SELECT 1 FROM terms WHERE key = ? AND value = ? AND resource = ? LIMIT 1000) some_rows"
    return min(terms[:8], key=lambda term: database.fetch(sql, (term.key, indexable(term.value), resource))[0][0])


class Snapshot:
    """The objects of one resource as they were at one revision, in the order of their paths.

    It holds no transaction open. Each chunk is the current objects that are no newer than the revision, and then
    from the log those that have changed since. One that changes between the two reads is in both, never in neither.
    """

    def __init__(self, resource: str, namespace: str | None, at: int) -> None:
        self.resource, self.at = resource, at
        self._first, self._last = path_range(namespace) if namespace else ("", _LAST_PATH)

    def narrow(self, path: str) -> None:
        """Leave out most of what is not at this path. The lower bound is exclusive, so it is set just below."""
        self._first, self._last = path[:-1] + chr(max(ord(path[-1:] or "\0") - 1, 0) & 0x7F) + _LAST_PATH, path

    def chunks(
        self, after: str, size: int, term: Term | None = None, sift: Callable[[list[Row]], list[Row]] = list
    ) -> Iterator[list[Row]]:
        """With a term, the index finds the current objects that have it, and `sift` picks from those in the log."""
        after = max(after, self._first)
        while after < self._last:
            statement = self._current(after, term)
            sql = f"{statement.select_rows()} ORDER BY {statement.driver}.path"
            rows = list(map(Row._make, _limited(sql, statement, size)))
            through = rows[-1].path if len(rows) == size else self._last
            past = database.fetch(f"SELECT {ROW_COLUMNS} {_SUPERSEDED}", self._window(after, through))
            require_retained(self.at)
            if past:
                rows = sorted({*rows, *sift(list(map(Row._make, past)))})
            yield rows
            after, size = through, CHUNK_ROWS

    def count(self, after: str) -> int:
        statement = self._current(after, None)
        sql = f"SELECT ({statement.select('COUNT(*)')}) + (SELECT COUNT(*) {_SUPERSEDED})"
        total: int = database.fetch(sql, [*statement.parameters, *self._window(after, self._last)])[0][0]
        return total

    def _current(self, after: str, term: Term | None) -> Statement:
        statement = Statement(Query(self.resource, terms=(term,) if term else ()))
        path = f"{statement.driver}.path"
        statement.where(f"{path} > ? AND {path} <= ? AND o.revision <= ?", after, self._last, self.at)
        return statement

    def _window(self, after: str, through: str) -> tuple[Any, ...]:
        return self.resource, self.at, self.at, after, through


def changes(after: int, limit: int = CHUNK_ROWS) -> list[Change]:
    """The next changes to anything. Raises Expired if the log no longer reaches back that far."""
    found = database.fetch(_CHANGES.format("l.revision > ?"), (after, limit))
    if found:
        require_retained(after)
    return list(map(_change, found))


def changes_of(resource: str, namespace: str | None, after: int, through: int, limit: int = CHUNK_ROWS) -> list[Change]:
    sql = _CHANGES.format("l.resource = ? AND l.revision > ? AND l.revision <= ? AND l.path > ? AND l.path < ?")
    bounds = path_range(namespace) if namespace else ("", _LAST_PATH)
    found = database.fetch(sql, (resource, after, through, *bounds, limit))
    require_retained(after)
    return list(map(_change, found))


def _change(columns: tuple[Any, ...]) -> Change:
    kind, uid, cause = columns[:3]
    row = Row._make(columns[3:10])
    previous = None if columns[10] is None else Row(row.resource, row.path, *columns[10:])
    if previous and kind == ChangeType.DELETED:
        row = row._replace(encoding=previous.encoding, body=previous.body)
    return Change(ChangeType(kind), uid, cause, row, previous)


def removal_cause(uid: str) -> str:
    found = database.fetch("SELECT deletion FROM log WHERE type = 'DELETED' AND uid = ?", (indexable(uid),))
    return found[0][0] if found else ""
