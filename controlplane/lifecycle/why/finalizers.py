"""What each finalizer waits for, asked of the controller that owns it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from controlplane.context import plane_of
from controlplane.controllers.claim_protection import CLAIMS
from controlplane.controllers.namespaces import deletion_order
from controlplane.controllers.ownership import blockers_of, dependents_of
from controlplane.controllers.volume_protection import VOLUMES
from controlplane.lifecycle import past
from controlplane.lifecycle.why import commands
from controlplane.lifecycle.why.inquiry import Cause, Inquiry, Release, Subject, counted
from resources.kinds.apiextensions.strategy import CLEANUP_FINALIZER
from resources.kinds.core.namespaces import CONTENTS_FINALIZER
from resources.machinery import meta
from resources.machinery.field import show
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES, PERSISTENT_VOLUME_CLAIMS
from resources.storage import history, reads
from resources.storage.query import Query
from resources.storage.rows import ChangeType

if TYPE_CHECKING:
    pass

PAGE, MOST_PAGES = 20, 10  # of revisions, searched for the one that added a finalizer
WAIT = Release("Wait a moment. If nothing changes, check that the controllers are running.")


def finalizer_causes(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    if subject.stored_as == NAMESPACES.group_resource:
        for name in meta.dig(subject.object, "spec", "finalizers") or ():
            yield _of_namespace(inquiry, subject, name)
    for name in dict.fromkeys(meta.finalizers(subject.object)):
        yield _of_object(inquiry, subject, name)


def _waiting(inquiry: Inquiry, name: str, what: str, queries: list[Query], last_resort: Release) -> Cause:
    if any(map(inquiry.client.exists, queries)):
        return Cause("Finalizer", f"finalizer {name} waits for {what}", last_resort, queries)
    return Cause("Finalizer", f"finalizer {name} has nothing left to wait for", WAIT)


def _of_namespace(inquiry: Inquiry, subject: Subject, name: str) -> Cause:
    command = commands.finalize_namespace(subject.target, name)
    if name != CONTENTS_FINALIZER:
        return _unknown(name, "", command)
    pods, everything = deletion_order(subject.target.key.name)
    what, stage = ("its pods, which go first", pods) if inquiry.client.exists(pods) else ("its contents", everything)
    return _waiting(inquiry, name, what, [stage], Release("Force the namespace out, with all that it holds.", command))


def _of_object(inquiry: Inquiry, subject: Subject, name: str) -> Cause:
    command, kind = commands.remove_finalizer(subject, name), subject.stored_as
    force = Release("Remove the finalizer, so that it no longer waits.", command)
    if name == meta.FOREGROUND_FINALIZER:
        return _waiting(inquiry, name, "the dependents that block it", [blockers_of(subject.uid)], force)
    if name == meta.ORPHAN_FINALIZER:
        dependents = counted(len(reads.paths(inquiry.context.store, dependents_of(subject.uid))), "dependent")
        return Cause("Finalizer", f"finalizer {name} waits for the garbage collector to set {dependents} free", WAIT)
    if (kind, name) == (CLAIMS.resource.group_resource, CLAIMS.finalizer):
        return _waiting(inquiry, name, "the pods that use the claim", CLAIMS.users(subject.object), force)
    if (kind, name) == (VOLUMES.resource.group_resource, VOLUMES.finalizer):
        return _of_volume(inquiry, subject, force)
    if (kind, name) == (CUSTOM_RESOURCE_DEFINITIONS.group_resource, CLEANUP_FINALIZER):
        return _waiting(inquiry, name, "the objects of this kind", [Query(subject.target.key.name)], force)
    for controller in plane_of(inquiry.context).controllers.values():
        if controller.finalizer == name and controller.resource and controller.resource.group_resource == kind:
            message = f"finalizer {name} waits for the controller {show(controller.name)} to clean up"
            return Cause("Finalizer", message, Release("Let it finish, or give up its clean-up:", command))
    return _unknown(name, _added_in_log(inquiry, subject, name) or _added_by_manager(subject, name), command)


def _of_volume(inquiry: Inquiry, subject: Subject, force: Release) -> Cause:
    name, reference = VOLUMES.finalizer, meta.dig(subject.object, "spec", "claimRef") or {}
    if not VOLUMES.in_use(inquiry.client, subject.object):
        return _waiting(inquiry, name, "", [], force)
    where = reference.get("namespace", ""), reference.get("name", "")
    claim = Query(PERSISTENT_VOLUME_CLAIMS.group_resource, *where, uid=reference.get("uid") or None)
    if inquiry.client.exists(claim):
        return _waiting(inquiry, name, "the claim that the volume is bound to", [claim], force)
    command = commands.kubectl(
        "patch", subject.target, "--subresource=status", "--type=merge", "-p", '{"status":{"phase":"Released"}}'
    )
    release = Release("Run a volume controller, or mark the volume Released yourself.", command)
    return Cause("Finalizer", f"finalizer {name} stays while the phase is Bound, though no claim is left", release)


def _unknown(name: str, origin: str, command: str) -> Cause:
    message = f"finalizer {name} belongs to no controller that this server runs{'; ' if origin else ''}{origin}"
    advice = "Start the controller that owns it. If that is gone for good, give up its clean-up:"
    return Cause("UnknownFinalizer", message, Release(advice, command))


def _added_in_log(inquiry: Inquiry, subject: Subject, name: str) -> str:
    """Who wrote a revision is history, which needs its own verb."""
    horizon, origin = past.horizon(inquiry.context, subject.target), ""
    before = int(subject.object["metadata"]["resourceVersion"]) + 1
    for _ in range(MOST_PAGES):
        entries = (
            history.entries_of(inquiry.context.store, subject.stored_as, subject.target.key, before, PAGE)
            if before > horizon
            else []
        )
        for entry in entries:
            if entry.uid != subject.uid or entry.revision <= horizon:
                return ""
            if name not in meta.finalizers(entry.row.parse()):
                return origin
            when = meta.timestamp(datetime.fromtimestamp(entry.row.time, UTC))
            origin, before = f"the user {show(entry.username)} added it at {when}", entry.revision
            if entry.type is ChangeType.ADDED:
                return origin
        if len(entries) < PAGE:
            break
    return ""


def _added_by_manager(subject: Subject, name: str) -> str:
    for entry in subject.object["metadata"].get("managedFields") or ():
        if f'v:"{name}"' in (meta.dig(entry, "fieldsV1", "f:metadata", "f:finalizers") or ()):
            return f"the field manager {show(entry.get('manager', ''))} added it"
    return ""
