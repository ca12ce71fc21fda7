"""Who is calling: by a proxy's headers, a client certificate, a token or an authenticator class, in that order."""

import base64
import hmac
import logging
import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson
from django.core.exceptions import ImproperlyConfigured
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from controlplane.auth import client_certificate, impersonation
from controlplane.auth.authenticator_classes import AuthenticatorClasses
from controlplane.auth.identity import (
    ADMIN_NAME,
    ANONYMOUS_NAME,
    API_AUDIENCE,
    AUTHENTICATED,
    UNAUTHENTICATED,
    Identity,
)
from controlplane.auth.request_header import AuthenticatingProxy
from controlplane.auth.service_account_tokens import ServiceAccountTokens
from controlplane.auth.user_tokens import PREFIX, UserTokens
from controlplane.context import plane_of
from resources.machinery.errors import Forbidden, Unauthorized
from resources.registry.access import MASTERS, User
from resources.registry.context import Context

if TYPE_CHECKING:
    from controlplane.app import ControlPlane
    from controlplane.auth.issuers import Issuer

ANONYMOUS = User(ANONYMOUS_NAME, (UNAUTHENTICATED,))
ADMIN = User(ADMIN_NAME, (MASTERS, AUTHENTICATED), uid=ADMIN_NAME)
_ADMIN_IDENTITY = Identity(ADMIN)
_LONGEST_ISSUED_TOKEN = 64 * 1024

logger = logging.getLogger(__name__)


class Authenticator:
    def __init__(self, plane: "ControlPlane") -> None:
        self._keys, self._users, self._accounts = plane.keys, UserTokens(plane), ServiceAccountTokens(plane)
        self._config = config = plane.config
        self.proxy = AuthenticatingProxy(config) if config.requestheader_allowed_addresses else None
        self.issuers: dict[str, Issuer] = {}
        self.static_tokens: dict[str, User] = {}  # of --token-auth-file, under envtest
        self._anonymous_paths: set[str] | None = None  # None for every path
        if config.authentication_configuration is not None:
            self._configure(config.authentication_configuration)
        self.sign_in_issuer = self._sign_in_issuer() if config.oidc_client_id else None

    def _configure(self, given: Any) -> None:
        from controlplane.auth.issuers import Issuer  # These import pydantic and httpx, which is slow.
        from controlplane.config.authentication import parse

        parsed = parse(given)
        self.issuers = {each.issuer.url: Issuer(each) for each in parsed.jwt}
        if parsed.anonymous.conditions or not parsed.anonymous.enabled:
            self._anonymous_paths = {condition.path for condition in parsed.anonymous.conditions}

    def _sign_in_issuer(self) -> "Issuer":
        """The one through which the web admin signs people in. Raises ImproperlyConfigured."""
        client_id, url = self._config.oidc_client_id, self._config.oidc_issuer_url
        fitting = [each for each in self.issuers.values() if client_id in each.audiences and url in ("", each.url)]
        if len(fitting) > 1:
            raise ImproperlyConfigured(f"several issuers have the audience {client_id!r}; choose by OIDC_ISSUER_URL")
        if not fitting:
            raise ImproperlyConfigured(
                f"--oidc-client-id (OIDC_CLIENT_ID) is {client_id!r}, so the authentication configuration needs"
                f" {f'the issuer {url}' if url else 'an issuer'} with that among its audiences"
            )
        return fitting[0]

    @cached_property
    def classes(self) -> AuthenticatorClasses:
        """Raises ImproperlyConfigured."""
        return AuthenticatorClasses(self._config.authenticators)

    def allows_anonymous(self, path: str) -> bool:
        return self._anonymous_paths is None or path in self._anonymous_paths

    def issuer_of(self, token: str) -> "Issuer | None":
        """The configured issuer that a token names, which proves nothing yet."""
        if not self.issuers or len(token) > _LONGEST_ISSUED_TOKEN or not token.isascii() or token.count(".") != 2:
            return None
        try:
            return self.issuers.get(orjson.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["iss"])
        except (ValueError, TypeError, KeyError):
            return None

    def identity_of(self, token: str, *, may_wait: bool = True) -> Identity | None:
        """What a token of any sort proves as of the last `Store.refresh`, whichever audiences it is for.

        Unless it `may_wait` for an issuer, a token that was signed with a key that is not yet known proves nothing.
        """
        if user := self.static_tokens.get(token):
            return Identity(user)
        if issuer := self.issuer_of(token):
            try:
                return issuer.identity_of(token, may_wait=may_wait)
            except Unauthorized as error:
                logger.info("A token of the issuer %s was refused: %s", issuer.url, error.message)
                return None
        if hmac.compare_digest(token.encode(), self._keys.admin_token.encode()):
            return _ADMIN_IDENTITY
        identity = (self._users if token.startswith(PREFIX) else self._accounts).identity_of(token)
        return identity if identity and time.time() < identity.expires else None

    def needs_polling(self, token: str) -> bool:
        """Whether the token's user may be changed, or its key withdrawn, with no notice to us."""
        return not self._users.is_cached if token.startswith(PREFIX) else self.issuer_of(token) is not None


