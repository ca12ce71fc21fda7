"""Decides what a restore brings back, and refuses one that the caller may not see or that comes too early."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import NamedTuple

from controlplane.controllers.ownership import Owners
from controlplane.lifecycle.past import may_see
from controlplane.lifecycle.restore.deletion import Deletion, Member, Past
from controlplane.lifecycle.restore.report import listed, named
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.deletion.owners import Fate, dependents_of, fate_of
from resources.machinery.errors import Conflict, Forbidden
from resources.machinery.names import ObjectKey
from resources.registry.context import Context
from resources.storage import history, reads
from resources.storage.history import Entry
from resources.storage.store import Store

OBJECTS_PER_COMMIT = 5000  # at most, and unless the caller asks for fewer
BYTES_PER_COMMIT = 32 * 1024 * 1024
_MOST_LEFT = 1000  # that the refusal of an unfinished deletion counts
_UNDER_WAY = "the deletion is still under way"


class Plan(NamedTuple):
    """Of a restore in one commit."""

    gone: list[Past]  # the object that was asked for comes first
    orphans: list[Past]  # they outlived an owner that comes back
    complete: bool


@contextmanager
def checked(context: Context, removal: Entry, chosen: Entry | None, most: int | None = None) -> Iterator[Deletion]:
    """A deletion that is over, and that the caller may see. Of one that is cut short, only what was read is checked."""
    while True:
        with closing(Deletion(context.store, removal, chosen)) as deletion:
            deletion.read(context.check_deadline, most)
            if unseen := sum(not may_see(context, each) for each in deletion.members()):
                raise Forbidden(f"the deletion also took objects whose history you may not read: {unseen}", {})
            _require_finished(context, deletion)
            # The collector may have taken another between the reading of the log and the search for live dependents.
            if not deletion.has_gone_on():
                yield deletion
                return


def for_one_commit(store: Store, deletion: Deletion, most: int) -> Plan | None:
    """None if it is too large for that."""
    gone, orphans = (list(islice(each, most + 1)) for each in (deletion.members(), deletion.orphans()))
    size = sum(each.size for each in chain(gone, orphans))
    if deletion.cut_short or len(gone) + len(orphans) > most or size > BYTES_PER_COMMIT:
        return None
    pasts = _pasts(store, gone)
    if not pasts or pasts[0].entry.uid != gone[0].uid:
        raise Conflict("the history of this object was dropped a moment ago")
    return Plan(pasts, _pasts(store, orphans), len(pasts) == len(gone) and deletion.is_complete())


def _pasts(store: Store, members: list[Member]) -> list[Past]:
    return [Past.at(entry) for each in members if (entry := history.entry_at(store, each.revision))]


def _require_finished(context: Context, deletion: Deletion) -> None:
    names, hidden = [], 0
    for resource, key in dict.fromkeys(islice(_left(context, deletion), _MOST_LEFT)):
        found = context.catalog.for_storage(resource)
        if found is None or Target(found, key).readable_by(context):
            names.append(named(resource, key))
        else:
            hidden += 1
    if names or hidden:
        raise Conflict(f"{_UNDER_WAY}, and has yet to finish with {listed(names, hidden)}; `why` tells what holds them")


def _left(context: Context, deletion: Deletion) -> Iterator[tuple[str, ObjectKey]]:
    """What is still terminating, and what the garbage collector has yet to come to."""
    for each in deletion.members():
        if not (each.gone or (deletion.cut_short and history.removal_of(context.store, each.uid))):
            yield each.resource, each.key
    owners = Owners(Client.of(context))
    for each in deletion.members():
        context.check_deadline()
        for resource, path in reads.paths(context.store, dependents_of(each.uid)._replace(terminating=False)):
            key = ObjectKey.parse(path)
            if context.catalog.for_storage(resource) and (row := reads.get(context.store, resource, key)):
                dependent = row.parse()
                if fate_of(dependent, owners.states(dependent)) is not Fate.KEEP:
                    yield resource, key
