"""Bearer tokens. The API takes no cookies, so it needs no CSRF protection."""

import hmac
from functools import cache

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from controlplane.server import credentials
from resources.machinery.errors import Unauthorized
from resources.registry.context import User

ANONYMOUS = User("system:anonymous", ("system:unauthenticated",))
ADMIN = User("admin", ("system:masters", "system:authenticated"))


@cache
def _admin_token() -> bytes:
    return credentials.admin_token().encode()


class BearerTokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not token:
            return ANONYMOUS, None
        if hmac.compare_digest(token.encode(), _admin_token()):
            return ADMIN, None
        raise Unauthorized("Unauthorized")
