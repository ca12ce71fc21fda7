"""Who is signed in. The cookie holds an API token, sealed, so whatever revokes the token also ends the session."""

import base64
import hashlib
from contextlib import suppress
from functools import cache

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from controlplane.auth.authentication import Credentials
from resources.machinery.errors import Unauthorized
from resources.registry.context import Context

COOKIE = "__Host-controlplane"
SECONDS = 12 * 3600


@cache
def _seal() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"session:{settings.SECRET_KEY}".encode()).digest()))


def begin(response: HttpResponseBase, token: str) -> None:
    sealed = _seal().encrypt(token.encode()).decode()
    response.set_cookie(COOKIE, sealed, max_age=SECONDS, secure=True, httponly=True, samesite="Lax")


def end(response: HttpResponseBase) -> None:
    response.delete_cookie(COOKIE, samesite="Lax")


def token_of(request: HttpRequest) -> str:
    try:
        return _seal().decrypt(request.COOKIES.get(COOKIE, "").encode(), ttl=SECONDS).decode()
    except InvalidToken:
        return ""


def identify(request: HttpRequest, context: Context) -> bool:
    """Set the context's user, if somebody is signed in."""
    if token := token_of(request):
        with suppress(Unauthorized):
            Credentials(token).identify(context)
            return True
    return False
