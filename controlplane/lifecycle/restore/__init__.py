"""Brings back a deleted object with all that its deletion took, or returns a live object to an earlier revision."""

from functools import partial

from controlplane.audit.events import Scope
from controlplane.lifecycle import batch
from controlplane.lifecycle.past import entry_of, may_see, not_kept, require_history
from controlplane.lifecycle.restore import operations, plan
from controlplane.lifecycle.restore.report import Report
from controlplane.lifecycle.restore.reverting import revert
from controlplane.lifecycle.restore.revival import revive
from controlplane.lifecycle.review import Review
from controlplane.lifecycle.targets import Target
from resources.machinery.errors import AlreadyExists, BadRequest, Conflict, Expired, about
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.registry.context import Context
from resources.storage import history, reads
from resources.storage.history import Entry
from resources.storage.rows import ChangeType

__all__ = ["restore"]


def restore(
    context: Context,
    target: Target,
    revision: int | None = None,
    dry_run: bool = False,
    scope: Scope | None = None,
    objects_per_commit: int = plan.OBJECTS_PER_COMMIT,
    allow_partial: bool = False,
    review: Review | None = None,
) -> Object:
    """An object that is gone comes back as it was at `revision`, if one is given. `scope` is for the audit log.

    A restore that is too large for one commit is only begun, and its reply has an `operation`.
    """
    require_history(context, target)
    review = review or Review(context)
    resource, key = target
    if resource.storage_name in history.FLEETING:
        raise BadRequest(f"{resource.name.group_resource} keep no history, so they cannot be restored alone")
    if not dry_run and (under_way := operations.join(context, target)):
        return under_way
    chosen = None if revision is None else entry_of(context, target, revision)

    if live := reads.get(context.store, resource.storage_name, key):
        if live.deletion:
            if marked := history.entry_at(context.store, live.revision):
                with plan.checked(context, marked, None, objects_per_commit):
                    pass  # Its refusal names all that is left.
            raise Conflict.of(resource.name, key.name, "its deletion is still under way; `why` tells what holds it")
        if chosen and chosen.uid == live.parse()["metadata"]["uid"]:
            return batch.run(
                context, partial(revert, context, target, chosen, review), dry_run=dry_run, scope=scope
            ).reply(dry_run)
        advice = (
            "by a later object" if chosen else "by a live object; to return it to an earlier state, give a revision"
        )
        raise AlreadyExists(f"the name of {_named(target)} is taken {advice}", about(resource.name, key.name))

    removal = _removal(context, target, chosen)
    with plan.checked(context, removal, chosen, objects_per_commit) as deletion:
        is_partial = history.is_partial(context.store, removal.row.deletion)
        review.note(target, removal.revision, is_partial)
        if is_partial and not (allow_partial or key.namespace):
            raise Expired(
                f"{_named(target)} cannot be restored whole: history reached its size cap, and part of this deletion"
                " was dropped; to bring back the rest, restore with --allow-partial (allowPartial in the API)"
            )
        if whole := plan.for_one_commit(context.store, deletion, objects_per_commit):
            return batch.run(
                context, partial(_revive, context, target, whole, review), dry_run=dry_run, scope=scope
            ).reply(dry_run)
        # Even for a real restore, so that the request itself is refused if its object cannot come back.
        report = operations.rehearse(context, deletion, objects_per_commit if dry_run else 1, scope)
    return report.reply(dry_run) if dry_run else operations.start(context, target, removal, chosen, objects_per_commit)


def _revive(context: Context, target: Target, whole: plan.Plan, review: Review, writes: batch.AtomicWrites) -> Report:
    report = revive(context, whole, writes)
    review.note(target, sorted((each["revision"], each["action"]) for each in report.objects), dict(report.hidden))
    return report


def _removal(context: Context, target: Target, chosen: Entry | None) -> Entry:
    """The removal of the chosen revision's object, or else of the last object to have had the name."""
    if chosen:
        entry = history.removal_of(context.store, chosen.uid)
    else:
        entry = history.entry_at(
            context.store, history.last_removal(context.store, target.resource.storage_name, target.key)
        )
    if entry and entry.type is ChangeType.DELETED and may_see(context, entry):
        return entry
    raise not_kept(target, "deletion")


def _named(target: Target) -> str:
    return f"{target.resource.name.group_resource} {show(target.key.name)}"
