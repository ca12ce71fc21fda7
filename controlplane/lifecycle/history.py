"""An object's revisions, with who made each and what it changed, and the purge that removes them."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from controlplane.context import plane_of
from controlplane.lifecycle import past
from controlplane.lifecycle.history_diff import diff
from controlplane.lifecycle.targets import GROUP, VERSION, Target
from resources.machinery import meta
from resources.machinery.errors import Expired, NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.registry.access import Access
from resources.registry.context import Context
from resources.storage import history as log
from resources.storage.history import FLEETING, Entry
from resources.storage.rows import ChangeType

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

PAGE, LONGEST_PAGE = 20, 100  # revisions
PURGED = "audit.controlplane/purged"
_PAGE_LETTERS = 1 << 20  # a page ends early once its diffs are this long


def history(context: Context, target: Target, *, before: int | None = None, limit: int = PAGE) -> Object:
    """A page of revisions, newest first. Its `next`, if it has one, is the `before` of the following page."""
    past.require_history(context, target)
    found = log.entries_of(context.store, target.resource.storage_name, target.key, before, limit + 1)
    horizon = past.horizon(context, target)
    entries = [entry for entry in found if entry.revision > horizon]
    if not entries:
        raise _nothing_kept(plane_of(context), target, before)
    revisions: list[Object] = []
    letters = 0
    for entry, older in zip(entries[:limit], [*entries[1:], None], strict=False):
        context.check_deadline()
        revisions.append(_revision(context, entry, older if older and older.revision == entry.previous else None))
        if (letters := letters + len(revisions[-1].get("diff", ""))) > _PAGE_LETTERS:
            break
    reply = {"object": target.reference, "revisions": revisions}
    if len(revisions) < len(entries):
        reply["next"] = revisions[-1]["revision"]
    elif entries[-1].type is not ChangeType.ADDED:
        reply["note"] = f"earlier revisions are no longer kept: {retention_of(plane_of(context), target)}"
    return reply


def compare(context: Context, target: Target, old: int, new: int) -> str:
    """The diff between any two revisions. At the one that deleted it, the object is empty."""
    past.require_history(context, target)
    entries = (past.entry_of(context, target, revision) for revision in (old, new))
    return diff(*(None if entry.type is ChangeType.DELETED else entry.row for entry in entries))


def purge(context: Context, target: Target) -> Object:
    """Remove every revision under this name but the current one."""
    context.annotations[PURGED] = f"{target.resource.storage_name}/{target.key}"
    context.require(Access("create", GROUP, VERSION, "purges"))
    context.require(target.access("delete"))
    removed = context.store.purge(target.resource.storage_name, target.key)
    if removed is None:
        raise _nothing_kept(plane_of(context), target, None)
    return {"object": target.reference, "removed": removed}


def retention_of(plane: "ControlPlane", target: Target) -> str:
    """Why a revision may be missing."""
    if target.resource.storage_name in FLEETING:
        return f"the past of Events and Leases is kept only for {_duration(plane.config.watch_retention_seconds)}"
    span, size = _duration(plane.config.history_seconds), plane.config.history_bytes
    return (
        f"history is kept for {span} or up to {size:,} bytes, unless it is purged;"
        " past that size, the namespaces that hold most lose their oldest"
    )


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removesuffix(", 0:00:00")


def _nothing_kept(plane: "ControlPlane", target: Target, before: int | None) -> NotFound | Expired:
    name = target.resource.name
    what = f"no revision of {name.group_resource} {show(target.key.name)}"
    if before is not None:
        return Expired(f"{what} before {before} is kept: {retention_of(plane, target)}")
    return NotFound(f"{what} is kept: {retention_of(plane, target)}", NotFound.of(name, target.key.name).details)


def _revision(context: Context, entry: Entry, previous: Entry | None) -> Object:
    described = {"revision": entry.revision, "type": entry.type.value, "uid": entry.uid, **_request(entry)}
    if entry.type is ChangeType.DELETED:
        described["diff"] = diff(entry.row, None)
    elif previous or entry.type is ChangeType.ADDED:
        described["diff"] = diff(previous.row if previous else None, entry.row)
    if entry.cause != entry.request_id:
        described["cause"] = _cause(context, entry.cause)
    return described


def _request(entry: Entry) -> Object:
    time = meta.timestamp(datetime.fromtimestamp(entry.row.time, UTC))
    return {"time": time, "user": entry.username, "requestID": entry.request_id}


def _cause(context: Context, request_id: str) -> Object:
    origin = log.origin_of(context.store, request_id)
    if origin is None:
        return {"requestID": request_id}
    cause = _request(origin)
    resource = context.catalog.for_storage(origin.resource)
    if resource and past.may_see(context, origin):
        cause |= {"object": Target(resource, origin.key).reference, "revision": origin.revision}
    return cause
