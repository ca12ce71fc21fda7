"""Decides what a restore brings back, and refuses one that the caller may not see or that comes too early."""

from collections.abc import Sequence
from typing import NamedTuple

from controlplane.controllers.ownership import Fate, Owners, dependents_of, fate_of
from controlplane.lifecycle.past import may_see
from controlplane.lifecycle.restore.deletion import Deletion, Past
from controlplane.lifecycle.restore.report import listed, named
from controlplane.lifecycle.targets import Target
from resources.client import Client, Found
from resources.machinery import meta
from resources.machinery.errors import Conflict, Forbidden
from resources.registry.context import Context
from resources.storage import history
from resources.storage.history import Entry

_UNDER_WAY = "the deletion is still under way"


class Plan(NamedTuple):
    gone: list[Past]  # the object that was asked for comes first
    orphans: list[Past]  # they outlived an owner that comes back
    complete: bool


def plan_for(context: Context, removal: Entry, chosen: Entry | None) -> Plan:
    while True:
        context.check_deadline()
        deletion = Deletion.read(removal.row.deletion)
        root = Past.at(chosen, gone=True) if chosen else deletion.taken.get(removal.uid) or Past.at(removal, gone=True)
        members = deletion.hanging_from(root)
        if unseen := sum(not may_see(context, each.entry) for each in members):
            raise Forbidden(f"the deletion also took objects whose history you may not read: {unseen}", {})
        _require_finished(context, members)
        # The collector may have taken another between the reading of the log and the search for live dependents.
        if not history.entries_caused_by(removal.row.deletion, deletion.through):
            orphans = deletion.orphaned_by(each.entry.uid for each in members)
            return Plan(members, orphans, deletion.complete and all(each.exact for each in members))


def _require_finished(context: Context, members: Sequence[Past]) -> None:
    names, hidden = [named(each.entry.resource, each.entry.key) for each in members if not each.gone], 0
    for found in _awaiting_collection(Client(lambda: context), members):
        key = meta.key_of(found.object)
        if Target(context.catalog[found.resource], key).readable_by(context):
            names.append(named(found.resource.group_resource, key))
        else:
            hidden += 1
    if names or hidden:
        raise Conflict(f"{_UNDER_WAY}, and has yet to finish with {listed(names, hidden)}; `why` tells what holds them")


def _awaiting_collection(client: Client, members: Sequence[Past]) -> list[Found]:
    queries = (dependents_of(each.entry.uid)._replace(terminating=False) for each in members)
    dependents = {found.object["metadata"]["uid"]: found for query in queries for found in client.select(query)}
    owners = Owners(client)
    return [each for each in dependents.values() if fate_of(each.object, owners.states(each.object)) is not Fate.KEEP]
