"""Reads from the log what one deletion did, and finds the part of it that hangs from one object.

A deletion may be of any size. The log is read a page at a time, and only names and links are kept, in a temporary
SQLite database that spills to disk.
"""

import heapq
import sqlite3
from collections.abc import Callable, Iterator
from typing import NamedTuple

from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, EVENTS, NAMESPACES, PERSISTENT_VOLUMES, ObjectKey
from resources.storage import history
from resources.storage.history import Entry
from resources.storage.rows import ChangeType
from resources.storage.store import Store

_PAGE = 64
# A hook is what takes others with it: an object by its uid, or a namespace or a definition by its name.
_TABLES = """
CREATE TABLE written (uid TEXT PRIMARY KEY, resource, path, revision, exact, size, name_hook, taken, gone);
CREATE TABLE hooks (hook TEXT, revision INTEGER, uid TEXT, PRIMARY KEY (hook, revision)) WITHOUT ROWID;
CREATE TABLE members (position INTEGER PRIMARY KEY, uid TEXT UNIQUE);
"""
_FIND_MEMBERS = """
WITH RECURSIVE found (uid) AS (
    SELECT ? UNION SELECT h.uid FROM found f CROSS JOIN written w ON w.uid = f.uid
    CROSS JOIN hooks h ON h.hook IN (w.uid, w.name_hook) CROSS JOIN written below ON below.uid = h.uid WHERE below.taken
) INSERT INTO members (uid) SELECT uid FROM found
"""
_COLUMNS = "w.uid, w.resource, w.path, w.revision, w.exact, w.size, w.gone"
_MEMBERS = f"SELECT {_COLUMNS} FROM members m CROSS JOIN written w ON w.uid = m.uid ORDER BY m.position > 1, {{}}"
_OWNERS_FIRST = "tier(w.resource), NOT EXISTS (SELECT 1 FROM hooks WHERE hook = w.uid), rank(w.resource), m.position"
_ORPHANS = f"""
SELECT {_COLUMNS} FROM written w WHERE NOT w.taken
AND w.uid IN (SELECT h.uid FROM members m CROSS JOIN hooks h ON h.hook = m.uid) ORDER BY w.rowid
"""


class Past(NamedTuple):
    """An object as it was before the deletion began, or the nearest state that is kept."""

    entry: Entry
    object: Object  # of that entry, without its type

    @classmethod
    def at(cls, entry: Entry) -> "Past":
        return cls(entry, entry.row.parse())


class Member(NamedTuple):
    """An object that the deletion wrote to, without its body."""

    uid: str
    resource: str
    path: str
    revision: int  # of its `Past`
    exact: bool  # whether that is the state before the deletion began
    size: int
    gone: bool

    @property
    def key(self) -> ObjectKey:
        return ObjectKey.parse(self.path)


