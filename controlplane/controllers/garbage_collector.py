"""Deletes the dependents of owners that have gone, and completes foreground and orphaning deletes.

There is no graph in memory: the index of owner references is the graph, and it is read a chunk at a time. A key is one
owner, present or not. Each write to a dependent is tied to the version that was judged, and an owner is let go under a
guard on the index.
"""

from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import quote, unquote

from controlplane.controllers.ownership import Owners
from controlplane.controllers.refusals import Refusals
from controlplane.workqueue import events
from controlplane.workqueue.controller import Controller
from controlplane.workqueue.pacing import paced, unless_idle
from resources.client import Client, Found, ObjectRef
from resources.deletion.containers import StoredKey, containers_of
from resources.deletion.finalizers import FOREGROUND, ORPHAN, Finalizer
from resources.deletion.owners import (
    Fate,
    Owner,
    OwnerState,
    blockers_of,
    break_cycle,
    collection_policy,
    dependents_of,
    disown,
    drop_references,
    fate_of,
    state_of,
)
from resources.kinds import protection
from resources.machinery import meta
from resources.machinery.errors import StatusError
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, ObjectKey
from resources.registry.execution import refusals_among
from resources.registry.options import DeleteOptions
from resources.storage import reads, scans
from resources.storage.query import Query, none_of
from resources.storage.rows import Change, ChangeType

NAME = FOREGROUND.controller
FINALIZING = frozenset({OwnerState.ORPHANING, OwnerState.WAITING})
SETTLED = frozenset({OwnerState.PRESENT, OwnerState.UNKNOWN_KIND})
_PROTECTION_MARK = f'"{protection.ANNOTATION}":"true"'.encode()


def key_of(owner: Owner) -> ObjectKey:
    # A reference may hold any text at all.
    parts = (owner.resource, owner.name, owner.uid)
    return ObjectKey(owner.namespace, ":".join(quote(part, safe="") for part in parts))


def owner_of(key: ObjectKey) -> Owner:
    resource, name, uid = map(unquote, key.name.split(":"))
    return Owner(resource, key.namespace, name, uid)


def reconcile(client: Client, key: ObjectKey) -> None:
    owner = owner_of(key)
    found = next(iter(client.select(owner.query)), None)
    cause = _deletion_of(client, owner)
    client = client.caused_by(cause)

    if found and state_of(found.object) is OwnerState.ORPHANING:
        _for_each(client, dependents_of(owner.uid), partial(_orphan, uid=owner.uid))
        _release(client, found, ORPHAN)
        return
    dependents = dependents_of(owner.uid)._replace(terminating=False)
    if not found and not cause:
        _report_misplaced(client, owner, dependents._replace(namespace=owner.namespace))
    _for_each(client, dependents, partial(_collect, owners=Owners(client)))
    if found and state_of(found.object) is OwnerState.WAITING:
        _release(client, found, FOREGROUND)


def _deletion_of(client: Client, owner: Owner) -> str:
    resource = client.catalog.for_storage(owner.resource)
    return client.deletion_of(resource.name, owner.stored_key.key, owner.uid) if resource else ""


def _for_each(client: Client, dependents: Query, work: Callable[[Client, ObjectRef], None]) -> None:
    """Every dependent gets its turn before a failure is raised."""
    refusals = Refusals()
    for targets in client.scan_keys(dependents):
        for target, outcome in zip(targets, client.each(targets, work, about=lambda each: each), strict=True):
            if not isinstance(outcome, protection.Protected):
                refusals.add(refusals_among([outcome]))
            elif held := client.get_or_none(*target):  # Trying again is of no use until the protection is lifted.
                message = "its owners are gone or going, but it is protected, or a protected object would go with it"
                events.record(client, NAME, held, events.EventType.WARNING, "DeletionProtected", message)
    refusals.raise_first()


