"""Explains each finalizer of an object, from the table in `resources.deletion.finalizers`."""

from collections.abc import Iterator
from datetime import UTC, datetime

from controlplane.context import plane_of
from controlplane.controllers.ownership import extension_finalizers
from controlplane.lifecycle import past
from controlplane.lifecycle.why import commands
from controlplane.lifecycle.why.inquiry import Cause, Inquiry, Release, Subject
from resources.deletion.claims import claim_of
from resources.deletion.finalizers import ORPHAN, Finalizer, finalizers_of
from resources.machinery import meta
from resources.machinery.field import show
from resources.storage import history
from resources.storage.rows import ChangeType

PAGE, MOST_PAGES = 20, 10  # of revisions, searched for the one that added a finalizer
WAIT = Release("Wait a moment. If nothing changes, check that the controllers are running.")


def finalizer_causes(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    for finalizer in finalizers_of(subject.stored_as, subject.object, extension_finalizers(inquiry.client)):
        yield _cause(inquiry, subject, finalizer)


def _cause(inquiry: Inquiry, subject: Subject, finalizer: Finalizer) -> Cause:
    name, in_spec = finalizer.name, finalizer.part == "spec"
    command = commands.finalize_namespace(subject.target, name) if in_spec else commands.remove_finalizer(subject, name)
    if not finalizer.controller:
        origin = "" if in_spec else _added_in_log(inquiry, subject, name) or _added_by_manager(subject, name)
        return _unknown(name, origin, command)
    waits = f"finalizer {name} waits for {finalizer.awaited}"
    if not finalizer.is_built_in:
        return Cause("Finalizer", waits, Release("Let it finish, or give up its clean-up:", command))
    if finalizer.controller not in plane_of(inquiry.context).controllers:
        release = Release("Switch it on, or remove the finalizer:", command)
        return Cause("Finalizer", f"finalizer {name} belongs to a controller that --controllers leaves out", release)
    if finalizer is ORPHAN:  # Nothing about the dependents can delay this, so they are not listed.
        return Cause("Finalizer", waits, WAIT)
    pending = finalizer.pending(inquiry.context.catalog, subject.object, inquiry.client.exists)
    if finalizer.held_by_status(subject.object):
        if not inquiry.client.exists(claim := claim_of(subject.object)):
            return _bound_without_claim(subject, name)
        pending = [claim]
    if not pending:
        return Cause("Finalizer", f"finalizer {name} has nothing left to wait for", WAIT)
    if finalizer.in_stages and pending[0].resource:
        waits += f", of which the {pending[0].resource} go first"
    return Cause("Finalizer", waits, Release(f"Remove the finalizer. Without it, {finalizer.risk}.", command), pending)


def _bound_without_claim(subject: Subject, name: str) -> Cause:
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
