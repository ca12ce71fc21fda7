"""Signing in, by password, token, the administrator's link or an issuer, and out. A project has its own login."""

import secrets
import unicodedata
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import resolve_url
from django.urls import path

from controlplane.auth import people, sign_in_link, throttle
from controlplane.auth.authentication import Credentials
from controlplane.auth.sessions import Way
from controlplane.config import proxies
from controlplane.ui import links, session
from controlplane.ui.sign_in_attempt import Attempt
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import NotFound, StatusError, Unauthorized

if TYPE_CHECKING:
    from controlplane.ui.code_flow import CodeFlow

# Annotations on the request's audit event.
_WAY, _OUTCOME, _NAME = (f"audit.controlplane/sign-in-{part}" for part in ("way", "outcome", "user"))
_BROWSER, _BROWSER_LIFETIME = "__Host-browser", timedelta(days=365)


@page("GET", "POST", public=True)
def sign_in(visit: Visit) -> HttpResponse:
    form, destination = visit.request.POST, links.page_or_home(visit.request.GET.get("next", ""))
    config, way = visit.plane.config, next((field for field in _WAYS if field in form), None)
    if visit.signed_in and not visit.signed_in.session:  # A project's login or a proxy comes before any session.
        return visit.redirect(destination)
    if not config.standalone and not config.oidc_client_id:
        return visit.redirect(session.sign_in_address(visit.request, destination))
    shown: dict[str, Any] = {
        "by_issuer": config.oidc_client_id and links.root(f"sign-in/issuer?{urlencode({'next': destination})}")
    }
    if not config.standalone:
        return visit.render("sign_in.html", by_project=redirect_to_login(destination).url, **shown)
    if way is None:
        return visit.render("sign_in.html", **shown)
    response, annotations = visit.redirect(destination), visit.context.annotations
    annotations[_WAY] = way
    try:
        proof = _WAYS[way](visit, response)
    except StatusError as error:
        annotations[_OUTCOME] = "throttled" if error.code == 429 else "refused"
        fault = _REFUSALS[way] if isinstance(error, Unauthorized) else error.message
        return visit.render("sign_in.html", way=way, fault=fault, name=form.get("name", ""), **shown)
    annotations[_OUTCOME] = "accepted"
    session.begin(visit.request, response, Way(way), visit.context.user, proof)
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
        person = people.with_password(visit.plane, name, request.POST["password"]) if name.isprintable() else None
        if not person or not (user := people.as_api_user(visit.plane, person)):
            raise Unauthorized("Unauthorized")
    visit.context.user = user
    response.set_signed_cookie(
        _BROWSER, secrets.token_hex(16), name, max_age=_BROWSER_LIFETIME, secure=True, httponly=True, samesite="Strict"
    )
    return person.get_session_auth_hash()


def _by_token(visit: Visit, response: HttpResponse) -> str:
    """Not throttled: a token cannot be guessed, and so there is always a way in that a stranger cannot close."""
    if token := visit.request.POST["token"].strip():
        Credentials(token).identify(visit.context)
        return token
    raise Unauthorized("Unauthorized")


def _by_link(visit: Visit, response: HttpResponse) -> str:
    if sign_in_link.redeem(visit.plane.config.data_dir, visit.request.POST["link"]):
        Credentials(visit.plane.keys.admin_token).identify(visit.context)
        return visit.plane.keys.admin_token
    raise Unauthorized("Unauthorized")


# Each sets the user of the context, and returns the proof for their session.
_WAYS = {"password": _by_password, "token": _by_token, "link": _by_link}
_REFUSALS = {
    "password": "That name and password do not match, or the user is disabled.",
    "token": "That token is not valid. It may have expired or been revoked.",
    "link": "That link has been used or has expired. Paste the token from the server's kubeconfig, or restart the "
    "server for a new link.",
}


@page("GET", public=True)
def go_to_issuer(visit: Visit) -> HttpResponse:
    """Reached by a link, since the security policy lets no form lead to another site."""
    flow, attempt = _flow(visit), Attempt.new(visit.request)
    try:
        response = visit.redirect(flow.authorization_url(attempt))
    except StatusError as error:
        return _start_again(visit, attempt.destination, error.message)
    attempt.keep(visit.request, response)
    return response


@page("GET", public=True)
def return_from_issuer(visit: Visit) -> HttpResponse:
    """It always redirects, so that the code stays neither in the address bar nor in the browser's history."""
    flow, request = _flow(visit), visit.request
    visit.context.annotations.update({_WAY: Way.ISSUER.value, _OUTCOME: "refused"})
    if not (attempt := Attempt.answered_by(request)):
        if visit.signed_in:  # They have pressed Back.
            notice = f"You are still signed in as {visit.context.user.name}. To change that, sign out first."
            return visit.redirect(links.root(), notice)
        if "error" in request.GET:
            return _start_again(visit, links.root(), "The identity provider did not sign you in.")
        return _start_again(visit, links.root(), "That sign-in has expired, or began in another browser.")
    try:
        visit.context.user = flow.user_of(attempt, request.GET)
    except StatusError as error:
        response = _start_again(visit, attempt.destination, error.message)
    else:
        visit.context.annotations.update({_OUTCOME: "accepted", _NAME: visit.context.user.name})
        response = visit.redirect(attempt.destination)
        session.begin(request, response, Way.ISSUER, visit.context.user, flow.issuer.url)
    attempt.forget(request, response)
    return response


def _flow(visit: Visit) -> "CodeFlow":
    if not (issuer := visit.plane.authenticator.sign_in_issuer):
        raise NotFound("Single sign-on is not set up on this server.")
    from controlplane.ui.code_flow import CodeFlow  # Only those who use it pay for its imports.

    return CodeFlow(visit.plane.config, issuer)


def _start_again(visit: Visit, destination: str, fault: str) -> HttpResponse:
    return visit.redirect(links.root(f"sign-in?{urlencode({'next': destination, 'failed': 1})}"), fault)


@page("POST")
def sign_out(visit: Visit) -> HttpResponse:
    if visit.plane.config.standalone:
        response = visit.redirect(links.root("sign-in"), "You are signed out.")
    else:
        auth.logout(visit.request)
        after = settings.LOGOUT_REDIRECT_URL
        response = visit.redirect(resolve_url(after)) if after else visit.render("signed_out.html")
    session.end(visit.request, response)
    return response


urlpatterns = [
    path("sign-in", sign_in),
    path("sign-in/issuer", go_to_issuer),
    path("sign-in/callback", return_from_issuer),
    path("sign-out", sign_out),
]
