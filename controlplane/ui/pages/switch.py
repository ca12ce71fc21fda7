"""Where the namespace switcher sends its choice, since a form cannot put a value in a path."""

from django.http import HttpResponse
from django.urls import path

from controlplane.ui import links
from controlplane.ui.visit import Visit, page


@page("GET")
def switch(visit: Visit) -> HttpResponse:
    return visit.redirect(links.moved(links.page_or_home(visit.request.GET.get("to", "")), visit.namespace))


urlpatterns = [path("switch", switch)]
