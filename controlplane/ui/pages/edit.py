"""Creating an object, and editing one."""

from contextlib import suppress

from django.http import HttpResponse
from django.urls import path

from controlplane.ui import links
from controlplane.ui.editing import drafts
from controlplane.ui.editing.editor import Creator, Updater
from controlplane.ui.editing.faults import Faulty
from controlplane.ui.pages import apply
from controlplane.ui.submissions import once
from controlplane.ui.visit import Visit, page


@page("GET", "POST", keeps_drafts=True)
@once
def new(visit: Visit, resource: str) -> HttpResponse:
    creator = Creator(visit, visit.resource(resource))
    with suppress(Faulty):  # the editor shows any other fault
        try:
            drafts.read_value(creator.text)
        except drafts.SeveralDocuments:
            return apply.respond(visit, "review")
    return creator.respond()


@page("GET", "POST", keeps_drafts=True)
@once
def edit(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    return Updater(visit, visit.target(resource, namespace, name)).respond()


@page("GET")
def signed_in(visit: Visit) -> HttpResponse:
    """Where the tab arrives in which someone signs in again, while another holds their draft."""
    return visit.redirect(links.to_page(), "You are signed in again. Your draft is waiting in the other tab.")


urlpatterns = [path("signed-in", signed_in), path(f"{links.KIND}new", new), path(f"{links.OBJECT}edit", edit)]
