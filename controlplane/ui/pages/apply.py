"""Many documents, pasted or uploaded, applied all together or not at all.

Each step is a GET of what the POST before it left, so Back and a reload neither fail nor apply anything.
"""

from collections import Counter
from collections.abc import Iterator

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.atomic import Refused, apply_all
from controlplane.lifecycle.review import Outdated, Review
from controlplane.ui import links, submissions
from controlplane.ui.editing import drafts, faults, pasted, secret_values
from controlplane.ui.editing.faults import Fault, Faulty
from controlplane.ui.visit import SHARED_MANAGER, Visit, page
from resources.machinery import manifests
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object

_PROSPECTS = {"created": "to create", "configured": "to change", "unchanged": "unchanged"}


@page("GET", "POST", keeps_drafts=True)
@submissions.once
def apply(visit: Visit) -> HttpResponse:
    if visit.request.method == "POST":
        return respond(visit, visit.request.POST.get("action", "back"))
    step = submissions.result(visit) or {
        "text": "",
        "namespace": visit.namespace or "default",
        "expired": "result" in visit.request.GET,
    }
    if step.get("to_review"):
        review = Review(visit.context)
        try:
            results = _apply(visit, step, review, dry_run=True)
        except Faulty as error:
            step["faults"] = error.faults
        else:
            step["results"] = [each | {"prospect": _PROSPECTS[each["outcome"]]} for each in results]
            step["reviewed"] = review.marks
    counts = Counter(each.get("prospect", each["outcome"]) for each in step.get("results", ()))
    step["summary"] = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    step["faults"] = [(Fault(*each), "") for each in step.get("faults", ())]
    return visit.render("apply.html", **step)


def respond(visit: Visit, action: str) -> HttpResponse:
    posted = visit.request.POST
    step: Object = {
        "text": drafts.typed(posted.get("text", "")),
        "namespace": posted.get("namespace") or visit.namespace or "default",
        "force": bool(posted.get("force")),
    }
    try:
        if action == "save":
            review = Review(visit.context, posted.get("reviewed", ""))
            step = {"results": _apply(visit, step, review, dry_run=False), "applied": True}
        elif action != "back":
            step |= {"text": _with_uploads(visit, step["text"]), "to_review": True}
    except Outdated as error:
        step |= {"outdated": error.message, "to_review": True}
    except Faulty as error:
        step["faults"] = [list(fault) for fault in error.faults]
    return submissions.redirect_with(visit, links.to_page("apply"), step)


def _with_uploads(visit: Visit, text: str) -> str:
    """The files join the text, where they can be corrected. None does unless all can be read."""
    parts, found = [text.removesuffix("\n") + "\n"] if text.strip() else [], []
    uploads = visit.request.FILES.getlist("files")
    for upload in uploads:
        try:
            parts += [drafts.write(obj) for obj in manifests.parse(upload.read(), upload.name or "A file")]
        except manifests.UnusableFile as error:
            found.append(Fault(f"{error}. Correct it, and choose the files again."))
    if found:
        raise Faulty(*found)
    return "---\n".join(parts) if uploads else text


def _apply(visit: Visit, step: Object, review: Review, *, dry_run: bool) -> list[Object]:
    context, scope = visit.context, visit.request.scope  # type: ignore[attr-defined]
    places, objects = zip(*pasted.read(step["text"]), strict=True)
    try:
        reply = apply_all(
            context,
            objects,
            step["namespace"],
            context.default_manager,
            step["force"],
            dry_run,
            scope,
            review,
            SHARED_MANAGER,
        )
    except Refused as error:
        found = [(places[position], fault) for position, fault in _faults_of(error)]
        raise Faulty(*pasted.located(found, step["text"])) from None
    except Outdated:
        raise
    except StatusError as error:
        raise Faulty(Fault(error.message)) from None
    results: list[Object] = reply["results"]
    for obj, result in zip(objects, results, strict=True):
        if dry_run and (obj.get("apiVersion"), obj.get("kind")) == ("v1", "Secret"):
            result["warnings"] += [f"{each.field}: {each.message}" for each in secret_values.mistyped(obj, {})]
    return results


def _faults_of(refused: Refused) -> Iterator[tuple[int, Fault]]:
    """One for each object, at the first field that its error names."""
    for (position, error), cause in zip(
        sorted(refused.errors.items()), refused.status["details"]["causes"], strict=True
    ):
        yield position, Fault(cause["message"], next((each.field for each in faults.of_causes(error)), ""))


urlpatterns = [path("apply", apply)]
