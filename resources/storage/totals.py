"""How many objects a list has in all. Counting takes as long as the list is, so a count is kept and carried forward."""

from contextlib import suppress
from typing import TYPE_CHECKING

from resources.concurrency.event_loop import off_loop
from resources.machinery.errors import Expired
from resources.storage import reads
from resources.storage.rows import ChangeType

if TYPE_CHECKING:
    from resources.storage.store import Store

_MOST_KEPT = 1000
_OBJECTS_PER_CHANGE = 4  # Reading a change costs about as much as counting this many.
_CHANGES = "SELECT type, path FROM controlplane_log WHERE resource = ? AND revision > ? AND revision <= ? LIMIT ?"


def total(store: "Store", resource: str, namespace: str | None, at: int) -> int:
    found = _carried_forward(store, resource, namespace, at)
    if found is None:
        found = off_loop(reads.Snapshot(store, resource, at, namespace).count, "")
    if len(store.known_totals) >= _MOST_KEPT:
        store.known_totals.clear()
    store.known_totals[resource, namespace] = at, found
    return found


def _carried_forward(store: "Store", resource: str, namespace: str | None, at: int) -> int | None:
    since, before = store.known_totals.get((resource, namespace), (0, 0))
    if not 0 < since <= at:
        return None
    most = min(before // _OBJECTS_PER_CHANGE, 10 * reads.CHUNK_ROWS)
    changes = store.fetch(_CHANGES, (resource, since, at, most + 1))
    if len(changes) <= most:
        with suppress(Expired):
            reads.require_retained(store, since)
            first, last = reads.bounds(namespace)
            kinds = [kind for kind, path in changes if first <= path <= last]
            return before + kinds.count(ChangeType.ADDED) - kinds.count(ChangeType.DELETED)
    return None
