"""Brings back a deleted object with all that its deletion took, or returns a live object to an earlier revision."""

from functools import partial

from controlplane.audit.events import Scope
from controlplane.lifecycle import batch
from controlplane.lifecycle.past import may_see, require_history
from controlplane.lifecycle.restore.plan import plan_for
from controlplane.lifecycle.restore.reverting import revert
from controlplane.lifecycle.restore.revival import Revival
from controlplane.lifecycle.targets import Target
from resources.machinery.errors import AlreadyExists, BadRequest, Conflict, NotFound, about
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.registry.context import Context
from resources.storage import history, reads
from resources.storage.history import Entry
from resources.storage.rows import ChangeType

__all__ = ["restore"]


def restore(
    context: Context, target: Target, revision: int | None = None, dry_run: bool = False, scope: Scope | None = None
) -> Object:
    """An object that is gone comes back as it was at `revision`, if one is given. `scope` is for the audit log."""
    require_history(context, target)
    resource, key = target
    if resource.storage_name in history.FLEETING:
        raise BadRequest(f"{resource.name.group_resource} keep no history, so they cannot be restored alone")
    chosen = None if revision is None else _entry(context, target, revision)

    if live := reads.get(resource.storage_name, key):
        if live.deletion:
            if marked := history.entry_at(live.revision):
                plan_for(context, marked, None)  # its refusal names all that is left
            raise Conflict.of(resource.name, key.name, "its deletion is still under way; `why` tells what holds it")
        if chosen and chosen.uid == live.parse()["metadata"]["uid"]:
            return batch.run(context, partial(revert, context, target, chosen), dry_run=dry_run, scope=scope).reply(
                dry_run
            )
        advice = (
            "by a later object" if chosen else "by a live object; to return it to an earlier state, give a revision"
        )
        raise AlreadyExists(f"the name of {_named(target)} is taken {advice}", about(resource.name, key.name))

    plan = plan_for(context, _removal(context, target, chosen), chosen)
    return batch.run(context, lambda writes: Revival(context, writes, plan).run(), dry_run=dry_run, scope=scope).reply(
        dry_run
    )


def _entry(context: Context, target: Target, revision: int) -> Entry:
    entry = history.entry_at(revision)
    if entry and (entry.resource, entry.key) == (target.resource.storage_name, target.key) and may_see(context, entry):
        return entry
    raise _not_kept(target, f"revision {revision}")


def _removal(context: Context, target: Target, chosen: Entry | None) -> Entry:
    """The removal of the chosen revision's object, or else of the last object to have had the name."""
    if chosen:
        entry = history.removal_of(chosen.uid)
    else:
        entry = history.entry_at(history.last_removal(target.resource.storage_name, target.key))
    if entry and entry.type is ChangeType.DELETED and may_see(context, entry):
        return entry
    raise _not_kept(target, "deletion")


def _not_kept(target: Target, what: str) -> NotFound:
    why = f"history has no {what} of {_named(target)}: there was none, or it is beyond retention or was purged"
    return NotFound(why, about(target.resource.name, target.key.name))


def _named(target: Target) -> str:
    return f"{target.resource.name.group_resource} {show(target.key.name)}"
