"""Who is calling. The API takes bearer tokens and no cookies, so it needs no CSRF protection."""

import hmac
import math
import time
from typing import TYPE_CHECKING, Any, NamedTuple

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from controlplane.auth import impersonation
from controlplane.auth.identity import (
    ADMIN_NAME,
    ANONYMOUS_NAME,
    API_AUDIENCE,
    AUTHENTICATED,
    UNAUTHENTICATED,
    Identity,
)
from controlplane.auth.service_account_tokens import ServiceAccountTokens
from controlplane.auth.user_tokens import PREFIX, UserTokens
from controlplane.context import plane_of
from resources.machinery.errors import Unauthorized
from resources.registry.access import MASTERS, User
from resources.registry.context import Context

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

ANONYMOUS = User(ANONYMOUS_NAME, (UNAUTHENTICATED,))
ADMIN = User(ADMIN_NAME, (MASTERS, AUTHENTICATED), uid=ADMIN_NAME)
_ADMIN_IDENTITY = Identity(ADMIN)


class Authenticator:
    def __init__(self, plane: "ControlPlane") -> None:
        self._keys, self._users, self._accounts = plane.keys, UserTokens(plane), ServiceAccountTokens(plane)

    def identity_of(self, token: str) -> Identity | None:
        """What a token of any sort proves as of the last `Store.refresh`, whichever audiences it is for."""
        if hmac.compare_digest(token.encode(), self._keys.admin_token.encode()):
            return _ADMIN_IDENTITY
        identity = (self._users if token.startswith(PREFIX) else self._accounts).identity_of(token)
        return identity if identity and time.time() < identity.expires else None

    def needs_polling(self, token: str) -> bool:
        """Whether the token's user may be changed with no notice to us."""
        return token.startswith(PREFIX) and not self._users.is_cached


class Credentials(NamedTuple):
    """All that a request says about its caller. An open watch keeps them, to ask again."""

    token: str
    impersonating: impersonation.Headers = ()

    def __repr__(self) -> str:
        return f"Credentials(token=<hidden>, impersonating={self.impersonating!r})"

    @classmethod
    def of(cls, request: Request) -> "Credentials":
        plain: Any = request._request
        scheme, _, token = plain.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        # META joins repeated headers with commas, which a group's name may hold too.
        asked = [(name, value) for name, value in plain.scope["headers"] if name[:12] == impersonation.PREFIX]
        return cls(token if scheme.lower() == "bearer" else "", tuple(asked))

    def identify(self, context: Context) -> None:
        """Set the context's user, and its impersonator if there is one. Raises a StatusError."""
        if not self.token:
            context.user = ANONYMOUS
        elif (
            identity := plane_of(context).authenticator.identity_of(self.token)
        ) and API_AUDIENCE in identity.audiences:
            context.user = identity.user
        else:
            raise Unauthorized("Unauthorized")
        if self.impersonating:
            impersonation.impersonate(context, self.impersonating)

    def bound_to(self, plane: "ControlPlane") -> tuple[str, str] | None:
        identity = plane.authenticator.identity_of(self.token)
        return identity.bound_to if identity else None

    def seconds_left(self, plane: "ControlPlane") -> float:
        """Until the token expires, which may be never."""
        if not self.token:
            return math.inf
        identity = plane.authenticator.identity_of(self.token)
        return identity.expires - time.time() if identity else 0.0


class BearerTokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[User, Credentials]:
        given, context = Credentials.of(request), request._request.context
        given.identify(context)
        return context.user, given
