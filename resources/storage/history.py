"""Reads of the past: the log, by object, by deletion and by request. A resource is named as it is stored.

An object's revisions are found by following `previous`, from its current row and from each of its removals, so no
write pays for an index by path. An entry whose `previous` is set but cannot be found is the oldest that is kept.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from resources.machinery.names import RESOURCE_QUOTAS, ObjectKey
from resources.storage import reads
from resources.storage.rows import ChangeType, Row
from resources.storage.statements import indexable

if TYPE_CHECKING:
    from resources.storage.store import Store

FLEETING = ("events", "leases.coordination.k8s.io")  # their past is kept only as long as watches need it
NEWEST = 2**63 - 1  # above every revision

# A removal has no body of its own. One whose last body was purged is only a marker, and no entry.
_ENTRIES = (
    "SELECT l.type, l.uid, l.previous, l.username, l.request_id, l.cause, l.resource, l.path, l.revision, l.time,"
    " l.deletion, COALESCE(p.encoding, l.encoding), COALESCE(p.body, l.body), COALESCE(p.revision, l.revision)"
    " FROM {} LEFT JOIN controlplane_log p ON p.revision = l.previous AND l.type = 'DELETED'"
    " WHERE (l.type <> 'DELETED' OR p.revision IS NOT NULL) AND {}"
)
_COUNTS = "CASE WHEN l.revision < ? THEN 1 ELSE 0 END"
_CHAIN = (
    "WITH RECURSIVE chain (revision, previous, taken) AS ("
    f"SELECT l.revision, l.previous, {_COUNTS} FROM controlplane_log l WHERE l.revision = ? UNION ALL"
    f" SELECT l.revision, l.previous, c.taken + {_COUNTS} FROM chain c"
    " CROSS JOIN controlplane_log l ON l.revision = c.previous WHERE c.taken < ?) "
) + _ENTRIES.format(
    "chain c CROSS JOIN controlplane_log l ON l.revision = c.revision", "c.taken > 0 ORDER BY l.revision DESC"
)
_REMOVALS_OF = "FROM controlplane_log l WHERE l.type = 'DELETED' AND l.resource = ? AND l.path = ?"
_LASTING = f"l.resource NOT IN {FLEETING}"
_IN_DELETION = f"l.deletion > '' AND l.deletion = ? AND {_LASTING}"


class Entry(NamedTuple):
    """One write."""

    type: ChangeType
    uid: str
    previous: int | None  # the object's revision before this one
    username: str
    request_id: str
    cause: str  # the id of the request that set this write off, which may be its own
    row: Row  # for DELETED, the last body at the revision of the removal

    @property
    def revision(self) -> int:
        return self.row.revision

    @property
    def resource(self) -> str:
        return self.row.resource

    @property
    def key(self) -> ObjectKey:
        return self.row.key


def _entry(store: "Store", columns: Sequence[Any]) -> Entry:
    *stored, body_revision = columns[6:]
    row = reads.opened(store, [*stored[:2], body_revision, *stored[3:]])._replace(revision=stored[2])
    kind, uid, previous, username, request_id, cause = columns[:6]
    return Entry(ChangeType(kind), uid, previous, username, request_id, cause, row)


def _select(store: "Store", condition: str, *parameters: Any) -> list[Entry]:
    return list(map(partial(_entry, store), store.fetch(_ENTRIES.format("controlplane_log l", condition), parameters)))


def entry_at(store: "Store", revision: int) -> Entry | None:
    return next(iter(_select(store, "l.revision = ?", min(revision, NEWEST))), None)


def entries_of(
    store: "Store", resource: str, key: ObjectKey, before: int | None = None, limit: int = 100
) -> list[Entry]:
    """The writes to all objects that have had this name, newest first, from just below the revision `before`."""
    before = NEWEST if before is None else min(before, NEWEST)
    entries: list[Entry] = []
    for head in _heads(store, resource, str(key), before, limit):
        if len(entries) < limit:
            entries += map(partial(_entry, store), store.fetch(_CHAIN, (before, head, before, limit - len(entries))))
    return entries


def _heads(store: "Store", resource: str, path: str, before: int, limit: int) -> list[int]:
    """Where to start on each object that has had this path and may have revisions below `before`, newest first."""
    sql = (
        "SELECT revision FROM controlplane_objects WHERE resource = ? AND path = ?"
        " UNION SELECT revision FROM controlplane_log WHERE resource = ? AND path = ? AND revision = ?"
        f" UNION SELECT * FROM (SELECT l.revision {_REMOVALS_OF} AND l.revision >= ? ORDER BY 1 LIMIT 1) later"
        f" UNION SELECT * FROM (SELECT l.revision {_REMOVALS_OF} AND l.revision < ?"
        " AND EXISTS (SELECT 1 FROM controlplane_log p WHERE p.revision = l.previous) ORDER BY 1 DESC LIMIT ?) earlier"
    )
    found = [head for (head,) in store.fetch(sql, (resource, path, *(resource, path, before) * 3, limit))]
    nearest = sorted(head for head in found if head >= before)[:1]
    return nearest + sorted((head for head in found if head < before), reverse=True)


def others_in_deletion(store: "Store", deletion: str, after_revision: int, limit: int) -> list[Entry]:
    """The writes with another cause to objects whose deletion this request began, oldest first."""
    condition = "l.deletion > '' AND l.deletion = ? AND l.revision > ? AND l.cause <> l.deletion"
    return _select(store, f"{condition} ORDER BY l.revision LIMIT ?", indexable(deletion), after_revision, limit)


def entries_caused_by(store: "Store", cause: str, after_revision: int = 0, limit: int = NEWEST) -> list[Entry]:
    """The writes of a request and of all that it set off, oldest first."""
    condition = "l.cause = ? AND l.revision > ? ORDER BY l.revision LIMIT ?"
    return _select(store, condition, indexable(cause), after_revision, limit)


def origin_of(store: "Store", cause: str) -> Entry | None:
    """The first write that this request itself made, if that is kept. A quota is charged before what it admits."""
    for condition in (f"l.cause = ? AND l.resource <> '{RESOURCE_QUOTAS.group_resource}'", "l.cause = ?"):
        for entry in _select(store, f"{condition} ORDER BY l.revision LIMIT 1", indexable(cause)):
            if entry.request_id == cause:
                return entry
    return None


def recent_changes(store: "Store", limit: int) -> list[Entry]:
    """Newest first, without Events and Leases."""
    return _select(store, f"{_LASTING} ORDER BY l.revision DESC LIMIT ?", limit)


def recent_changes_in(store: "Store", namespace: str, limit: int, after: int) -> list[Entry]:
    """As `recent_changes`, for one namespace. No index serves this, so it looks back only to the revision `after`."""
    condition = f"{_LASTING} AND l.path > ? AND l.path < ? AND l.revision > ? ORDER BY l.revision DESC LIMIT ?"
    return _select(store, condition, *reads.bounds(namespace), after, limit)


def recent_deletions(store: "Store", limit: int, before: int | None = None) -> list[tuple[int, str]]:
    """The revision of each deletion's latest removal, and the deletion. Newest first, without Events and Leases."""
    sql = (
        f"SELECT l.revision, l.deletion FROM controlplane_log l WHERE l.type = 'DELETED' AND {_LASTING}"
        " AND l.revision < ? AND NOT EXISTS (SELECT 1 FROM controlplane_log m"
        " WHERE m.deletion > '' AND m.deletion = l.deletion"
        f" AND m.revision > l.revision AND m.type = 'DELETED' AND m.resource NOT IN {FLEETING})"
        " ORDER BY l.revision DESC LIMIT ?"
    )
    return store.fetch(sql, (NEWEST if before is None else min(before, NEWEST), limit))


