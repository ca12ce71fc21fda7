"""Everyone's sessions, which a cluster administrator may end."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.urls import path

from controlplane.auth import sessions
from controlplane.ui import links, navigation, submissions
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import BadRequest, Forbidden

_PER_PAGE = 50


def end_chosen(visit: Visit, name: str | None) -> HttpResponse:
    """The form names one session, or with "all", every one of a person's."""
    chosen, rows = visit.request.POST.get("session", ""), sessions.live(visit.plane, name)
    if not chosen.isalnum() or (chosen == "all" and name is None):
        raise BadRequest("the form names no session")
    count = sessions.end(visit.plane, visit.context.user.name, rows if chosen == "all" else rows.filter(id=chosen))
    return visit.redirect(visit.address, f"{count} session{' has' if count == 1 else 's have'} ended.")


@page("GET", "POST")
@submissions.once
def everyones(visit: Visit) -> HttpResponse:
    if not visit.context.allows(navigation.EVERYTHING):
        raise Forbidden("Only a cluster administrator may manage other people's sessions.")
    name = visit.request.GET.get("name") or None
    if visit.request.method == "POST":
        return end_chosen(visit, name)
    shown = Paginator(sessions.live(visit.plane, name), _PER_PAGE).get_page(visit.request.GET.get("page"))
    return visit.render("sessions.html", section=links.to_page("people"), sessions=shown, name=name or "")


urlpatterns = [path("sessions", everyones)]
