"""Removing one finalizer by force, after a warning of what it guards."""

from itertools import islice
from urllib.parse import urlencode

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.review import Review
from controlplane.lifecycle.targets import Target
from controlplane.lifecycle.why.finalizers import finalizer_causes
from controlplane.lifecycle.why.inquiry import Inquiry, Subject
from controlplane.ui import finalizers, links, object_tabs, reviews, submissions
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import StatusError
from resources.machinery.field import show
from resources.machinery.meta import Object

MOST_NAMED = 10


@page("GET", "POST")
@submissions.once
def force(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target, asked = visit.target(resource, namespace, name), visit.request.GET
    finalizer = finalizers.Finalizer(asked.get("part", "metadata"), asked.get("name", ""))
    review = Review(visit.context)
    review.pin(target)
    if (obj := object_tabs.read(visit, target)) is None:
        return object_tabs.render(visit, "gone.html", target, None)
    back = f"{links.to_object(target.resource.name, target.key)}?{urlencode({'uid': obj['metadata']['uid']})}"
    if finalizer not in (present := finalizers.finalizers_of(target, obj)):
        return visit.redirect(back, "That finalizer is no longer there.")
    inquiry = Inquiry(visit.context)
    cause = next(islice(finalizer_causes(inquiry, Subject(target, obj)), present.index(finalizer), None))
    readable, hidden = inquiry.survey(cause.waits_for)
    awaited = [each.reference for each in readable[:MOST_NAMED]]
    if visit.request.method == "POST":
        return _remove(visit, target, finalizer, awaited, back)
    visit.context.require(finalizer.removal(target))
    review.note(target, awaited)
    return object_tabs.render(
        visit,
        "finalizer.html",
        target,
        obj,
        finalizer=finalizer,
        cause=cause,
        awaited=awaited,
        more=len(readable[MOST_NAMED:]) + hidden,
        is_last=len(present) == 1,
        reviewed=review.marks,
        **reviews.setback(visit),
    )


def _remove(
    visit: Visit, target: Target, finalizer: finalizers.Finalizer, awaited: list[Object], back: str
) -> HttpResponse:
    review = reviews.of(visit)
    try:
        with visit.audited(finalizer.removal(target)):
            review.note(target, awaited)
            visit.client.atomically(lambda client: finalizers.remove(client, target, review, finalizer))
    except StatusError as error:
        return reviews.again(visit, f"{visit.path}?{urlencode(finalizer._asdict())}", error)
    return visit.redirect(back, f"Removed the finalizer {show(finalizer.name)}.")


urlpatterns = [path(f"{links.OBJECT}finalizer", force)]
