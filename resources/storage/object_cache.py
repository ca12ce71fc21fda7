"""Each process's own copy of the few resources that every request consults, such as definitions.

The counter row counts the writes to them, as the cache generation. A request begins by reading it (`Store.refresh`),
so what one process has acknowledged, every process obeys.
"""

import operator
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from resources.storage import reads
from resources.storage.rows import Row

if TYPE_CHECKING:
    from resources.storage.store import Store

T = TypeVar("T")


class ObjectCache(Generic[T]):
    """What `build` makes of each object of a resource whose strategy has the option `cached`.

    It catches up from the log, so a write costs each process in proportion to what changed. `index` gives the keys
    under which `having` finds a value.
    """

    def __init__(
        self,
        store: "Store",
        resource: str,
        build: Callable[[Row], T],
        index: Callable[[T], Iterable[Hashable]] = lambda _: (),
    ) -> None:
        self._store = store
        self._resource, self._build, self._keys_of = resource, build, index
        self._lock = threading.Lock()
        self._seen = -1
        self._read_through = -1  # a revision
        self._revisions: dict[str, int] = {}
        self._values: dict[str, T] = {}
        self._ordered: Mapping[str, T] | None = None
        self._index: dict[Hashable, Mapping[str, T]] = {}  # Its mappings are replaced, since readers take no lock.

    def get(self, path: str) -> T | None:
        self._be_current()
        return self._values.get(path)

    def having(self, key: Hashable) -> Iterable[T]:
        """In the order of their paths."""
        self._be_current()
        found = self._index.get(key)
        return found.values() if found else ()

    def current(self) -> Mapping[str, T]:
        """By path, in order. It is the same mapping for as long as none of the objects changes."""
        self._be_current()
        if (ordered := self._ordered) is None:
            with self._lock:
                ordered = self._ordered = dict(sorted(self._values.items()))
        return ordered

    def _be_current(self) -> None:
        wanted = self._store.generation
        while self._seen < wanted:
            self._catch_up()

    def _catch_up(self) -> None:
        """Reads without the lock, since a read may yield the event loop. If callers race, only the first is kept."""
        seen, generation = self._seen, self._store.generation
        through = reads.revision(self._store)
        paths = reads.paths_written(self._store, self._resource, self._read_through)
        if paths is None:
            stored = reads.revisions(self._store, self._resource)
            paths = {path for path, _ in stored.items() ^ self._revisions.copy().items()}
        rows = reads.get_many(self._store, [(self._resource, path) for path in paths]).values()
        with self._lock:
            if self._seen == seen < generation:
                fresh = {row.path: self._build(row) for row in rows if row.revision != self._revisions.get(row.path)}
                self._revisions |= {row.path: row.revision for row in rows}
                self._replace(fresh, (paths & self._values.keys()).difference(row.path for row in rows))
                self._read_through, self._seen = through, generation

    def _replace(self, fresh: dict[str, T], removed: set[str]) -> None:
        touched: dict[Hashable, dict[str, T]] = {}

        def entries(key: Hashable) -> dict[str, T]:
            if key not in touched:
                touched[key] = dict(self._index.get(key, {}))
            return touched[key]

        for path in (fresh.keys() | removed) & self._values.keys():
            for key in self._keys_of(self._values[path]):
                entries(key).pop(path, None)
        for path, value in fresh.items():
            for key in self._keys_of(value):
                entries(key)[path] = value
        for key, values in touched.items():
            if values:
                self._index[key] = dict(sorted(values.items()))
            else:
                del self._index[key]
        self._values |= fresh
        for path in removed:
            del self._values[path], self._revisions[path]
        if fresh or removed:
            self._ordered = None


class Derived(Generic[T]):
    """A value computed from caches, and again only after one of them has changed."""

    def __init__(self, compute: Callable[..., T], *caches: ObjectCache[Any]) -> None:
        self._compute, self._caches = compute, caches
        self._known: tuple[list[Any], T] | None = None

    def current(self) -> T:
        inputs, known = [cache.current() for cache in self._caches], self._known
        if known is None or not all(map(operator.is_, inputs, known[0])):
            known = self._known = (inputs, self._compute(*inputs))
        return known[1]
