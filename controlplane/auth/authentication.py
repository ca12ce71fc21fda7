"""Who is calling. The API takes bearer tokens and no cookies, so it needs no CSRF protection."""

import hmac
from functools import cache
from typing import Any, NamedTuple

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from controlplane.server import credentials
from resources.machinery.errors import Unauthorized
from resources.registry.access import MASTERS, User
from resources.registry.context import Context

ANONYMOUS = User("system:anonymous", ("system:unauthenticated",))
ADMIN = User("admin", (MASTERS, "system:authenticated"))


@cache
def _admin_token() -> bytes:
    return credentials.admin_token().encode()


class Credentials(NamedTuple):
    """All that a request says about its caller. An open watch keeps them, to ask again."""

    token: str

    @classmethod
    def of(cls, request: Request) -> "Credentials":
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        return cls(token if scheme.lower() == "bearer" else "")

    def identify(self, context: Context) -> None:
        """Set the context's user, and its impersonator if there is one. Raises a StatusError."""
        if not self.token:
            context.user = ANONYMOUS
        elif hmac.compare_digest(self.token.encode(), _admin_token()):
            context.user = ADMIN
        else:
            raise Unauthorized("Unauthorized")


class BearerTokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[User, Credentials]:
        given, context = Credentials.of(request), request._request.context
        given.identify(context)
        return context.user, given
