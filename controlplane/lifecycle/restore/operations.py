"""Starts a restore that is too large for one commit, and tells how far it has come. A controller does the work."""

import uuid
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from django.db.models import Q

from admission.chain import Chain
from controlplane.audit.events import Scope
from controlplane.context import plane_of
from controlplane.lifecycle import batch
from controlplane.lifecycle.restore.deletion import Deletion
from controlplane.lifecycle.restore.report import Report
from controlplane.lifecycle.restore.step import MOST_OBJECTS, Step, items_of
from controlplane.lifecycle.targets import Target
from controlplane.models import Restore, RestoreItem
from resources.client import Client
from resources.machinery import meta
from resources.machinery.errors import Conflict, NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS
from resources.registry.access import MASTERS
from resources.registry.context import Context
from resources.storage import history
from resources.storage.backends import DiskFull, Unavailable
from resources.storage.history import Entry
from resources.storage.statements import indexable
from resources.storage.store import Store

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

CONTROLLER = "restore"
# Controllers follow the log, so an Event whose path is this and a restore's id tells them of that restore.
ANNOUNCEMENT = "kube-system/restore."
UNDER_WAY = (Restore.State.PLANNING, Restore.State.RUNNING)
_PAGE = 500


def rehearse(context: Context, deletion: Deletion, most: int, scope: Scope | None) -> Report:
    """A dry run of the first commit."""
    items = list(islice(items_of(context, deletion), min(most, MOST_OBJECTS)))

    def first_step(writes: batch.AtomicWrites) -> Step:
        uids = {each.uid: each.successor for each in items if each.successor}
        return Step(context, writes, uids, patient=False).run(items)

    step = batch.run(context, first_step, dry_run=True, scope=scope)
    step.report.complete = deletion.is_complete()
    step.report.warnings.append(
        "This restore is too large for one commit, so it would run in the background."
        f" Only its first {len(step.items)} objects were checked."
    )
    return step.report


def start(context: Context, target: Target, removal: Entry, chosen: Entry | None, most: int) -> Object:
    if not context.store.has_room():
        raise DiskFull
    with context.store.write_lock():
        restore = _under_way(context.store, target) or context.store.rows(Restore).create(
            id=str(uuid.uuid4()),
            request_id=context.request_id,
            username=indexable(context.user.name),
            user=context.user.info,
            impersonator=context.impersonator.info if context.impersonator else None,
            target=target.reference,
            removal=removal.revision,
            chosen=chosen.revision if chosen else None,
            objects_per_commit=most,
            total=history.removed_in_deletion(context.store, removal.row.deletion),
        )
    return _joined(context, restore)


def join(context: Context, target: Target) -> Object | None:
    """The reply to one who asks again for a restore that is under way."""
    restore = _under_way(context.store, target)
    return _joined(context, restore) if restore else None


def progress(context: Context, restore_id: str, after: int = -1) -> Object:
    """Its `objects` are a page of those that failed or have notes, from beyond a position."""
    restore = context.store.rows(Restore).filter(id=indexable(restore_id)).first()
    if restore is None or not _may_follow(context, restore):
        raise NotFound(f"you have no restore with the id {show(restore_id)}")
    return _reply(restore, after)


def recent(context: Context, namespace: str, limit: int) -> list[Restore]:
    everyones = context.store.rows(Restore).order_by("-updated")
    own = everyones if MASTERS in context.user.groups else everyones.filter(username=indexable(context.user.name))
    if namespace:
        own = own.filter(Q(target__namespace=namespace) | Q(target__kind="Namespace", target__name=namespace))
    return list(own[:limit])


def _under_way(store: Store, target: Target) -> Restore | None:
    def identity(reference: Object) -> tuple[str, ...]:
        return reference["apiVersion"].rpartition("/")[0], *(reference[each] for each in ("kind", "namespace", "name"))

    running = store.rows(Restore).filter(state__in=UNDER_WAY)
    return next((each for each in running if identity(each.target) == identity(target.reference)), None)


def _may_follow(context: Context, restore: Restore) -> bool:
    return restore.username == indexable(context.user.name) or MASTERS in context.user.groups


def _joined(context: Context, restore: Restore) -> Object:
    if not _may_follow(context, restore):
        raise Conflict("someone else's restore of this object is under way")
    with suppress(Unavailable):  # The restore is stored, so the next sweep finds it in any case.
        _announce(plane_of(context), restore)
    return _reply(restore, -1)


def _announce(plane: "ControlPlane", restore: Restore) -> None:
    """No plugin may refuse the Event, and it names no object, since others may read it."""
    namespace, _, prefix = ANNOUNCEMENT.partition("/")
    now = meta.timestamp()
    event = {
        "metadata": {"namespace": namespace, "name": f"{prefix}{restore.id}.{uuid.uuid4().hex[:8]}"},
        "involvedObject": {"kind": "Restore", "namespace": namespace, "name": restore.id},
        "type": "Normal",
        "reason": "RestoreRequested",
        "message": "a restore that is too large for one commit was requested",
        "source": {"component": CONTROLLER},
        "firstTimestamp": now,
        "lastTimestamp": now,
    }
    system = plane.system_client(CONTROLLER)
    Client.of(replace(system.new_context(), admission=Chain(()))).create(EVENTS, event)


def _reply(restore: Restore, after: int) -> Object:
    noted = restore.items.filter(stage=RestoreItem.Stage.OVER, position__gt=after, result__isnull=False)
    # Items end out of order, so they can be paged through only once the restore is over.
    page = list(noted.order_by("position").values_list("position", "result")[:_PAGE]) if restore.is_over else []
    report = Report.from_summary(restore.summary)
    report.objects = [result for _, result in page]
    if not restore.is_over:
        report.warnings.insert(0, "This restore is too large for one commit, so it goes on in the background.")
    operation = {
        name: getattr(restore, name) for name in ("id", "state", "message", "target", "total", "done", "failed")
    }
    reply = report.reply(dry_run=False) | {"operation": operation, "next": page[-1][0] if len(page) == _PAGE else None}
    return reply | {"complete": report.complete and restore.state == Restore.State.FINISHED and not restore.failed}
