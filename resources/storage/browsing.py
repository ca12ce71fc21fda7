"""Reads for people who leaf through a kind. The indexes choose the objects, so only the bodies on a page are read."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from resources.machinery.selectors import Operator, Requirement, Selector
from resources.storage import reads
from resources.storage.query import Query, label
from resources.storage.rows import Row
from resources.storage.statements import HAS_KEY, ROW_COLUMNS, Statement

if TYPE_CHECKING:
    from resources.storage.store import Store

_BODIES = " CROSS JOIN controlplane_log l ON l.revision = o.revision"
_NUMBER = "CASE WHEN x.value <> '' AND LTRIM(x.value, '0123456789') = '' THEN CAST(x.value AS NUMERIC) END"
_COMPARISONS = {
    Operator.GREATER_THAN: f" AND {_NUMBER} > ? AND {_NUMBER} <= {2**63 - 1}",
    Operator.LESS_THAN: f" AND {_NUMBER} < ?",
}
_LIKE_ESCAPES = str.maketrans({mark: f"!{mark}" for mark in "!%_"})


class Search(NamedTuple):
    """The objects of a resource that satisfy every part that is given."""

    resource: str
    namespace: str = ""
    text: str = ""  # a part of the name, in either case, which may follow a namespace and a slash
    labels: Selector = Selector()
    among: tuple[str, ...] = ()  # several namespaces, in place of `namespace`


def page(store: "Store", search: Search, limit: int, beyond: str = "", *, descending: bool = False) -> list[Row]:
    """In the order of their paths, or its reverse, from just past the path `beyond`."""
    return list(map(partial(reads.opened, store), _ordered(store, search, ROW_COLUMNS, limit, beyond, descending)))


def sizes(store: "Store", search: Search, limit: int, beyond: str = "", *, descending: bool = False) -> list[int]:
    """The length of each body on that page."""
    return [size for (size,) in _ordered(store, search, "LENGTH(l.body)", limit, beyond, descending)]


def _ordered(store: "Store", search: Search, columns: str, limit: int, beyond: str, descending: bool) -> list[Any]:
    found: list[Any] = []
    for part in _parts(search, descending=descending):
        statement = _statement(store, part, *(("", beyond) if descending else (beyond, "")))
        order = f"{statement.driver}.path {'DESC' if descending else 'ASC'}"
        sql = f"{statement.select_rows(columns)} ORDER BY {order} LIMIT ?"
        found += store.fetch(sql, [*statement.parameters, limit - len(found)])
        if len(found) == limit:
            break
    return found


def count(store: "Store", search: Search) -> int:
    statements = (_statement(store, part) for part in _parts(search))
    return sum(store.fetch(each.select("COUNT(*)"), each.parameters)[0][0] for each in statements)


def fits(store: "Store", search: Search, most_objects: int, most_bytes: int) -> bool:
    """Whether what the search finds is within both limits. It looks no further than the first."""
    for part in _parts(search):
        statement = _statement(store, part)
        lengths = statement.select("LENGTH(l.body) AS size", _BODIES)
        sql = f"SELECT COUNT(*), COALESCE(SUM(size), 0) FROM ({lengths} LIMIT ?) some_rows"
        objects, size = store.fetch(sql, [*statement.parameters, most_objects + 1])[0]
        most_objects, most_bytes = most_objects - objects, most_bytes - size
        if most_objects < 0 or most_bytes < 0:
            return False
    return True


def last_change(store: "Store", resource: str) -> int:
    """The revision of the latest write to a resource that the log still has, or 0."""
    found = store.fetch(
        "SELECT revision FROM controlplane_log WHERE resource = ? ORDER BY revision DESC LIMIT 1", (resource,)
    )
    return found[0][0] if found else 0


def _parts(search: Search, *, descending: bool = False) -> list[Search]:
    """One for each namespace, in the order of their paths, so that each reads a single range of the index."""
    namespaces = sorted(search.among or [search.namespace], key=reads.bounds, reverse=descending)
    return [search._replace(namespace=namespace, among=()) for namespace in namespaces]


def _statement(store: "Store", search: Search, after: str = "", before: str = "") -> Statement:
    terms = [label(key, value) for key, value in search.labels.equalities()]
    statement = Statement(Query(search.resource, terms=(reads.rarest(store, search.resource, terms),) if terms else ()))
    path = f"{statement.driver}.path"
    # One bound on each side: given two, SQLite may seek to the looser one and walk from there.
    named, _, text = search.text.encode().lower().decode().rpartition("/")  # as LOWER, which knows only ASCII
    named, text = named.strip(), text.strip()
    first, last = reads.bounds(search.namespace or named)
    statement.where(f"{path} > ? AND {path} < ?", max(first, after), min(last, before or last))
    if named and search.namespace not in ("", named):
        statement.where("FALSE")
    if text:
        name = f"SUBSTR({path}, LENGTH(o.namespace) + CASE WHEN o.namespace = '' THEN 1 ELSE 2 END)"
        statement.where(f"LOWER({name}) LIKE ? ESCAPE '!'", f"%{text.translate(_LIKE_ESCAPES)}%")
    for requirement in search.labels.requirements:
        _require(statement, requirement)
    return statement


def _require(statement: Statement, requirement: Requirement) -> None:
    key, values = label(requirement.key, "").key, sorted(requirement.values)
    if comparison := _COMPARISONS.get(requirement.operator):
        statement.where(HAS_KEY.format(comparison), key, int(values[0]))
    else:
        among = f" AND x.value IN ({', '.join('?' * len(values))})" if values else ""
        negated = requirement.operator in (Operator.NOT_IN, Operator.DOES_NOT_EXIST)
        statement.where(f"{'NOT ' if negated else ''}{HAS_KEY.format(among)}", key, *values)
