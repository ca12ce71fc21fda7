"""Signing in."""

from django.http import HttpResponse
from django.urls import path

from controlplane.auth.authentication import Credentials
from controlplane.ui import session
from controlplane.ui.visit import Visit, page


@page("GET", "POST", public=True)
def sign_in(visit: Visit) -> HttpResponse:
    if token := visit.request.POST.get("token", "").strip():
        Credentials(token).identify(visit.context)
        response = visit.redirect("/ui/")
        session.begin(response, token)
        return response
    return visit.render("sign_in.html")


urlpatterns = [path("sign-in", sign_in)]
