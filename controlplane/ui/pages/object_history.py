"""An object's revisions, whether it is live or gone, and the way back to one."""

import re

import orjson
from django.http import HttpResponse, QueryDict
from django.urls import path

from controlplane.lifecycle.history import compare, history
from controlplane.lifecycle.history_diff import diff
from controlplane.lifecycle.restore import restore
from controlplane.lifecycle.targets import Target
from controlplane.ui import links, object_tabs, reviews, submissions
from controlplane.ui.visit import Visit, page
from resources.machinery import meta
from resources.machinery.errors import BadRequest, Expired, NotFound, StatusError
from resources.machinery.meta import Object
from resources.storage import reads
from resources.storage.history import FLEETING, entry_at
from resources.storage.store import Store


@page("GET")
def revisions(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target, asked = visit.target(resource, namespace, name), visit.request.GET
    before = _revision(asked, "before") if "before" in asked else None
    try:
        found = history(visit.context, target, before=before)
    except (NotFound, Expired) as error:
        found = {"revisions": [], "note": error.message}
    obj = object_tabs.read(visit, target)
    allowed = target.resource.storage_name not in FLEETING and _may_write(visit, target, obj)
    for each in found["revisions"]:
        each["current"] = obj and str(each["revision"]) == obj["metadata"]["resourceVersion"]
        each["offered"] = allowed and not each["current"] and (not obj or each["uid"] == obj["metadata"]["uid"])
    latest = dict(zip(("new", "old"), (each["revision"] for each in found["revisions"]), strict=False))
    return object_tabs.render(visit, "history.html", target, obj, tab="history", history=found, before=before, **latest)


@page("GET")
def comparison(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target = visit.target(resource, namespace, name)
    old, new = (_revision(visit.request.GET, each) for each in ("from", "to"))
    values: Object = {"old": old, "new": new}
    try:
        values["history"] = history(visit.context, target)
        values["diff"] = compare(visit.context, target, old, new)
    except NotFound as error:
        values["refusal"] = error.message
    return object_tabs.render(visit, "compare.html", target, object_tabs.read(visit, target), tab="history", **values)


@page("GET", "POST")
@submissions.once
def go_back(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    """A GET is the dry run."""
    target, dry_run = visit.target(resource, namespace, name), visit.request.method == "GET"
    revision = _revision(visit.request.GET if dry_run else visit.request.POST, "revision")
    review, scope = reviews.of(visit), visit.request.scope  # type: ignore[attr-defined]
    values: Object = {"revision": revision, **reviews.setback(visit)}
    try:
        report = restore(visit.context, target, revision, dry_run, scope, allow_partial=True, review=review)
    except StatusError as error:
        if not dry_run:
            again = f"{links.to_object(target.resource.name, target.key, 'go-back')}?revision={revision}"
            return reviews.again(visit, again, error)
        values["refusal"] = error.message
    else:
        if "operation" in report:
            return visit.redirect(links.to_page(f"restores/{report['operation']['id']}"))
        if not dry_run:
            notice = f"Went back to revision {revision}."
            return visit.redirect(links.to_object(target.resource.name, target.key), notice)
        values |= {"report": report, "diff": _changes(visit.plane.store, target, revision), "reviewed": review.marks}
    return object_tabs.render(visit, "go_back.html", target, object_tabs.read(visit, target), **values)


def _revision(values: QueryDict, name: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", text := values.get(name, "")):
        raise BadRequest(f"`{name}` must be the number of a revision.")
    return int(text)


def _may_write(visit: Visit, target: Target, obj: Object | None) -> bool:
    if obj is None:
        return visit.may("create", target.resource, target.key._replace(name=""))
    return not meta.is_terminating(obj) and visit.may("update", *target)


def _changes(store: Store, target: Target, revision: int) -> str:
    """From the live object to the revision. It is not authorized, so show it only once `restore` has agreed."""
    live, entry = reads.get(store, target.resource.storage_name, target.key), entry_at(store, revision)
    if not (live and entry and (entry.resource, entry.key) == (live.resource, target.key)):
        return ""
    now, then = live.parse(), entry.row.parse()
    for name in ("finalizers", "generation"):
        meta.put(then["metadata"], name, now["metadata"].get(name))
    if "status" in target.resource.subresources:
        meta.put(then, "status", now.get("status"))
    return diff(live, entry.row._replace(body=orjson.dumps(then)))


urlpatterns = [
    path(f"{links.OBJECT}history", revisions),
    path(f"{links.OBJECT}compare", comparison),
    path(f"{links.OBJECT}go-back", go_back),
]