class Deletion:
    """The part of a deletion that hangs from a root. A collection delete has many, and one may lie deep inside."""

    def __init__(self, store: Store, removal: Entry, chosen: Entry | None) -> None:
        """`chosen` is the state in which the root is wanted, if not the one before the deletion."""
        self._store = store
        self._id, self._removal, self._chosen = removal.row.deletion, removal, chosen
        self._index = sqlite3.connect("")
        self._index.executescript(_TABLES)
        self._through = 0  # the revision of the last write that was read
        self.cut_short = False

    def close(self) -> None:
        self._index.close()

    def read(self, check: Callable[[], None], most: int | None) -> None:
        """It stops early once more than `most` objects are known to hang from the root. `check` may raise."""
        root, began, count = self._removal, 0, 0
        near = {root.uid, _name_hook(root.resource, root.key.name)}
        for write in self._writes():
            check()
            began = began or write.revision
            taken = write.row.deletion == self._id
            gone = taken and write.type is ChangeType.DELETED
            known = "UPDATE written SET taken = taken OR ?, gone = gone OR ? WHERE uid = ?"
            if self._index.execute(known, (taken, gone, write.uid)).rowcount:
                continue
            before, exact = _before(self._store, write, began)
            hooks = set(_hangs_on(Past.at(before)))
            self._keep(before, exact=exact, taken=taken, gone=gone)
            links = [(hook, write.revision, write.uid) for hook in hooks]
            self._index.executemany("INSERT INTO hooks VALUES (?, ?, ?)", links)
            if most is not None and not near.isdisjoint(hooks):
                near.update([write.uid] if taken else ())
                if (count := count + 1) > most:
                    self.cut_short = True
                    break
        if self._chosen or not self._index.execute("SELECT 1 FROM written WHERE uid = ?", (root.uid,)).fetchone():
            self._keep(self._chosen or root, exact=True, taken=True, gone=True)
        self._index.execute(_FIND_MEMBERS, (root.uid,))

    def has_gone_on(self) -> bool:
        """Whether the deletion has written more since it was read to its end."""
        return not self.cut_short and bool(history.entries_caused_by(self._store, self._id, self._through, 1))

    def is_complete(self) -> bool:
        kept = history.origin_of(self._store, self._id) is not None and not history.lost_in_deletion(
            self._store, self._id
        )
        return kept and not history.is_partial(self._store, self._id) and all(each.exact for each in self.members())

    def members(self) -> Iterator[Member]:
        """The root first, and then the nearest to it."""
        return map(Member._make, self._index.execute(_MEMBERS.format("m.position")))

    def owners_first(self, tier: Callable[[str], int], rank: Callable[[str], int]) -> Iterator[Member]:
        """The root first, and then by the tier of the resource. Within one, owners lead, and then the rank decides."""
        self._index.create_function("tier", 1, tier)
        self._index.create_function("rank", 1, rank)
        return map(Member._make, self._index.execute(_MEMBERS.format(_OWNERS_FIRST)))

    def orphans(self) -> Iterator[Member]:
        """They outlived an owner among the members."""
        return map(Member._make, self._index.execute(_ORPHANS))

    def _keep(self, entry: Entry, *, exact: bool, taken: bool, gone: bool) -> None:
        row, hook = entry.row, _name_hook(entry.resource, entry.key.name)
        values = (entry.uid, *row[:3], exact, len(row.body), hook, taken, gone)
        self._index.execute("INSERT OR REPLACE INTO written VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def _writes(self) -> Iterator[Entry]:
        """Oldest first. Most writes are both in the deletion and caused by it, and are read once."""

        def pages(read: Callable[[Store, str, int, int], list[Entry]]) -> Iterator[Entry]:
            after = 0
            while page := read(self._store, self._id, after, _PAGE):
                yield from page
                after = page[-1].revision

        caused, others = pages(history.entries_caused_by), pages(history.others_in_deletion)
        for write in heapq.merge(caused, others, key=lambda entry: entry.revision):
            self._through = write.revision
            if write.resource != EVENTS.group_resource:
                yield write


def _before(store: Store, first: Entry, began: int) -> tuple[Entry, bool]:
    """`first` is the deletion's first write to the object. Others may have reacted to the deletion before that."""
    if first.type is ChangeType.DELETED and first.previous and first.previous < began:
        return first._replace(row=first.row._replace(revision=first.previous)), True  # it carries that body
    entry = first
    while entry.revision >= began and entry.previous:
        if (earlier := history.entry_at(store, entry.previous)) is None:
            return entry, False
        entry = earlier
    if entry.revision >= began and first.previous:  # it is younger than the deletion
        entry = history.entry_at(store, first.previous) or entry
    return entry, True


def _name_hook(resource: str, name: str) -> str:
    return f"{resource} {name}"


def _hangs_on(past: Past) -> Iterator[str]:
    yield _name_hook(NAMESPACES.group_resource, past.entry.key.namespace)
    yield _name_hook(CUSTOM_RESOURCE_DEFINITIONS.group_resource, past.entry.resource)
    yield from (reference["uid"] for reference in meta.owner_references(past.object))
    if past.entry.resource == PERSISTENT_VOLUMES.group_resource:
        yield dig(past.object, "spec", "claimRef", "uid") or ""
