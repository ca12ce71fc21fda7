"""How many objects a list has in all. Counting takes as long as the list is, so a count is kept and carried forward."""

from contextlib import suppress

from resources.machinery.blocking import off_loop
from resources.machinery.errors import Expired
from resources.storage import database, reads
from resources.storage.rows import ChangeType

_MOST_KEPT = 1000
_OBJECTS_PER_CHANGE = 4  # Reading a change costs about as much as counting this many.
_CHANGES = "SELECT type, path FROM log WHERE resource = ? AND revision > ? AND revision <= ? LIMIT ?"

_known: dict[tuple[str, str | None], tuple[int, int]] = {}  # a revision, and the total at it


def total(resource: str, namespace: str | None, at: int) -> int:
    found = _carried_forward(resource, namespace, at)
    if found is None:
        found = off_loop(reads.Snapshot(resource, at, namespace).count, "")
    if len(_known) >= _MOST_KEPT:
        _known.clear()
    _known[resource, namespace] = at, found
    return found


def _carried_forward(resource: str, namespace: str | None, at: int) -> int | None:
    since, before = _known.get((resource, namespace), (0, 0))
    if not 0 < since <= at:
        return None
    most = min(before // _OBJECTS_PER_CHANGE, 10 * reads.CHUNK_ROWS)
    changes = database.fetch(_CHANGES, (resource, since, at, most + 1))
    if len(changes) <= most:
        with suppress(Expired):
            reads.require_retained(since)
            first, last = reads.bounds(namespace)
            kinds = [kind for kind, path in changes if first <= path <= last]
            return before + kinds.count(ChangeType.ADDED) - kinds.count(ChangeType.DELETED)
    return None
