"""Deletes the objects of a deleted definition, and then lets it go.

The finalizer comes off under a guard that no object is left. If someone forces the definition out, its objects follow.
"""

from collections.abc import Iterator

from controlplane.controllers.definitions import leftovers
from controlplane.controllers.refusals import Refusals
from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.deletion.finalizers import DEFINITION_CONTENTS
from resources.machinery import meta
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, ObjectKey
from resources.storage import inventory, reads
from resources.storage.query import Guard, Query, any_of, none_of
from resources.storage.rows import Change, ChangeType

STORED = CUSTOM_RESOURCE_DEFINITIONS.group_resource


def reconcile(client: Client, key: ObjectKey) -> None:
    definition = client.get_or_none(CUSTOM_RESOURCE_DEFINITIONS, key)
    if definition is None:
        leftovers.discard(client, key.name, none_of(Query(STORED, "", key.name)))
    elif meta.is_terminating(definition) and DEFINITION_CONTENTS.name in meta.finalizers(definition):
        cause = client.deletion_of(CUSTOM_RESOURCE_DEFINITIONS, key, definition["metadata"]["uid"])
        _finish(client.caused_by(cause), definition)


def _finish(client: Client, definition: Object) -> None:
    name = definition["metadata"]["name"]
    if not leftovers.is_custom(name):
        _release(client, definition, "OverlappingBuiltInResource", "the objects belong to a built-in resource")
        return
    same_definition = any_of(Query(STORED, "", name, uid=definition["metadata"]["uid"]))
    if client.catalog.for_storage(name) is None:
        leftovers.discard(client, name, same_definition)
    refusals = Refusals()
    for targets in client.scan_keys(Query(name, terminating=False)):
        refusals.add(client.delete_each(targets, guards=[same_definition]))
    if refusals.first:
        _report(client, definition, "InstanceDeletionFailed", f"an object could not be deleted: {refusals.first}")
        raise refusals.first

    if client.exists(Query(name)):  # the removal of the last one brings this key back
        _report(client, definition, "InstanceDeletionInProgress", "waiting for the finalizers of its objects")
    elif meta.dig(find_condition(definition, "Established"), "status") == "True":
        _release(client, definition, "InstanceDeletionCompleted", "no object is left", none_of(Query(name)))
    else:
        _release(client, definition, "NeverEstablished", "the kind was never served", none_of(Query(name)))


def _report(client: Client, definition: Object, reason: str, message: str) -> None:
    set_condition(definition, "Terminating", True, reason, message)
    client.update(CUSTOM_RESOURCE_DEFINITIONS, definition, subresource="status")


def _release(client: Client, definition: Object, reason: str, message: str, *guards: Guard) -> None:
    set_condition(definition, "Terminating", False, reason, message)
    if meta.finalizers(definition) != [
        DEFINITION_CONTENTS.name
    ]:  # otherwise it is about to go, and nobody would see this
        definition = client.update(CUSTOM_RESOURCE_DEFINITIONS, definition, subresource="status", guards=guards)
    meta.remove_finalizer(definition, DEFINITION_CONTENTS.name)
    client.update(CUSTOM_RESOURCE_DEFINITIONS, definition, guards=guards)


def keys_for_change(client: Client, change: Change) -> Iterator[ObjectKey]:
    if not change.deletion:
        return
    if change.resource == STORED:
        yield change.key
    elif change.type is ChangeType.DELETED and leftovers.is_custom(change.resource):
        terminating = client.exists(Query(STORED, "", change.resource, terminating=True))
        if terminating and not client.exists(Query(change.resource)):
            yield ObjectKey("", change.resource)


def sweep(client: Client) -> Iterator[ObjectKey]:
    yield from (key for _, key in client.keys(Query(STORED, terminating=True)))
    undefined = inventory.resources(client.store).difference(reads.revisions(client.store, STORED))
    yield from (ObjectKey("", name) for name in undefined if leftovers.is_custom(name))


CONTROLLER = Controller(
    name=DEFINITION_CONTENTS.controller, reconcile=reconcile, watches_all=keys_for_change, sweep=sweep
)
