"""Creating an object, and editing one."""

from contextlib import suppress

from django.http import HttpResponse
from django.urls import path

from controlplane.ui import links
from controlplane.ui.editing import drafts
from controlplane.ui.editing.editor import Creator, Updater
from controlplane.ui.editing.faults import Faulty
from controlplane.ui.pages import apply
from controlplane.ui.visit import Visit, page


@page("GET", "POST")
def new(visit: Visit, resource: str) -> HttpResponse:
    creator = Creator(visit, visit.resource(resource))
    with suppress(Faulty):  # the editor shows any other fault
        try:
            drafts.read_value(creator.text)
        except drafts.SeveralDocuments:
            return apply.respond(visit, "review")
    return creator.respond()


@page("GET", "POST")
def edit(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    return Updater(visit, visit.target(resource, namespace, name)).respond()


urlpatterns = [path(f"{links.KIND}new", new), path(f"{links.OBJECT}edit", edit)]
