"""Who is signed in. The cookie holds an API token, sealed, so whatever revokes the token also ends the session."""

import base64
import hashlib
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken
from django.http import HttpRequest, HttpResponseBase

from controlplane.app import ControlPlane
from controlplane.auth.authentication import Credentials
from controlplane.context import plane_of
from resources.machinery.errors import Unauthorized
from resources.registry.context import Context

COOKIE = "__Host-controlplane"
SECONDS = 12 * 3600


def _seal(plane: ControlPlane) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"session:{plane.keys.secret_key}".encode()).digest()))


def begin(plane: ControlPlane, response: HttpResponseBase, token: str) -> None:
    sealed = _seal(plane).encrypt(token.encode()).decode()
    response.set_cookie(COOKIE, sealed, max_age=SECONDS, secure=True, httponly=True, samesite="Lax")


def end(response: HttpResponseBase) -> None:
    response.delete_cookie(COOKIE, samesite="Lax")


def token_of(request: HttpRequest) -> str:
    try:
        return _seal(plane_of(request)).decrypt(request.COOKIES.get(COOKIE, "").encode(), ttl=SECONDS).decode()
    except InvalidToken:
        return ""


def identify(request: HttpRequest, context: Context) -> bool:
    """Set the context's user, if somebody is signed in."""
    if token := token_of(request):
        with suppress(Unauthorized):
            Credentials(token).identify(context)
            return True
    return False
