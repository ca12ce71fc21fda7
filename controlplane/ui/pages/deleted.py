"""Recent deletions, and restoring one."""

from collections.abc import Iterator
from typing import NamedTuple

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.past import may_see
from controlplane.lifecycle.restore import operations, restore
from controlplane.lifecycle.targets import Target
from controlplane.ui import links, reviews, submissions
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import BadRequest, NotFound, StatusError
from resources.machinery.names import NAMESPACES
from resources.storage import history, reads
from resources.storage.history import Entry
from resources.storage.store import Store

_PAGE = 30
_SEARCHED = 2000  # deletions for one page, however few of them the person may see
_LISTED = 200
_RESTORES = 5


class Deleted(NamedTuple):
    """An object that a deletion began with."""

    entry: Entry
    target: Target | None  # unless its kind is no longer defined
    others: int  # that went in the same deletion
    under_way: bool
    name_taken: bool
    may_create: bool

    @classmethod
    def at(cls, visit: Visit, entry: Entry) -> "Deleted":
        resource, live = (
            visit.context.catalog.for_storage(entry.resource),
            reads.get(visit.plane.store, entry.resource, entry.key),
        )
        under_way = live is not None and live.deletion == entry.row.deletion
        return cls(
            entry,
            Target(resource, entry.key) if resource else None,
            others=history.removed_in_deletion(visit.plane.store, entry.row.deletion) - (not under_way),
            under_way=under_way,
            name_taken=live is not None,
            may_create=resource is not None and visit.may("create", resource, entry.key._replace(name="")),
        )


@page("GET")
def recent(visit: Visit) -> HttpResponse:
    before = _number(visit, "before", history.NEWEST)
    rows: list[Deleted] = []
    older = 0
    for searched, (revision, deletion) in enumerate(_deletions(visit.plane.store, before)):
        entry = history.first_in_deletion(visit.plane.store, deletion)
        shown = entry if entry and _lies_in(entry, visit.namespace) and may_see(visit.context, entry) else None
        if searched == _SEARCHED or (shown and len(rows) == _PAGE):
            older = revision + 1
            break
        if shown:
            rows.append(Deleted.at(visit, shown))
    restores = operations.recent(visit.context, visit.namespace, _RESTORES)
    return visit.render("deleted.html", rows=rows, older=older, is_first=before == history.NEWEST, restores=restores)


def _number(visit: Visit, name: str, default: int) -> int:
    try:
        return min(max(int(visit.request.GET[name]), 0), history.NEWEST) if name in visit.request.GET else default
    except ValueError:
        raise BadRequest(f"`{name}` must be a number.") from None


def _deletions(store: Store, before: int) -> Iterator[tuple[int, str]]:
    while found := history.recent_deletions(store, 2 * _PAGE, before):
        yield from found
        before = found[-1][0]


def _lies_in(entry: Entry, namespace: str) -> bool:
    return namespace in ("", entry.key.name if entry.resource == NAMESPACES.group_resource else entry.key.namespace)


@page("GET", "POST")
@submissions.once
def restoring(visit: Visit, revision: int) -> HttpResponse:
    """`revision` is a deletion's first write to the object. A GET is the dry run."""
    entry = history.entry_at(visit.plane.store, revision)
    if not (entry and entry.row.deletion and may_see(visit.context, entry)):
        raise NotFound("History has no such deletion: there was none, or it is beyond retention or was purged.")
    deleted, dry_run = Deleted.at(visit, entry), visit.request.method == "GET"
    if (target := deleted.target) is None:
        raise NotFound(f"The kind {entry.resource} is no longer defined. Restore its definition first.")
    report, refusal, review = {}, "", reviews.of(visit)
    try:
        scope = visit.request.scope  # type: ignore[attr-defined]
        chosen = _revision_before(visit.plane.store, entry)
        report = restore(visit.context, target, chosen, dry_run, scope, allow_partial=True, review=review)
    except StatusError as error:
        if not dry_run:
            return reviews.again(visit, links.to_page(f"deleted/{revision}"), error)
        refusal = error.message
    if "operation" in report:
        return visit.redirect(links.to_page(f"restores/{report['operation']['id']}"))
    if not dry_run:
        others = sum(each["action"] == "restored" for each in report["objects"]) - 1
        notice = f"Restored {target.resource.kind.kind} {target.key.name}{f' and {others} more' if others else ''}."
        return visit.redirect(links.to_object(target.resource.name, target.key), notice)
    named = history.named_in_deletion(visit.plane.store, entry.row.deletion, _LISTED)
    return visit.render(
        "restore.html",
        section=links.to_page("deleted"),
        deleted=deleted,
        report=report,
        listed=report.get("objects", [])[:_LISTED],
        refusal=refusal,
        reviewed=review.marks,
        is_partial=not target.key.namespace and history.is_partial(visit.plane.store, entry.row.deletion),
        **reviews.setback(visit),
        companions=[each for each in named if each.uid != entry.uid and may_see(visit.context, each)],
    )


@page("GET")
def following(visit: Visit, restore_id: str) -> HttpResponse:
    """A restore that runs in the background."""
    report = operations.progress(visit.context, restore_id, _number(visit, "after", -1))
    operation = report["operation"]
    under_way = operation["state"] in operations.UNDER_WAY
    return visit.render(
        "restoring.html", section=links.to_page("deleted"), report=report, operation=operation, under_way=under_way
    )


def _revision_before(store: Store, entry: Entry) -> int | None:
    """A restore takes the last object to have had the name, unless a revision tells it which."""
    removal = history.removal_of(store, entry.uid)
    is_last = removal and removal.revision == history.last_removal(store, entry.resource, entry.key)
    return None if is_last else entry.previous


urlpatterns = [
    path("deleted", recent),
    path("deleted/<int:revision>", restoring),
    path("restores/<str:restore_id>", following),
]
