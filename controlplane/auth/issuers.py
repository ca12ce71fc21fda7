"""Verifies the tokens of an OpenID Connect issuer. A good token is remembered until it expires or the keys change."""

import hashlib
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import jwt
import orjson

from controlplane.auth.claims import user_of
from controlplane.auth.identity import Identity
from controlplane.auth.issuer_keys import IssuerKeys
from controlplane.config.authentication import JwtAuthenticator
from resources.concurrency.event_loop import off_loop
from resources.machinery.errors import Unauthorized
from resources.machinery.field import show

ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
CLOCK_SKEW_SECONDS = 60  # allowed for `nbf`, and not for `exp`
_MOST_REMEMBERED = 4096

Keys = Sequence[jwt.PyJWK]


class _NotSigned(Unauthorized):
    """By none of the keys that were tried. The issuer may have a newer one."""


class Issuer:
    def __init__(self, rules: JwtAuthenticator) -> None:
        self.url, self.audiences = rules.issuer.url, tuple(rules.issuer.audiences)
        self._rules, self._keys = rules, IssuerKeys(rules.issuer)
        self._verified: dict[bytes, tuple[Keys, Identity]] = {}
        self._lock = threading.Lock()

    @property
    def ssl_context(self) -> ssl.SSLContext:
        return self._keys.ssl_context

    def metadata(self) -> dict[str, Any]:
        """The discovery document. Raises Unauthorized if the issuer has never answered, and does not now."""
        return (self._keys.known() or self._keys.fetched()).metadata

    def identity_of(self, token: str, *, may_wait: bool = True) -> Identity:
        """Raises Unauthorized with the cause. Unless it `may_wait` for the issuer, only the known keys count."""
        digest, published = hashlib.sha256(token.encode()).digest(), self._keys.known()
        keys = published.keys if published else ()
        if (remembered := self._verified.get(digest)) and remembered[0] is keys:
            identity = remembered[1]
        else:
            try:
                identity = off_loop(self._verify, token, keys)
            except _NotSigned:
                if not may_wait:
                    raise
                keys = self._keys.fetched().keys
                identity = off_loop(self._verify, token, keys)
            with self._lock:
                if len(self._verified) >= _MOST_REMEMBERED:
                    del self._verified[next(iter(self._verified))]
                self._verified[digest] = (keys, identity)
        if identity.expires <= time.time():
            raise Unauthorized("the token has expired")
        return identity

    def _verify(self, token: str, keys: Keys) -> Identity:
        try:
            claims = orjson.loads(_signed_payload(token, keys))
        except (jwt.PyJWTError, ValueError, RecursionError) as error:
            raise Unauthorized(f"the token is malformed: {show(str(error))}") from None
        if not isinstance(claims, dict) or claims.get("iss") != self.url:
            raise Unauthorized(f"the token is not from the issuer {self.url}")
        audiences = claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]
        if not any(audience in audiences for audience in self.audiences):
            raise Unauthorized("the token is for other audiences")
        expires, begins = claims.get("exp", ""), claims.get("nbf") or 0
        if type(expires) not in (int, float) or type(begins) not in (int, float):
            raise Unauthorized("the token needs the claim exp, and exp and nbf must be numbers")
        if begins > time.time() + CLOCK_SKEW_SECONDS:
            raise Unauthorized("the token is not valid yet")
        return Identity(user_of(claims, self._rules), expires)


def _signed_payload(token: str, keys: Keys) -> bytes:
    header = jwt.get_unverified_header(token)
    if (algorithm := header.get("alg")) not in ALGORITHMS:
        raise Unauthorized(f"the token's algorithm is {show(algorithm)}, and must be one of {', '.join(ALGORITHMS)}")
    key_id, key_type = header.get("kid"), "EC" if algorithm.startswith("ES") else "RSA"
    for key in keys:
        if key.key_type == key_type and (not key_id or key.key_id == key_id):
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
                payload: bytes = jwt.api_jws.decode(token, key.key, [algorithm])
                return payload
    raise _NotSigned("the token is not signed by any of the issuer's keys")
