"""Who is signed in: the user of the project that hosts us, whom a proxy names, or the holder of a session's cookie."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase

from controlplane.app import ControlPlane
from controlplane.auth import people, sessions
from controlplane.auth.authentication import Credentials
from controlplane.auth.sessions import Way
from controlplane.context import plane_of
from controlplane.models import Session
from controlplane.ui import cookies, links
from resources.machinery.errors import Forbidden, ServiceUnavailable, Unauthorized
from resources.registry.access import User
from resources.registry.context import Context

_COOKIE = "session"
_SECONDS = 12 * 3600


@dataclass(frozen=True, repr=False)
class SignedIn:
    """How a visitor is known. A project's login and a proxy have no session of ours."""

    person: Any = None  # their Django user, if they have proved more than that they hold a token
    session: Session | None = None
    token: str = ""  # the one that they signed in with
    issuer: str = ""  # the URL of the one that they signed in through


def begin(request: HttpRequest, response: HttpResponseBase, way: Way, user: User, proof: str) -> None:
    """Any session that the browser had is over."""
    plane = plane_of(request)
    seconds = plane.config.sso_session_seconds if way == Way.ISSUER else _SECONDS
    _end(request)
    secret = sessions.begin(plane, way, user, expires := sessions.from_now(seconds), proof)
    cookies.put(request, response, _COOKIE, secret, expires=expires)


def end(request: HttpRequest, response: HttpResponseBase) -> None:
    _end(request)
    cookies.remove(request, response, _COOKIE)


def _end(request: HttpRequest) -> None:
    plane = plane_of(request)
    if found := sessions.find(plane, cookies.get(request, _COOKIE)):
        sessions.end(plane, found[0].username, sessions.live(plane).filter(id=found[0].id))


def identify(request: HttpRequest, context: Context) -> SignedIn | None:
    """Set the context's user, if somebody is signed in. Raises a StatusError."""
    plane = plane_of(request)
    if person := project_user(request):
        if not (user := people.as_api_user(plane, person)):
            raise Forbidden("Your account is not active.")
        context.user = user
        return SignedIn(person=person)
    proxy, scope = plane.authenticator.proxy, request.scope  # type: ignore[attr-defined]
    if proxy and (user := proxy.user_of(scope["client"][0], scope["headers"])):
        context.user = user
        return SignedIn()
    if found := sessions.find(plane, cookies.get(request, _COOKIE)):
        with suppress(Unauthorized):
            return _resume(plane, context, *found)
    return None


def _resume(plane: ControlPlane, context: Context, row: Session, proof: str) -> SignedIn:
    """Raises Unauthorized if what the session began with no longer holds."""
    if row.way in (Way.TOKEN, Way.LINK):
        Credentials(proof).identify(context)
        return SignedIn(session=row, token=proof)
    if row.way == Way.ISSUER and (user := sessions.vouched_for(plane, row, proof)):
        context.user = user
        return SignedIn(session=row, issuer=proof)
    if row.way == Way.PASSWORD:
        person = people.users(plane).prefetch_related(None).filter(pk=row.user["uid"]).first()
        is_same = person and hmac.compare_digest(person.get_session_auth_hash(), proof)
        if person and is_same and (user := people.as_api_user(plane, person)):
            context.user = user
            return SignedIn(session=row, person=person)
    raise Unauthorized("Unauthorized")


def project_user(request: HttpRequest) -> Any:
    """Whoever has signed in to the project that hosts us, or None."""
    if plane_of(request).config.standalone:
        return None
    if not hasattr(request, "user"):
        raise ServiceUnavailable("The web admin needs SessionMiddleware and AuthenticationMiddleware in MIDDLEWARE.")
    return request.user if request.user.is_authenticated else None


def sign_in_address(request: HttpRequest, destination: str) -> str:
    config = plane_of(request).config
    if config.standalone or config.oidc_client_id:
        return links.root(f"sign-in?{urlencode({'next': destination})}")
    return redirect_to_login(destination).url
