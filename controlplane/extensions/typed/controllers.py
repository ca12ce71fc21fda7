"""The controllers of a typed kind: one for its reconciler and finalizer, and one for each schedule."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import orjson

from controlplane.extensions.typed.client import TypedClient
from controlplane.extensions.typed.context import Context, TerminalError
from controlplane.extensions.typed.declaration import Declaration, Schedule
from controlplane.extensions.typed.models import READY
from controlplane.extensions.typed.resource import Resource
from controlplane.extensions.typed.status import StatusWriter
from controlplane.workqueue import outages, redaction
from controlplane.workqueue.controller import Controller, KeysForChange, checked_delay, owner_keys
from controlplane.workqueue.queue import SLOTS_PER_CONTROLLER
from resources.machinery import meta
from resources.machinery.errors import Conflict, Forbidden, Invalid
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.storage.rows import Change, ChangeType

if TYPE_CHECKING:
    from resources.client import Client

_UNTIL_CHANGED = 3600.0  # seconds. A clean-up that has given up cannot return None, which would let the object go.

logger = logging.getLogger(__name__)


def controllers(declaration: Declaration) -> Iterator[Controller]:
    """Their names are field managers, and the finalizer's is stored, so none depends on what a reconciler is called."""
    resource, reconciler = declaration.resource, declaration.reconciler
    if reconciler or declaration.finalizer:
        reconciling = _Reconciling(declaration, resource.group_resource)
        watches = reconciler.watches if reconciler else {}
        yield Controller(
            name=reconciling.name,
            resource=resource,
            reconcile=reconciling.reconcile,
            finalizer=f"{resource.group}/finalizer" if declaration.finalizer else "",
            clean_up=reconciling.clean_up if declaration.finalizer else None,
            concurrency=reconciler.concurrency if reconciler else SLOTS_PER_CONTROLLER,
            own_keys=reconciling.own_keys,
            watches={watched: _typed(keys_for) for watched, keys_for in watches.items()},
            watches_all=lambda client, change: owner_keys(resource, client, change),
        )
    for name, schedule in declaration.schedules.items():
        yield Controller(
            name=f"{resource.group_resource}/{name}",
            resource=resource,
            reconcile=_Scheduling(declaration.cls, name, schedule).reconcile,
            concurrency=schedule.concurrency,
            own_keys=lambda _, change: (change.key,) if change.type is ChangeType.ADDED else (),
        )


def _typed(keys_for: KeysForChange) -> KeysForChange:
    return lambda client, change: keys_for(TypedClient(client, change.key.namespace), change)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Reconciling:
    declaration: Declaration
    name: str

    def own_keys(self, client: "Client", change: Change) -> Iterable[ObjectKey]:
        """Its own writes, of the status and the finalizer, do not wake it."""
        if change.type is ChangeType.MODIFIED and change.old:
            unchanged = self._not_its_own(change.old) == self._not_its_own(change.object)
            if unchanged and not (change.old.get("status") and not change.object.get("status")):
                return ()
        return (change.key,)

    def _not_its_own(self, obj: Object) -> object:
        metadata = obj["metadata"]
        others = [each for each in metadata.get("managedFields", ()) if each.get("manager") != self.name]
        return _digest(obj), metadata.get("deletionTimestamp"), metadata.get("ownerReferences"), others

    def reconcile(self, client: "Client", key: ObjectKey) -> float | None:
        stored, reconciler = client.get(self.declaration.resource, key), self.declaration.reconciler
        if not reconciler or meta.is_terminating(stored) or _has_given_up(stored):
            return None
        writer, context = StatusWriter(client, self.declaration.cls, stored), Context(client, stored)
        try:
            delay = checked_delay(reconciler.function(writer.object, context))
            if delay is None:  # One that asks to run again may have returned before it declared everything.
                context._delete_undeclared()
            writer.status.observed_generation, writer.status.terminal_digest = stored["metadata"]["generation"], None
            if not writer.has_set_ready:
                writer.status.set_condition(READY, True, "Reconciled")
            writer.write()
        except Exception as error:
            _fail(client, writer, context, stored, error)
            return None
        return delay

    def clean_up(self, client: "Client", stored: Object) -> float | None:
        assert self.declaration.finalizer
        if _has_given_up(stored):
            return _UNTIL_CHANGED
        writer, context = StatusWriter(client, self.declaration.cls, stored), Context(client, stored)
        try:
            delay = checked_delay(self.declaration.finalizer(writer.object, context))
        except Exception as error:
            _fail(client, writer, context, stored, error)
            return _UNTIL_CHANGED
        if delay is not None:
            writer.write()
        return delay


