"""Turns a Query into SQL. Values are always parameters, so the text depends only on the query's shape."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES
from resources.storage.query import Identity, Query

ROW_COLUMNS = "l.resource, l.path, l.revision, l.time, l.deletion, l.encoding, l.body"
_LONGEST_VALUE = 256
_SAME_OBJECT = "{0}.resource = o.resource AND {0}.path = o.path"
# That `o` has a term with a key, and any further condition on it. Only `controlplane_terms_of_object` can serve this.
HAS_KEY = (
    "EXISTS (SELECT 1 FROM controlplane_terms x"
    " WHERE x.resource || ' ' || x.path = o.resource || ' ' || o.path AND x.key || '' = ?{})"
)
_HAS_TERM = (
    f"EXISTS (SELECT 1 FROM controlplane_terms x WHERE {_SAME_OBJECT.format('x')} AND x.key = ? AND x.value = ?)"
)
# For `in_bulk`: the objects whose resources and paths are given, as `o`.
NAMED_OBJECTS = "(VALUES {}) k CROSS JOIN controlplane_objects o ON o.resource = k.column1 AND o.path = k.column2"
# Rows in one statement: this many, or up to a few. Each size is a statement of its own to prepare and to keep.
_MANY_ROWS, _FEW_ROWS = 64, 8
_NAMESPACES, _DEFINITIONS = f"'{NAMESPACES.group_resource}'", f"'{CUSTOM_RESOURCE_DEFINITIONS.group_resource}'"
# The objects that a first SELECT finds, and all below them. PostgreSQL allows a recursion one SELECT, so `link` takes
# each object once for its dependents, and a namespace or a definition once more for its contents. UNION ends a cycle.
_BELOW = (
    "(WITH RECURSIVE reached AS ({} UNION SELECT o.* FROM reached r"
    f" CROSS JOIN (VALUES (''), ({_NAMESPACES}), ({_DEFINITIONS})) link ON link.column1 IN ('', r.resource)"
    " LEFT JOIN controlplane_terms t ON t.key = 'owner' AND t.value = CASE link.column1 WHEN '' THEN r.uid END"
    f" LEFT JOIN controlplane_objects n ON n.namespace = CASE link.column1 WHEN {_NAMESPACES} THEN r.path END"
    f" LEFT JOIN controlplane_objects d ON d.resource = CASE link.column1 WHEN {_DEFINITIONS} THEN r.path END"
    " CROSS JOIN controlplane_objects o ON o.resource = COALESCE(t.resource, n.resource, d.resource)"
    " AND o.path = COALESCE(t.path, n.path, d.path)) SELECT * FROM reached) o"
)
# As `_HAS_TERM`, for where PostgreSQL would turn an EXISTS into a join that begins with every holder of the term.
_PROBE_TERM = f"{_HAS_TERM.removeprefix('EXISTS ')} IS NOT NULL"


def indexable(value: str) -> str:
    """A digest stands in for text that an index cannot hold."""
    if len(value) <= _LONGEST_VALUE and "\0" not in value:
        return value
    return f"sha256:{hashlib.sha256(value.encode()).hexdigest()}"


def path_range(namespace: str) -> tuple[str, str]:
    """Exclusive bounds on the paths in a namespace."""
    return f"{namespace}/", f"{namespace}0"


def in_bulk(template: str, rows: Sequence[tuple[Any, ...]]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Statements and their parameters, which between them put every row into the template's `{}`."""
    done = 0
    while done < len(rows):
        some = rows[done : done + (_MANY_ROWS if len(rows) - done >= _MANY_ROWS else _FEW_ROWS)]
        yield _with_places(template, len(some), len(some[0])), tuple(chain.from_iterable(some))
        done += len(some)


@lru_cache(128)
def _with_places(template: str, rows: int, columns: int) -> str:
    return template.format(", ".join([f"({', '.join('?' * columns)})"] * rows))


class Statement:
    """The objects that a query selects, as `o`. CROSS JOIN makes SQLite take the tables in the order written."""

    def __init__(self, query: Query) -> None:
        self._conditions: list[str] = []
        self.parameters: list[Any] = []
        resource, namespace, name, terms, having, terminating, uid, revision, newer_than, other_than, below = query
        self._tables, self.driver = "controlplane_objects o", "o"
        if below is not None:
            self._descend_from(below, query)
        elif name is None and terms:
            self._tables, self.driver = (
                f"controlplane_terms t CROSS JOIN controlplane_objects o ON {_SAME_OBJECT.format('t')}",
                "t",
            )
            self.where("t.key = ? AND t.value = ?", terms[0].key, indexable(terms[0].value))
            terms = terms[1:]
        elif name is None and having is not None and namespace is None:
            holders = "SELECT DISTINCT resource, path FROM controlplane_terms WHERE key = ?"
            self._tables = f"({holders}) t CROSS JOIN controlplane_objects o ON {_SAME_OBJECT.format('t')}"
            self.parameters.append(having)
            having = None
        if resource is not None:
            self.where(f"{self.driver}.resource = ?", resource)
        if name is not None:
            self.where("o.path = ?", f"{namespace}/{name}" if namespace else name)
        elif namespace and resource is not None:
            self.where(f"{self.driver}.path > ? AND {self.driver}.path < ?", *path_range(namespace))
        elif namespace is not None:
            self.where("o.namespace = ?", namespace)
        for key, value in terms:
            self.where(_HAS_TERM if below is None else _PROBE_TERM, key, indexable(value))
        if having is not None:
            self.where(HAS_KEY.format(""), having)
        if terminating is not None:
            self.where("o.terminating" if terminating else "NOT o.terminating")
        if uid is not None:
            self.where("o.uid = ?", indexable(uid))
        if revision is not None:
            self.where("o.revision = ?", revision)
        if newer_than is not None:
            self.where("o.revision > ?", newer_than)
        if other_than:
            self.where(f"o.uid NOT IN ({', '.join('?' * len(other_than))})", *other_than)

    def _descend_from(self, roots: Sequence[Identity], query: Query) -> None:
        first = f"SELECT o.* FROM {_with_places(NAMED_OBJECTS, len(roots) or 1, 2)}"
        self.parameters += chain.from_iterable(roots or [("", "")])  # VALUES needs a row, and no object has this one.
        if query.newer_than is not None and query.terms:
            # Guards run under the write lock. The end of the log usually shows that the descent would find nothing.
            first += f" WHERE EXISTS (SELECT 1 FROM controlplane_log o WHERE o.revision > ? AND {_PROBE_TERM})"
            self.parameters += (query.newer_than, query.terms[0].key, indexable(query.terms[0].value))
        self._tables = _BELOW.format(first)

    def where(self, condition: str, *parameters: Any) -> None:
        self._conditions.append(condition)
        self.parameters += parameters

    def select(self, columns: str, join: str = "") -> str:
        return f"SELECT {columns} FROM {self._tables}{join} WHERE {' AND '.join(self._conditions) or 'TRUE'}"

    def select_rows(self, columns: str = ROW_COLUMNS) -> str:
        return self.select(columns, " CROSS JOIN controlplane_log l ON l.revision = o.revision")
