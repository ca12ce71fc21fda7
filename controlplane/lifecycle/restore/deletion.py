"""Reads from the log what one deletion did, and finds the part of it that hangs from one object."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, EVENTS, NAMESPACES, PERSISTENT_VOLUMES
from resources.storage import history
from resources.storage.history import Entry
from resources.storage.rows import ChangeType

# What takes others with it: an object by its uid, or a namespace or a definition by its name.
Hook = tuple[str, str]


class Past(NamedTuple):
    """An object that the deletion wrote to."""

    entry: Entry  # its state before the deletion began, or the nearest that is kept
    object: Object  # of that entry, without its type
    gone: bool = False
    exact: bool = True

    @classmethod
    def at(cls, entry: Entry, *, gone: bool = False, exact: bool = True) -> "Past":
        return cls(entry, entry.row.parse(), gone, exact)


@dataclass(frozen=True)
class Deletion:
    taken: dict[str, Past]  # by uid; those that are still terminating too
    spared: list[Past]  # they stayed, but may have lost an owner reference
    complete: bool
    through: int  # the revision of the last write that was read

    @classmethod
    def read(cls, deletion: str) -> "Deletion":
        caused = history.entries_caused_by(deletion)
        marked = history.entries_in_deletion(deletion)
        writes = sorted((each for each in (*marked, *caused) if each.resource != EVENTS.group_resource), key=_revision)
        firsts = {entry.uid: entry for entry in reversed(writes)}
        marked_uids = {entry.uid for entry in marked}
        gone = {entry.uid for entry in marked if entry.type is ChangeType.DELETED}
        began = writes[0].revision if writes else 0
        pasts = {uid: _before(first, began)._replace(gone=uid in gone) for uid, first in firsts.items()}
        return cls(
            taken={uid: past for uid, past in pasts.items() if uid in marked_uids},
            spared=[past for uid, past in pasts.items() if uid not in marked_uids],
            complete=history.origin_of(deletion) is not None and not history.lost_in_deletion(deletion),
            through=max((each.revision for each in caused), default=0),
        )

    def hanging_from(self, root: Past) -> list[Past]:
        """The root first. A collection delete has many roots, and a root may lie deep inside a larger deletion."""
        below: defaultdict[Hook, list[Past]] = defaultdict(list)
        for past in self.taken.values():
            for hook in _hangs_on(past):
                below[hook].append(past)
        found, seen = [root], {root.entry.uid}
        for past in found:
            for hook in (("uid", past.entry.uid), (past.entry.resource, past.entry.key.name)):
                fresh = {each.entry.uid: each for each in below.pop(hook, ()) if each.entry.uid not in seen}
                found += fresh.values()
                seen.update(fresh)
        return found

    def orphaned_by(self, uids: Iterable[str]) -> list[Past]:
        owners = set(uids)
        return [
            past for past in self.spared if any(each["uid"] in owners for each in meta.owner_references(past.object))
        ]


def _revision(entry: Entry) -> int:
    return entry.revision


def _before(first: Entry, began: int) -> Past:
    """`first` is the deletion's first write to the object. Others may have reacted to the deletion before that."""
    if first.type is ChangeType.DELETED and first.previous and first.previous < began:
        return Past.at(first._replace(row=first.row._replace(revision=first.previous)))  # it carries that body
    entry = first
    while entry.revision >= began and entry.previous:
        if (earlier := history.entry_at(entry.previous)) is None:
            return Past.at(entry, exact=False)
        entry = earlier
    if entry.revision >= began and first.previous:  # it is younger than the deletion
        entry = history.entry_at(first.previous) or entry
    return Past.at(entry)


def _hangs_on(past: Past) -> Iterator[Hook]:
    yield NAMESPACES.group_resource, past.entry.key.namespace
    yield CUSTOM_RESOURCE_DEFINITIONS.group_resource, past.entry.resource
    yield from (("uid", reference["uid"]) for reference in meta.owner_references(past.object))
    if past.entry.resource == PERSISTENT_VOLUMES.group_resource:
        yield "uid", dig(past.object, "spec", "claimRef", "uid") or ""
