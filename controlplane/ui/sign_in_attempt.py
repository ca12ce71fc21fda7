"""What a browser keeps, sealed, while it is at the issuer. Each attempt has a cookie, so tabs do not collide."""

import secrets
from typing import NamedTuple

import orjson
from cryptography.fernet import InvalidToken
from django.http import HttpRequest, HttpResponseBase

from controlplane.auth import sessions
from controlplane.context import plane_of
from controlplane.ui import cookies, links

_SECONDS = 15 * 60
_LONGEST_DESTINATION = 1000  # sealed, it still fits in a cookie


class Attempt(NamedTuple):
    state: str
    nonce: str
    verifier: str
    redirect_uri: str
    destination: str

    @classmethod
    def new(cls, request: HttpRequest) -> "Attempt":
        outside, asked = plane_of(request).config.external_url, request.GET.get("next", "")
        pages = f"{outside}/ui/" if outside else request.build_absolute_uri(links.root())
        destination = links.page_or_home(asked if len(asked) <= _LONGEST_DESTINATION else "")
        state, nonce, verifier = secrets.token_hex(16), secrets.token_hex(16), secrets.token_urlsafe(48)
        return cls(state, nonce, verifier, f"{pages}sign-in/callback", destination)

    @classmethod
    def answered_by(cls, request: HttpRequest) -> "Attempt | None":
        """The one that has the request's state, if this browser began it, and lately."""
        state = request.GET.get("state", "")
        sealed = cookies.get(request, f"sign-in-{state}").encode()
        try:
            found = cls(*orjson.loads(sessions.seal(plane_of(request), "sign-in").decrypt(sealed, _SECONDS)))
        except InvalidToken:
            return None
        return found if found.state == state else None

    def keep(self, request: HttpRequest, response: HttpResponseBase) -> None:
        sealed = sessions.seal(plane_of(request), "sign-in").encrypt(orjson.dumps(list(self))).decode()
        cookies.put(request, response, f"sign-in-{self.state}", sealed, max_age=_SECONDS)

    def forget(self, request: HttpRequest, response: HttpResponseBase) -> None:
        cookies.remove(request, response, f"sign-in-{self.state}")
