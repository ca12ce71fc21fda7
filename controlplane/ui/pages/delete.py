"""Deleting an object or a selection, after a preview of what that would do."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.preview import preview
from controlplane.lifecycle.preview.rehearsal import Outcome
from controlplane.lifecycle.restore.report import listed
from controlplane.lifecycle.review import Review
from controlplane.lifecycle.targets import Target
from controlplane.ui import links, submissions
from controlplane.ui.visit import Visit, page
from resources.client import Client
from resources.machinery.errors import BadRequest, NotFound, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.context import new_request_id
from resources.registry.delete import Deleted
from resources.registry.options import DeleteOptions, Propagation
from resources.registry.resource import Resource

_MOST_SELECTED = 200
_LISTED, _LISTED_IN_SELECTION = 50, 10
_POLICIES = {
    Propagation.BACKGROUND: "Delete it now, and then what it owns.",
    Propagation.FOREGROUND: "Delete what it owns first. It waits until then.",
    Propagation.ORPHAN: "Keep what it owns, without this owner.",
}
_OUTCOMES = {
    Outcome.DELETED: {"title": "Will be deleted", "label": "will go", "tone": "bad"},
    Outcome.HELD: {"title": "Will be held in Terminating", "label": "held", "tone": "warn"},
    Outcome.DEFERRED: {"title": "Will be deleted once the held ones have gone", "label": "later", "tone": "warn"},
    Outcome.ORPHANED: {"title": "Will stay, without this owner", "label": "orphaned", "tone": ""},
    Outcome.KEPT: {"title": "Will stay", "label": "kept", "tone": "good"},
}
_GOING = (Outcome.DELETED, Outcome.HELD, Outcome.DEFERRED)
_FATES: dict[str, Object] = {
    "deleted": {"title": "Deleted", "tone": "good"},
    "terminating": {"title": "Still terminating", "tone": "warn"},
    "stayed": {"title": "Not deleted", "tone": "bad"},
}
# Deleting one object of a selection may change these in another that it owns.
_CHANGED_BY_CASCADE = ("ownerReferences", "finalizers", "generation", "deletionTimestamp", "deletionGracePeriodSeconds")


@dataclass
class Candidate:
    """An object that was chosen, and what deleting it would do."""

    target: Target
    marks: str = ""  # of its review
    refusal: str = ""
    outcomes: Sequence[Object] = ()
    certain: bool = True

    @property
    def going(self) -> int:
        return sum(each["count"] for each in self.outcomes if each["outcome"] in _GOING)

    @property
    def is_plain(self) -> bool:
        return [(each["outcome"], each["count"]) for each in self.outcomes] == [(Outcome.DELETED, 1)]


@page("GET", "POST")
@submissions.once
def one(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target = visit.target(resource, namespace, name)
    if visit.request.method == "GET":
        visit.client.get(target.resource.name, target.key)  # what is missing or hidden gets the error page
    return _respond(visit, [target], _choices(visit), links.to_object(target.resource.name, target.key))


@page("GET", "POST")
@submissions.once
def selection(visit: Visit, resource: str) -> HttpResponse:
    served, choices = visit.resource(resource), _choices(visit)
    if not (chosen := choices.get("objects")):
        return visit.redirect(links.to_kind(served.name), "Nothing is selected. Tick the objects to delete first.")
    if len(chosen) > _MOST_SELECTED:
        raise BadRequest(f"Select at most {_MOST_SELECTED} objects at a time.")
    keys = map(ObjectKey.parse, chosen)
    targets = [visit.target(resource, key.namespace or "-", key.name) for key in keys]
    return _respond(visit, targets, choices, links.to_kind(served.name))


@page("GET")
def outcome(visit: Visit, resource: str) -> HttpResponse:
    """Of a delete after which something is still there."""
    served = visit.resource(resource)
    listing = links.to_kind(served.name)
    if not (result := submissions.result(visit)):
        return visit.redirect(listing)
    for each in result["objects"]:
        if each["fate"] == "terminating":
            live = visit.client.get_or_none(served.name, ObjectKey.parse(each["key"]))
            each["fate"] = "terminating" if live and live["metadata"]["uid"] == each["uid"] else "deleted"
    groups: list[Object] = [
        group | {"objects": objects}
        for fate, group in _FATES.items()
        if (objects := [each for each in result["objects"] if each["fate"] == fate])
    ]
    summary = ", ".join(f"{len(group['objects'])} {group['title'].lower()}" for group in groups)
    values: Object = {"groups": groups, "summary": summary, "kind": served.kind.kind, "back": listing}
    return visit.render("delete_outcome.html", section=listing, **values)


def _choices(visit: Visit) -> Object:
    """What a POST has chosen. A preview is a GET of that, so that Back and a reload can show it again."""
    if visit.request.method == "GET":
        return submissions.result(visit) or {}
    form = visit.request.POST
    return {"objects": list(dict.fromkeys(form.getlist("object"))), "policy": form.get("policy")}


def _respond(visit: Visit, targets: list[Target], choices: Object, back: str) -> HttpResponse:
    form, resource = visit.request.POST, targets[0].resource
    policy = choices.get("policy") or Propagation.BACKGROUND
    DeleteOptions(propagation_policy=policy).validate(visit.plane.gates)
    if visit.request.method == "POST" and not ("confirm" in form or visit.is_partial):
        return submissions.redirect_with(visit, visit.path, choices)
    limit = _LISTED if len(targets) == 1 else _LISTED_IN_SELECTION
    candidates = [_examine(visit, target, policy, limit) for target in targets]
    ready = [each for each in candidates if not each.refusal]
    phrase, reviewed = _phrase(resource, ready), " ".join(each.marks for each in ready)
    if "confirm" in form:
        if not ready or reviewed != form.get("reviewed"):
            choices["outdated"] = _difference(candidates, form.get("reviewed", ""))
        elif phrase and form.get("typed", "").strip() != phrase:
            choices["mistyped"] = True
        else:
            return _delete(visit, candidates, policy)
        return submissions.redirect_with(visit, visit.path, choices)
    return visit.render(
        "delete.html",
        section=links.to_kind(resource.name),
        kind=resource.kind.kind,
        candidates=candidates,
        only=candidates[0] if len(candidates) == 1 else None,
        ready=ready,
        policies=_POLICIES.items(),
        policy=policy,
        phrase=phrase,
        reviewed=reviewed,
        outdated=choices.get("outdated"),
        mistyped=choices.get("mistyped"),
        back=back,
    )


def _examine(visit: Visit, target: Target, policy: str, limit: int) -> Candidate:
    review = Review(visit.context)
    try:
        review.pin(target, ignoring=_CHANGED_BY_CASCADE)
        found = preview(visit.context, target, policy, limit, review)
    except StatusError as error:
        return Candidate(target, refusal=error.message)
    outcomes = [
        each | _OUTCOMES[each["outcome"]] | {"unlisted": each["count"] - len(each["objects"])}
        for each in found["outcomes"]
    ]
    refusal = found["refusal"]["message"] if found["refusal"] else ""
    return Candidate(target, review.marks, refusal, outcomes, found["certain"])


def _difference(candidates: Sequence[Candidate], reviewed: str) -> str:
    if changed := [each.target.key.name for each in candidates if not each.refusal and each.marks not in reviewed]:
        return f"{listed(changed)}, or what would go too, has changed since you looked"
    return "an object has gone since you looked, or would now be refused"


def _phrase(resource: Resource, ready: Sequence[Candidate]) -> str:
    """What must be typed out, which is nothing if only one object would go."""
    if len(ready) > 1:
        return f"{len(ready)} {resource.name.resource}"
    return next((each.target.key.name for each in ready if each.going > 1), "")


def _delete(visit: Visit, candidates: Sequence[Candidate], policy: str) -> HttpResponse:
    resource, first = candidates[0].target
    objects = [
        {"key": str(each.target.key), "reference": each.target.reference} | _fate(visit, each, policy)
        for each in candidates
    ]
    # What was cluster-wide shows among the deletions of all namespaces, and may itself have been the chosen namespace.
    namespace = visit.namespace if resource.namespaced else ""
    fates, listing = {each["fate"] for each in objects}, links.moved(links.to_kind(resource.name), namespace)
    what = _phrase(resource, candidates) if len(candidates) > 1 else f"{resource.kind.kind} {first.name}"
    if fates == {"deleted"}:
        return visit.redirect(listing, f"Deleted {what}.")
    if fates == {"terminating"} and len(candidates) == 1:
        return visit.redirect(listing, f"Began to delete {what}.")
    return submissions.redirect_with(visit, f"{listing}delete-outcome", {"objects": objects})


def _fate(visit: Visit, candidate: Candidate, policy: str) -> Object:
    """Each is a deletion of its own, in the audit log and for a restore."""
    if candidate.refusal:
        return {"fate": "stayed", "why": candidate.refusal}
    target, review = candidate.target, Review(visit.context, candidate.marks)
    visit.context.request_id, visit.context.annotations = new_request_id(), {}
    options = visit.context.delete_options = DeleteOptions(propagation_policy=policy)

    def delete(client: Client) -> Deleted:
        client.get(target.resource.name, target.key)  # One that has gone is not one that has changed.
        review.pin(target, client.transaction, ignoring=_CHANGED_BY_CASCADE)
        return client.delete(target.resource.name, target.key, options)

    try:
        with visit.audited(target.access("delete")):
            deleted = visit.client.atomically(delete)
    except NotFound:  # It went with an owner that was selected too.
        return {"fate": "deleted"}
    except StatusError as error:
        return {"fate": "stayed", "why": error.message}
    return {"fate": "deleted" if deleted.gone else "terminating", "uid": deleted.object["metadata"]["uid"]}


urlpatterns = [
    path(f"{links.OBJECT}delete", one),
    path(f"{links.KIND}delete", selection),
    path(f"{links.KIND}delete-outcome", outcome),
]
