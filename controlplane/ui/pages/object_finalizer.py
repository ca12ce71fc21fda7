"""Removing one finalizer by force, after a warning of what it guards."""

from itertools import islice
from urllib.parse import urlencode

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.why.finalizers import finalizer_causes
from controlplane.lifecycle.why.inquiry import Inquiry, Subject
from controlplane.ui import finalizers, links, object_tabs
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import StatusError
from resources.machinery.field import show

MOST_NAMED = 10


@page("GET", "POST")
def force(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target, asked = visit.target(resource, namespace, name), visit.request.GET
    finalizer = finalizers.Finalizer(asked.get("part", "metadata"), asked.get("name", ""))
    if (obj := object_tabs.read(visit, target)) is None:
        return object_tabs.render(visit, "gone.html", target, None)
    back = f"{links.to_object(target.resource.name, target.key)}?{urlencode({'uid': obj['metadata']['uid']})}"
    if finalizer not in (present := finalizers.finalizers_of(target, obj)):
        return visit.redirect(back, "That finalizer is no longer there.")
    refusal = None
    if visit.request.method == "POST":
        uid = visit.request.POST.get("uid", "")
        try:
            with visit.audited(finalizer.removal(target)):
                visit.client.atomically(lambda client: finalizers.remove(client, target, uid, finalizer))
        except StatusError as error:
            refusal = error.message
        else:
            return visit.redirect(back, f"Removed the finalizer {show(finalizer.name)}.")
    visit.context.require(finalizer.removal(target))
    inquiry = Inquiry(visit.context)
    cause = next(islice(finalizer_causes(inquiry, Subject(target, obj)), present.index(finalizer), None))
    readable, hidden = inquiry.survey(cause.waits_for)
    return object_tabs.render(
        visit,
        "finalizer.html",
        target,
        obj,
        finalizer=finalizer,
        cause=cause,
        awaited=[each.reference for each in readable[:MOST_NAMED]],
        more=len(readable[MOST_NAMED:]) + hidden,
        is_last=len(present) == 1,
        refusal=refusal,
    )


urlpatterns = [path(f"{links.OBJECT}finalizer", force)]