def _release(client: Client, owner: Found, finalizer: Finalizer) -> None:
    awaited = finalizer.waits_for(client.catalog, owner.object)
    if not any(map(client.exists, awaited)):  # otherwise a change to one of them brings this key back
        meta.remove_finalizer(owner.object, finalizer.name)
        client.update(owner.resource, owner.object, guards=map(none_of, awaited))


def _orphan(client: Client, dependent: ObjectRef, uid: str) -> None:
    resource, key = dependent
    drop_references(obj := client.get(resource, key), {uid})
    client.update(resource, obj)


def _collect(client: Client, dependent: ObjectRef, owners: Owners) -> None:
    resource, key = dependent
    states = owners.states(obj := client.get(resource, key))
    fate = fate_of(obj, states)
    if fate is Fate.DISOWN:
        disown(obj, states)
        client.update(resource, obj)
    elif fate is Fate.DELETE:
        uid = obj["metadata"]["uid"]
        has_dependents = OwnerState.WAITING in states and client.exists(dependents_of(uid))
        if has_dependents:
            terminating = client.scan(dependents_of(uid)._replace(terminating=True))
            if break_cycle(obj, (each.object for each in terminating)):
                client.update(resource, obj)
                obj = client.get(resource, key)
        policy = collection_policy(obj, states, has_dependents=has_dependents)
        version = obj["metadata"].get("resourceVersion")
        client.delete(resource, key, DeleteOptions(propagation_policy=policy, uid=uid, resource_version=version))


def _report_misplaced(client: Client, owner: Owner, misplaced: Query) -> None:
    """An owner that was never deleted and yet is not found may be in a namespace where its dependents cannot look."""
    out_of_scope = Owners(client).state(owner) is OwnerState.OUT_OF_SCOPE
    if client.exists(misplaced) and (out_of_scope or client.exists(Query(owner.resource, uid=owner.uid))):
        where = (
            f"is not in the namespace {owner.namespace}" if owner.namespace else "has a namespace, unlike this object"
        )
        message = f"the owner {owner.resource} {show(owner.name)} with uid {show(owner.uid)} {where}"
        for _, dependent, _ in client.scan(misplaced):
            events.record(client, NAME, dependent, events.EventType.WARNING, "OwnerRefInvalidNamespace", message)


def keys_for_change(client: Client, change: Change) -> Iterator[ObjectKey]:
    """A write that has nothing to do with deletion or owners costs no parsing and no query."""
    if change.deletion and _owner_has_work(client, change):
        yield key_of(Owner(change.resource, *change.key, change.uid))
    # The removal of a dependent concerns only the owners that it blocked. A mark may be anywhere in a body, so only
    # its absence proves anything.
    mark = b'"blockOwnerDeletion":true' if change.type is ChangeType.DELETED else b'"ownerReferences"'
    if not any(row and mark in row.body for row in (change.row, change.previous)):
        return
    before = meta.owner_references(change.old) if change.old else []
    after = [] if change.type is ChangeType.DELETED else meta.owner_references(change.object)
    if before != after:
        if after:
            yield from _unsettled_owners(Owners(client), change.object)
        still_blocked = {reference["uid"] for reference in after if reference.get("blockOwnerDeletion")}
        for reference in before:
            if reference.get("blockOwnerDeletion") and reference["uid"] not in still_blocked:
                yield from _unblocked_owner(client, reference, change.key.namespace)


def _owner_has_work(client: Client, change: Change) -> bool:
    if change.type is ChangeType.DELETED:
        return client.exists(dependents_of(change.uid))
    return state_of(change.object) in FINALIZING


def _unsettled_owners(owners: Owners, dependent: Object) -> Iterator[ObjectKey]:
    for reference in meta.owner_references(dependent):
        owner = owners.named_by(reference, meta.key_of(dependent).namespace)
        if owner and owners.state(owner) not in SETTLED:
            yield key_of(owner)