@dataclass(frozen=True, eq=False)
class Vouched:
    """A user whom a proxy, a certificate or an authenticator class named. None is asked again during the request."""

    user: User
    expires: float = math.inf  # in seconds since 1970


class Credentials(NamedTuple):
    """All that a request says about its caller. An open watch keeps them, to ask again."""

    token: str
    impersonating: impersonation.Headers = ()
    vouched: Vouched | None = None

    def __repr__(self) -> str:
        return f"Credentials(token=<hidden>, impersonating={self.impersonating!r})"

    @classmethod
    def of(cls, request: Request) -> "Credentials":
        plain: Any = request._request
        scheme, _, token = plain.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        # META joins repeated headers with commas, which a group's name may hold too.
        asked = [(name, value) for name, value in plain.scope["headers"] if name[:12] == impersonation.PREFIX]
        return cls(token if scheme.lower() == "bearer" else "", tuple(asked))

    def identify(self, context: Context, *, may_wait: bool = True) -> None:
        """Set the context's user, and its impersonator if there is one. Raises a StatusError."""
        if self.vouched:
            context.user = self.vouched.user
        elif not self.token:
            context.user = ANONYMOUS
        elif (
            identity := plane_of(context).authenticator.identity_of(self.token, may_wait=may_wait)
        ) and API_AUDIENCE in identity.audiences:
            context.user = identity.user
        else:
            raise Unauthorized("Unauthorized")
        if self.impersonating:
            impersonation.impersonate(context, self.impersonating)

    def bound_to(self, plane: "ControlPlane") -> tuple[str, str] | None:
        identity = plane.authenticator.identity_of(self.token, may_wait=False)
        return identity.bound_to if identity else None

    def seconds_left(self, plane: "ControlPlane") -> float:
        """Until the token or certificate expires, which may be never."""
        if not self.token:
            return self.vouched.expires - time.time() if self.vouched else math.inf
        identity = plane.authenticator.identity_of(self.token, may_wait=False)
        return identity.expires - time.time() if identity else 0.0


class BearerTokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[User, Credentials]:
        given, plain = Credentials.of(request), request._request
        context, scope = plain.context, plain.scope
        plane = plane_of(context)
        authenticator = plane.authenticator
        user = authenticator.proxy and authenticator.proxy.user_of(scope["client"][0], scope["headers"])
        expires = math.inf
        if not user and (certificate := scope.get(client_certificate.SCOPE_KEY)):
            if time.time() <= certificate.expires:
                user, expires = certificate.user, certificate.expires
            elif not given.token:
                raise Unauthorized("Unauthorized")
        # A probe and a caller with a good token never wait for a class, which may hang.
        may_ask = plane.config.authenticators and not request.parser_context["view"].public
        if not user and may_ask and not (given.token and authenticator.identity_of(given.token)):
            user = authenticator.classes.user_of(plain)
            if given.token and not user:  # To look at the token again could mean waiting for its issuer again.
                raise Unauthorized("Unauthorized")
        if user:
            _refuse_other_sites(plain)
            given = Credentials("", given.impersonating, Vouched(user, expires))
        elif not given.token and not authenticator.allows_anonymous(scope["path"]):
            raise Unauthorized("Unauthorized")
        given.identify(context)
        return context.user, given


def _refuse_other_sites(request: Any) -> None:
    """A browser also presents its certificate, and a cookie that a proxy or class goes by, for another site's page."""
    site = request.META.get("HTTP_SEC_FETCH_SITE")
    if site in ("cross-site", "same-site") and request.method not in ("GET", "HEAD"):
        raise Forbidden("a page of another site may not write as this user")
