"""Who is signed in. In a project, it is the user of the project's session.

Under our own settings a cookie holds an API token, sealed, so whatever revokes the token also ends the session.
"""

import base64
import hashlib
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from cryptography.fernet import Fernet, InvalidToken
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase

from controlplane.app import ControlPlane
from controlplane.auth import people
from controlplane.auth.authentication import Credentials
from controlplane.context import plane_of
from controlplane.ui import links
from resources.machinery.errors import Forbidden, ServiceUnavailable, Unauthorized
from resources.registry.context import Context

COOKIE = "__Host-controlplane"
SECONDS = 12 * 3600


def seal(plane: ControlPlane, purpose: str = "session") -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"{purpose}:{plane.keys.secret_key}".encode()).digest()))


def begin(plane: ControlPlane, response: HttpResponseBase, token: str) -> None:
    sealed = seal(plane).encrypt(token.encode()).decode()
    response.set_cookie(COOKIE, sealed, max_age=SECONDS, secure=True, httponly=True, samesite="Lax")


def end(response: HttpResponseBase) -> None:
    response.delete_cookie(COOKIE, samesite="Lax")


def token_of(request: HttpRequest) -> str:
    try:
        return seal(plane_of(request)).decrypt(request.COOKIES.get(COOKIE, "").encode(), ttl=SECONDS).decode()
    except InvalidToken:
        return ""


def identify(request: HttpRequest, context: Context) -> bool:
    """Set the context's user, if somebody is signed in. Raises a StatusError."""
    if person := project_user(request):
        if not (user := people.as_api_user(plane_of(request), person)):
            raise Forbidden("Your account is not active.")
        context.user = user
        return True
    if plane_of(request).config.standalone and (token := token_of(request)):
        with suppress(Unauthorized):
            Credentials(token).identify(context)
            return True
    return False


def project_user(request: HttpRequest) -> Any:
    """Whoever has signed in to the project that hosts us, or None."""
    if plane_of(request).config.standalone:
        return None
    if not hasattr(request, "user"):
        raise ServiceUnavailable("The web admin needs SessionMiddleware and AuthenticationMiddleware in MIDDLEWARE.")
    return request.user if request.user.is_authenticated else None


def sign_in_address(request: HttpRequest, destination: str) -> str:
    if plane_of(request).config.standalone:
        return links.to_page(f"sign-in?{urlencode({'next': destination})}")
    return redirect_to_login(destination).url