def _fail(client: "Client", writer: StatusWriter[Resource], context: Context, stored: Object, error: Exception) -> None:
    """Show the error on the object, and raise it again unless it is terminal."""
    if isinstance(error, Conflict) or outages.is_of_store(client.store, error):
        raise error
    is_terminal, message = isinstance(error, TerminalError), str(redaction.shown(error)) or type(error).__name__

    def report(writer: StatusWriter[Resource]) -> None:
        writer.status.observed_generation = stored["metadata"]["generation"]
        writer.status.terminal_digest = _digest(stored) if is_terminal else None
        writer.status.set_condition(READY, False, "TerminalError" if is_terminal else "Error", message)
        writer.write()

    try:
        report(writer)
    except (Invalid, Forbidden):  # The function's own changes to the status are refused, and must not hide the failure.
        report(StatusWriter(client, writer.cls, stored))
    if not is_terminal:
        raise error
    logger.info("Gave up on the %s %r until it changes: %s", stored["kind"], str(meta.key_of(stored)), message)
    context.event("TerminalError", message, warning=True)


def _has_given_up(obj: Object) -> bool:
    return bool(meta.dig(obj, "status", "terminalDigest") == _digest(obj))


def _digest(obj: Object) -> str:
    """Changes whenever a user changes the object. A deletion raises the generation too."""
    state = [obj["metadata"].get(name) for name in ("uid", "generation", "labels", "annotations")]
    return hashlib.blake2b(orjson.dumps(state, option=orjson.OPT_SORT_KEYS), digest_size=8).hexdigest()


@dataclass(frozen=True)
class _Scheduling:
    """The status holds the latest time that was served, so every replica and every restart goes on from there."""

    cls: type[Resource]
    name: str
    schedule: Schedule

    def reconcile(self, client: "Client", key: ObjectKey) -> float | None:
        stored, times = client.get(self.cls.resource, key), self.schedule.times
        if meta.is_terminating(stored):
            return None
        served = meta.dig(stored, "status", "lastScheduleTimes", self.name) or stored["metadata"]["creationTimestamp"]
        # Of several times that were missed, only the latest is made up for.
        due = times.before(meta.now().replace(microsecond=0) + timedelta(seconds=1))
        if due and due > meta.parse_timestamp(served):
            self._fire(client, stored, due)
        following = times.after(due or meta.now())
        return max((following - meta.now()).total_seconds(), 0) if following else None

    def _fire(self, client: "Client", stored: Object, due: datetime) -> None:
        """The time is recorded first. Of two processes that try, as at a fail-over, the second gets a Conflict."""
        status = stored.get("status", {})
        before = status.get("lastScheduleTimes", {})
        times = before | {self.name: f"{due.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        claim = stored | {"status": status | {"lastScheduleTimes": times}}
        claimed = client.update(self.cls.resource, claim, subresource="status")
        writer, context = StatusWriter(client, self.cls, claimed), Context(client, claimed, scheduled_time=due)
        try:
            self.schedule.function(writer.object, context)
        except TerminalError as error:
            context.event("TerminalError", f"{self.name}: {redaction.shown(error)}", warning=True)
        except Exception:  # Give the time back, so that it is tried again.
            undo = {"status": {"lastScheduleTimes": {self.name: before.get(self.name)}}}
            client.patch(self.cls.resource, meta.key_of(stored), undo, subresource="status")
            raise
        writer.write()