def first_in_deletion(store: "Store", deletion: str) -> Entry | None:
    """The write that began a deletion, or else the oldest of it that is kept."""
    return next(iter(_select(store, f"{_IN_DELETION} ORDER BY l.revision LIMIT 1", indexable(deletion))), None)


def named_in_deletion(store: "Store", deletion: str, limit: int) -> list[Entry]:
    """What the request itself deleted, which for a collection is many objects."""
    deletion = indexable(deletion)
    return _select(store, f"{_IN_DELETION} AND l.request_id = ? ORDER BY l.revision LIMIT ?", deletion, deletion, limit)


def removed_in_deletion(store: "Store", deletion: str) -> int:
    """How many objects it has removed so far, Events and Leases aside."""
    sql = f"SELECT COUNT(*) FROM controlplane_log l WHERE {_IN_DELETION} AND l.type = 'DELETED'"
    return int(store.fetch(sql, (indexable(deletion),))[0][0])


def last_removal(store: "Store", resource: str, key: ObjectKey) -> int:
    """The revision at which an object of this name was last removed, or 0. A purge does not change it."""
    found = store.fetch(f"SELECT l.revision {_REMOVALS_OF} ORDER BY l.revision DESC LIMIT 1", (resource, str(key)))
    return found[0][0] if found else 0


def lost_in_deletion(store: "Store", deletion: str) -> int:
    """How many of the objects that a deletion removed have no body left, Events and Leases aside."""
    sql = (
        f"SELECT COUNT(*) FROM controlplane_log l WHERE {_IN_DELETION} AND l.type = 'DELETED'"
        " AND NOT EXISTS (SELECT 1 FROM controlplane_log p WHERE p.revision = l.previous)"
    )
    return int(store.fetch(sql, (indexable(deletion),))[0][0])


def is_partial(store: "Store", deletion: str) -> bool:
    """Whether the size cap has dropped a part of a deletion, as it may in one namespace and not in another."""
    return bool(store.fetch("SELECT 1 FROM controlplane_partial_deletions WHERE deletion = ?", (indexable(deletion),)))


def removal_of(store: "Store", uid: str) -> Entry | None:
    return next(iter(_select(store, "l.type = 'DELETED' AND l.uid = ?", uid)), None)
