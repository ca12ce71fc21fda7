"""Carries out the restores that are too large for one commit, a step at a time, as the user who asked.

A key is a restore's id. Its plan and its progress are rows in the database, so any process can take the next step.
"""

from collections import UserDict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from controlplane.context import plane_of
from controlplane.lifecycle import batch
from controlplane.lifecycle.restore import operations, plan, step
from controlplane.lifecycle.restore.report import Report
from controlplane.models import Restore, RestoreItem
from controlplane.workqueue.controller import Controller
from controlplane.workqueue.pacing import Rest
from resources.client import Client
from resources.machinery import meta
from resources.machinery.errors import Conflict, NotFound, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS, ObjectKey
from resources.registry.access import User
from resources.registry.context import Context
from resources.storage import history
from resources.storage.backends import Unavailable
from resources.storage.query import Guard, Query, any_of
from resources.storage.rows import Change, ChangeType
from resources.storage.statements import indexable
from resources.storage.store import Store

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

Stage, State = RestoreItem.Stage, Restore.State

_NEXT_STEP = Rest(0.001)
_ROWS_PER_LOCK = 1000
_MOST_WAITS = 12  # They double, and come to about seven minutes. After that, a server's error fails the object.
_FIRST_WAIT_SECONDS = 0.05


class _Successors(UserDict[str, str]):
    """Leads from an old uid to the new one, and reads the plan for those that it does not have."""

    def __init__(self, restore: Restore, items: Iterable[RestoreItem]) -> None:
        super().__init__({each.uid: each.successor for each in items if each.successor})
        self._restore = restore
        self._unknown: set[object] = set()

    def __contains__(self, uid: object) -> bool:
        if isinstance(uid, str) and uid not in self.data and uid not in self._unknown:
            if found := self._restore.items.filter(uid=indexable(uid)).values_list("successor", flat=True).first():
                self.data[uid] = found
            else:
                self._unknown.add(uid)
        return uid in self.data

    def __missing__(self, uid: str) -> str:
        if uid not in self:
            raise KeyError(uid)
        return self.data[uid]


def reconcile(client: Client, key: ObjectKey) -> float | None:
    if (restore := client.store.rows(Restore).filter(id=indexable(key.name)).first()) is None:
        return None
    if restore.is_over:
        return _tidy(plane_of(client), restore)
    try:
        if restore.state == State.RUNNING:
            return _take_step(plane_of(client), restore)
        _plan(plane_of(client), restore)
    except Unavailable:  # An outage of the store is no fault of the restore, which goes on after it.
        raise
    except StatusError as error:
        restore.refresh_from_db(using=client.store.alias)
        if error.code >= 500 and restore.state == State.RUNNING and restore.waits < _MOST_WAITS:
            raise  # The step is tried again.
        restore.state, restore.message = State.FAILED, error.message
        with client.store.write_lock():
            restore.save(using=client.store.alias)
    return _NEXT_STEP


def _plan(plane: "ControlPlane", restore: Restore) -> None:
    _drop(plane.store, restore.items.all())  # of an attempt that was interrupted
    context = _context_of(plane, restore)
    removal, chosen = (
        history.entry_at(plane.store, restore.removal),
        history.entry_at(plane.store, restore.chosen) if restore.chosen else None,
    )
    if removal is None or (restore.chosen and chosen is None):
        raise NotFound("the deletion passed beyond retention, or was purged, before the restore began")
    with plan.checked(context, removal, chosen) as deletion:
        items, restore.total = step.items_of(context, deletion), 0
        while some := list(islice(items, _ROWS_PER_LOCK)):
            for item in some:
                item.restore = restore
            with context.store.write_lock():
                context.store.rows(RestoreItem).bulk_create(some)
            restore.total += len(some)
        restore.state, restore.summary = State.RUNNING, Report(complete=deletion.is_complete()).summary
    with context.store.write_lock():
        restore.save(using=context.store.alias)


