"""Turns a Query into SQL. Values are always parameters, so the text depends only on the query's shape."""

import hashlib
from typing import Any

from resources.storage.query import Query

ROW_COLUMNS = "l.resource, l.path, l.revision, l.time, l.deletion, l.encoding, l.body"
_LONGEST_VALUE = 256
_SAME_OBJECT = "{0}.resource = o.resource AND {0}.path = o.path"


def indexable(value: str) -> str:
    """A digest stands in for text that an index cannot hold."""
    if len(value) <= _LONGEST_VALUE and "\0" not in value:
        return value
    return f"sha256:{hashlib.sha256(value.encode()).hexdigest()}"


def path_range(namespace: str) -> tuple[str, str]:
    """Exclusive bounds on the paths in a namespace."""
    return f"{namespace}/", f"{namespace}0"


class Statement:
    """The objects that a query selects, as `o`. CROSS JOIN makes SQLite take the tables in the order written."""

    def __init__(self, query: Query) -> None:
        self._conditions: list[str] = []
        self.parameters: list[Any] = []
        resource, namespace, name, terms, having, terminating, uid, revision, newer_than = query
        self._tables, self.driver = "objects o", "o"
        if name is None and terms:
            self._tables, self.driver = f"terms t CROSS JOIN objects o ON {_SAME_OBJECT.format('t')}", "t"
            self.where("t.key = ? AND t.value = ?", terms[0].key, indexable(terms[0].value))
            terms = terms[1:]
        elif name is None and having is not None and namespace is None:
            holders = "SELECT DISTINCT resource, path FROM terms WHERE key = ?"
            self._tables = f"({holders}) t CROSS JOIN objects o ON {_SAME_OBJECT.format('t')}"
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
        has_term = f"EXISTS (SELECT 1 FROM terms x WHERE {_SAME_OBJECT.format('x')} AND x.key = ?"
        for key, value in terms:
            self.where(f"{has_term} AND x.value = ?)", key, indexable(value))
        if having is not None:
            self.where(f"{has_term})", having)
        if terminating is not None:
            self.where("o.terminating" if terminating else "NOT o.terminating")
        if uid is not None:
            self.where("o.uid = ?", indexable(uid))
        if revision is not None:
            self.where("o.revision = ?", revision)
        if newer_than is not None:
            self.where("o.revision > ?", newer_than)

    def where(self, condition: str, *parameters: Any) -> None:
        self._conditions.append(condition)
        self.parameters += parameters

    def select(self, columns: str, join: str = "") -> str:
        return f"SELECT {columns} FROM {self._tables}{join} WHERE {' AND '.join(self._conditions) or 'TRUE'}"

    def select_rows(self) -> str:
        return self.select(ROW_COLUMNS, " CROSS JOIN log l ON l.revision = o.revision")