def _unblocked_owner(client: Client, reference: Object, namespace: str) -> Iterator[ObjectKey]:
    """The owner, if it is being deleted and this was the last reference to block it."""
    uid = reference["uid"]
    if client.exists(blockers_of(uid)):
        return
    owner = Owners(client).named_by(reference, namespace)
    # A reference blocks by its uid alone. Only if the rest of it finds nothing is the wider search needed.
    query = owner.query if owner and client.exists(owner.query) else Query(uid=uid)
    for resource, key in client.keys(query._replace(terminating=True)):
        yield key_of(Owner(resource.group_resource, *key, uid))


def sweep(client: Client) -> Iterator[ObjectKey]:
    for found in client.scan(Query(terminating=True)):
        if state_of(found.object) in FINALIZING:
            yield key_of(Owner.of(found.resource.group_resource, found.object))
    yield from _all_unsettled_owners(client)


def _all_unsettled_owners(client: Client) -> set[ObjectKey]:
    """Metadata needs no conversion, so a conversion webhook that is down cannot stop a sweep."""
    owners, dependents = Owners(client), scans.rows(client.store, Query(having="owner", terminating=False))
    return {key for row in dependents for key in _unsettled_owners(owners, row.parse())}


def reconsider(client: Client, key: ObjectKey) -> None:
    """References to a kind that was unknown can now be judged. One pass serves a burst of new definitions."""
    refusals = Refusals()
    for owner in _all_unsettled_owners(client):
        try:
            reconcile(client, owner)
        except StatusError as error:
            refusals.add([error])
    refusals.raise_first()


def keys_for_definition(client: Client, change: Change) -> Iterator[ObjectKey]:
    """Its removal counts too: a reference to a version that was not served can be judged only then."""
    if change.type is not ChangeType.ADDED:
        yield ObjectKey("", "")


def keys_for_protection(client: Client, change: Change) -> Iterator[ObjectKey]:
    """A protected object lost its protection or changed its owners: itself, and what was directly above it."""
    if not (change.previous and _PROTECTION_MARK in change.previous.body):
        return
    old, new = change.old, change.object
    if not (old and protection.is_protected(old)):  # The mark was in a label or in data.
        return
    is_protected = change.type is not ChangeType.DELETED and protection.is_protected(new)
    if not is_protected or meta.owner_references(old) != meta.owner_references(new):
        subject = StoredKey(change.resource, change.key)
        for resource, (namespace, name) in (subject, *_above(client, Owners(client), subject, old)):
            yield key_of(Owner(resource, namespace, name, uid=""))


def _above(client: Client, owners: Owners, key: StoredKey, obj: Object) -> list[StoredKey]:
    named = (owners.named_by(reference, key.key.namespace) for reference in meta.owner_references(obj))
    return [*containers_of(client.catalog, key), *(owner.stored_key for owner in named if owner)]


def resume(client: Client, key: ObjectKey) -> None:
    """Collects what a protection held back, which is the object at this key or one above it, and never a sibling."""
    owners, pending, seen = Owners(client), [owner_of(key).stored_key], set()
    while pending:
        if (subject := pending.pop()) in seen or (row := reads.get(client.store, *subject)) is None:
            continue
        seen.add(subject)
        obj = row.parse()
        pending += _above(client, owners, subject, obj)
        if fate_of(obj, owners.states(obj)) is not Fate.KEEP:
            causes = (_deletion_of(client, owner_of(each)) for each in _unsettled_owners(owners, obj))
            held = Query(subject.resource, *subject.key)
            _for_each(client.caused_by(next(filter(None, causes), "")), held, partial(_collect, owners=Owners(client)))


def controllers() -> list[Controller]:
    return [
        Controller(name=NAME, reconcile=reconcile, watches_all=keys_for_change, sweep=unless_idle(sweep)),
        Controller(
            name=f"{NAME}-kinds",
            reconcile=paced(reconsider),
            watches={CUSTOM_RESOURCE_DEFINITIONS: keys_for_definition},
            sweep=lambda client: (),  # the collector's own sweep covers it
        ),
        Controller(
            name=f"{NAME}-protection", reconcile=resume, watches_all=keys_for_protection, sweep=lambda client: ()
        ),
    ]
