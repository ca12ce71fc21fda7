"""Deleting an object or a selection, after a preview of what that would do."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.preview import preview
from controlplane.lifecycle.preview.rehearsal import Outcome
from controlplane.lifecycle.targets import Target
from controlplane.ui import links
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import BadRequest, NotFound, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.context import new_request_id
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


@dataclass
class Candidate:
    """An object that was chosen, and what deleting it would do."""

    target: Target
    uid: str = ""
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
def one(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target = visit.target(resource, namespace, name)
    if visit.request.method == "GET":
        visit.client.get(target.resource.name, target.key)  # what is missing or hidden gets the error page
    return _confirm(visit, [target], links.to_object(target.resource.name, target.key))


@page("GET", "POST")
def selection(visit: Visit, resource: str) -> HttpResponse:
    served = visit.resource(resource)
    chosen = dict.fromkeys(visit.request.POST.getlist("object"))
    if not chosen:
        return visit.redirect(links.to_kind(served.name), "Nothing was selected. Tick the objects to delete first.")
    if len(chosen) > _MOST_SELECTED:
        raise BadRequest(f"Select at most {_MOST_SELECTED} objects at a time.")
    keys = map(ObjectKey.parse, chosen)
    targets = [visit.target(resource, key.namespace or "-", key.name) for key in keys]
    return _confirm(visit, targets, links.to_kind(served.name))


def _confirm(visit: Visit, targets: list[Target], back: str) -> HttpResponse:
    form, resource = visit.request.POST, targets[0].resource
    policy = form.get("policy", Propagation.BACKGROUND)
    DeleteOptions(propagation_policy=policy).validate(visit.plane.gates)
    limit = _LISTED if len(targets) == 1 else _LISTED_IN_SELECTION
    candidates = [_examine(visit, target, policy, limit) for target in targets]
    ready = [each for each in candidates if not each.refusal]
    phrase, changed, mistyped = _phrase(resource, ready), False, False
    if "confirm" in form and ready:
        changed = not {each.uid for each in ready} <= set(form.getlist("uid"))
        mistyped = bool(phrase) and form.get("typed", "").strip() != phrase
        if not (changed or mistyped):
            return _delete(visit, ready, policy)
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
        changed=changed,
        mistyped=mistyped,
        back=back,
    )


def _examine(visit: Visit, target: Target, policy: str, limit: int) -> Candidate:
    try:
        uid = visit.client.get(target.resource.name, target.key)["metadata"]["uid"]
        found = preview(visit.context, target, policy, limit)
    except StatusError as error:
        return Candidate(target, refusal=error.message)
    outcomes = [
        each | _OUTCOMES[each["outcome"]] | {"unlisted": each["count"] - len(each["objects"])}
        for each in found["outcomes"]
    ]
    return Candidate(target, uid, found["refusal"]["message"] if found["refusal"] else "", outcomes, found["certain"])


def _phrase(resource: Resource, ready: Sequence[Candidate]) -> str:
    """What must be typed out, which is nothing if only one object would go."""
    if len(ready) > 1:
        return f"{len(ready)} {resource.name.resource}"
    return next((each.target.key.name for each in ready if each.going > 1), "")


def _delete(visit: Visit, ready: Sequence[Candidate], policy: str) -> HttpResponse:
    resource, gone, refused = ready[0].target.resource, 0, []
    for each in ready:
        # Each is a deletion of its own, in the audit log and for a restore.
        visit.context.request_id, visit.context.annotations = new_request_id(), {}
        options = visit.context.delete_options = DeleteOptions(propagation_policy=policy, uid=each.uid)
        try:
            with visit.audited(each.target.access("delete")):
                gone += visit.client.delete(resource.name, each.target.key, options).gone
        except NotFound:
            gone += 1  # with an owner that was selected too
        except StatusError as error:
            refused.append(Candidate(each.target, refusal=error.message))
    listing = links.to_kind(resource.name)
    if refused:
        return visit.render("delete_refused.html", section=listing, refused=refused, done=len(ready) - len(refused))
    what = _phrase(resource, ready) if len(ready) > 1 else f"{resource.kind.kind} {ready[0].target.key.name}"
    return visit.redirect(listing, f"Deleted {what}." if gone == len(ready) else f"Began to delete {what}.")


urlpatterns = [path(f"{links.OBJECT}delete", one), path(f"{links.KIND}delete", selection)]