def _take_step(plane: "ControlPlane", restore: Restore) -> float:
    waiting = restore.items.filter(stage__lt=Stage.OVER).order_by("stage", "position")
    items = list(waiting[: min(restore.objects_per_commit, step.MOST_OBJECTS)])
    if not items:
        restore.state = State.FINISHED
        with plane.store.write_lock():
            restore.save(using=plane.store.alias)
        return _NEXT_STEP
    items = [each for each in items if each.stage == items[0].stage]  # This stage may still add to the next.
    context, patient = _context_of(plane, restore), restore.waits < _MOST_WAITS
    root = restore.items.filter(stage__in=(Stage.LINK, Stage.OVER), position=0).first()

    def attempt(writes: batch.AtomicWrites) -> step.Step:
        # Deleting the object again is how a restore is stopped. What came back after that would have no owner.
        if root and not writes.transaction.holds(_is_live(root)):
            raise Conflict(f"the restore stopped, because {root.key.name} was deleted again")
        return step.Step(context, writes, _Successors(restore, items), patient=patient).run(items)

    taken = batch.run(context, attempt)
    _record(plane.store, restore, items, taken)
    return Rest(_FIRST_WAIT_SECONDS * 2**restore.waits) if taken.obstacle else _NEXT_STEP


def _is_live(item: RestoreItem) -> Guard:
    return any_of(Query(item.resource, *item.key, uid=item.successor, terminating=False))


def _record(store: Store, restore: Restore, before: list[RestoreItem], taken: step.Step) -> None:
    report = Report.from_summary(restore.summary)
    report.include(taken.report)
    over = [each for each in taken.items if each.stage == Stage.OVER]
    failed = sum(bool(each.result and each.result["action"] == "failed") for each in over)
    restore.summary, restore.message = report.summary, taken.obstacle
    restore.waits += bool(taken.obstacle)
    restore.done, restore.failed = restore.done + len(over) - failed, restore.failed + failed
    with store.write_lock():
        for stage in {each.stage for each in taken.items}:
            ids = [each.pk for each in taken.items if each.stage == stage]
            store.rows(RestoreItem).filter(pk__in=ids).update(stage=stage)
        for old, item in zip(before, taken.items, strict=False):
            if (old.result, old.successor) != (item.result, item.successor):
                item.save(using=store.alias, update_fields=("result", "successor"))
        restore.save(using=store.alias)


def _tidy(plane: "ControlPlane", restore: Restore) -> float | None:
    """What there is to tell of a restore is kept for as long as history is."""
    left: float = plane.config.history_seconds - (meta.now() - restore.updated).total_seconds()
    _drop(plane.store, restore.items.filter(result__isnull=True) if left > 0 else restore.items.all())
    if left > 0:
        return left
    with plane.store.write_lock():
        restore.delete(using=plane.store.alias)
    return None


def _drop(store: Store, items: QuerySet[RestoreItem]) -> None:
    while ids := list(items.values_list("pk", flat=True)[:_ROWS_PER_LOCK]):
        with store.write_lock():
            store.rows(RestoreItem).filter(pk__in=ids).delete()


def _context_of(plane: "ControlPlane", restore: Restore) -> Context:
    """The user has the groups that they had when they asked, and the grants that those have now."""
    context = plane.new_context(_user(restore.user), request_id=restore.request_id)
    context.impersonator = _user(restore.impersonator) if restore.impersonator else None
    return context


def _user(info: Object) -> User:
    extra = {key: tuple(values) for key, values in info.get("extra", {}).items()}
    return User(info["username"], tuple(info.get("groups", ())), info.get("uid", ""), extra)


def keys_for_event(client: Client, change: Change) -> Iterator[ObjectKey]:
    if change.type is ChangeType.ADDED and change.row.path.startswith(operations.ANNOUNCEMENT):
        yield ObjectKey("", change.row.path.removeprefix(operations.ANNOUNCEMENT).partition(".")[0])


def sweep(client: Client) -> list[ObjectKey]:
    return [ObjectKey("", each) for each in client.store.rows(Restore).values_list("id", flat=True)]


def controllers() -> list[Controller]:
    return [Controller(name=operations.CONTROLLER, reconcile=reconcile, watches={EVENTS: keys_for_event}, sweep=sweep)]
