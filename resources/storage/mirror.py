"""Each process's own copy of the few resources that every request consults, such as definitions.

The counter row counts the writes to them, as an epoch. A request begins by reading it, so what one process has
acknowledged, every process obeys.
"""

import operator
import threading
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from resources.machinery.names import ObjectKey
from resources.storage import database, reads
from resources.storage.rows import Row

T = TypeVar("T")

_latest = 0
_latest_lock = threading.Lock()


def epoch() -> int:
    """As of the last refresh. Whatever else is cached under it goes stale together with the mirrors."""
    return _latest


def refresh() -> int:
    """From now on, every mirror shows at least what has been committed by now."""
    global _latest
    mirrored = database.fetch("SELECT mirrored FROM counter")[0][0]
    if mirrored > _latest:
        with _latest_lock:
            _latest = max(_latest, mirrored)
    return _latest


class Mirror(Generic[T]):
    """What `build` makes of each object of a resource whose strategy has the option `mirrored`."""

    def __init__(self, resource: str, build: Callable[[Row], T]) -> None:
        self._resource, self._build = resource, build
        self._lock = threading.Lock()
        self._seen = -1
        self._revisions: dict[str, int] = {}
        self._values: dict[str, T] = {}

    def current(self) -> Mapping[str, T]:
        """By path, in order. It is the same mapping for as long as none of the objects changes."""
        if self._seen < _latest:
            with self._lock:
                if self._seen < (latest := _latest):
                    self._catch_up()
                    self._seen = latest
        return self._values

    def _catch_up(self) -> None:
        revisions = reads.revisions(self._resource)
        if revisions == self._revisions:
            return
        values = {}
        for path, revision in revisions.items():
            if revision == self._revisions.get(path) and path in self._values:
                values[path] = self._values[path]
            elif row := reads.get(self._resource, ObjectKey.parse(path)):
                values[path] = self._build(row)
        self._revisions, self._values = revisions, values


class Derived(Generic[T]):
    """A value computed from mirrors, and again only after one of them has changed."""

    def __init__(self, compute: Callable[..., T], *mirrors: Mirror[Any]) -> None:
        self._compute, self._mirrors = compute, mirrors
        self._known: tuple[list[Any], T] | None = None

    def current(self) -> T:
        inputs, known = [mirror.current() for mirror in self._mirrors], self._known
        if known is None or not all(map(operator.is_, inputs, known[0])):
            known = self._known = (inputs, self._compute(*inputs))
        return known[1]
