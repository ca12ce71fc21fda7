"""Signing in, by password, token or the administrator's link, and signing out. A project has its own way in."""

import secrets
import unicodedata
from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.http import HttpResponse
from django.shortcuts import resolve_url
from django.urls import path

from controlplane.auth import people, sign_in_link, throttle
from controlplane.auth.authentication import Credentials
from controlplane.config import proxies
from controlplane.ui import links, session
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import StatusError, Unauthorized

# Annotations on the request's audit event.
_WAY, _OUTCOME, _NAME = (f"audit.controlplane/sign-in-{part}" for part in ("way", "outcome", "user"))
_BROWSER, _BROWSER_LIFETIME = "__Host-browser", timedelta(days=365)


@page("GET", "POST", public=True)
def sign_in(visit: Visit) -> HttpResponse:
    form, destination = visit.request.POST, links.page_or_overview(visit.request.GET.get("next", ""))
    if not visit.plane.config.standalone:
        return visit.redirect(destination if visit.signed_in else session.sign_in_address(visit.request, destination))
    way = next((field for field in _WAYS if field in form), None)
    if way is None:
        return visit.render("sign_in.html")
    response, annotations = visit.redirect(destination), visit.context.annotations
    annotations[_WAY] = way
    try:
        token = _WAYS[way](visit, response)
        Credentials(token).identify(visit.context)
    except StatusError as error:
        annotations[_OUTCOME] = "throttled" if error.code == 429 else "refused"
        fault = _REFUSALS[way] if isinstance(error, Unauthorized) else error.message
        return visit.render("sign_in.html", way=way, fault=fault, name=form.get("name", ""))
    annotations[_OUTCOME] = "accepted"
    people.end_session(visit.plane, session.token_of(visit.request))
    session.begin(visit.plane, response, token)
    return response


def _by_password(visit: Visit, response: HttpResponse) -> str:
    request = visit.request
    name = unicodedata.normalize("NFKC", request.POST.get("name", "")[: people.LONGEST_NAME + 1]).strip()
    users = people.users(visit.plane)
    if name.isprintable() and users.filter(**{users.model.USERNAME_FIELD: name}).exists():  # Else it may be a password.
        visit.context.annotations[_NAME] = name
    browser = request.get_signed_cookie(_BROWSER, default="", salt=name, max_age=_BROWSER_LIFETIME) or ""
    address = proxies.route(request.scope, visit.plane.config.trusted_proxies)[0]  # type: ignore[attr-defined]
    with throttle.attempt(visit.plane, name, address, browser):
        if not (name.isprintable() and people.with_password(visit.plane, name, request.POST["password"])):
            raise Unauthorized("Unauthorized")
    response.set_signed_cookie(
        _BROWSER, secrets.token_hex(16), name, max_age=_BROWSER_LIFETIME, secure=True, httponly=True, samesite="Strict"
    )
    return people.begin_session(visit.plane, name, timedelta(seconds=session.SECONDS))


def _by_token(visit: Visit, response: HttpResponse) -> str:
    """Not throttled: a token cannot be guessed, and so there is always a way in that a stranger cannot close."""
    if token := visit.request.POST["token"].strip():
        return token
    raise Unauthorized("Unauthorized")


def _by_link(visit: Visit, response: HttpResponse) -> str:
    if sign_in_link.redeem(visit.plane.config.data_dir, visit.request.POST["link"]):
        return visit.plane.keys.admin_token
    raise Unauthorized("Unauthorized")


_WAYS = {"password": _by_password, "token": _by_token, "link": _by_link}
_REFUSALS = {
    "password": "That name and password do not match, or the user is disabled.",
    "token": "That token is not valid. It may have expired or been revoked.",
    "link": "That link has been used or has expired. Paste the token from the server's kubeconfig, or restart the "
    "server for a new link.",
}


@page("POST")
def sign_out(visit: Visit) -> HttpResponse:
    if not visit.plane.config.standalone:
        auth.logout(visit.request)
        after = settings.LOGOUT_REDIRECT_URL
        return visit.redirect(resolve_url(after)) if after else visit.render("signed_out.html")
    people.end_session(visit.plane, session.token_of(visit.request))
    response = visit.redirect(links.to_page("sign-in"), "You are signed out.")
    session.end(response)
    return response


urlpatterns = [path("sign-in", sign_in), path("sign-out", sign_out)]
