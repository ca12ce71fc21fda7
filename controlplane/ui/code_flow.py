"""OpenID Connect's authorization code flow, with PKCE. The issuer judges the ID token as it does for the API."""

import logging
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx
import jwt
from oauthlib.oauth2 import WebApplicationClient

from controlplane.auth.issuers import Issuer
from controlplane.config.options import Config
from controlplane.ui.sign_in_attempt import Attempt
from resources.machinery.errors import ServiceUnavailable, Unauthorized
from resources.registry.access import User

_PATIENCE_SECONDS = 10
_EXCHANGES = threading.BoundedSemaphore(8)  # Anyone can start one, and a slow issuer must not hold every thread.
_UNREACHABLE = "The identity provider cannot be reached. Try again later."

logger = logging.getLogger(__name__)


class CodeFlow:
    """Its methods raise a StatusError whose message is for the person. The details go to the log."""

    def __init__(self, config: Config, issuer: Issuer) -> None:
        self._config, self.issuer = config, issuer
        self._client = WebApplicationClient(config.oidc_client_id)

    def authorization_url(self, attempt: Attempt) -> str:
        url: str = self._client.prepare_request_uri(
            self._endpoint("authorization_endpoint"),
            redirect_uri=attempt.redirect_uri,
            scope=list(dict.fromkeys(["openid", *self._config.oidc_scopes])),
            state=attempt.state,
            nonce=attempt.nonce,
            code_challenge=self._client.create_code_challenge(attempt.verifier, "S256"),
            code_challenge_method="S256",
        )
        return url

    def user_of(self, attempt: Attempt, answer: Mapping[str, Any]) -> User:
        """`answer` is the query with which the browser came back, and has the attempt's state."""
        if answer.get("iss", self.issuer.url) != self.issuer.url:
            raise Unauthorized("The answer came from another identity provider.")
        if "error" in answer or not answer.get("code"):
            raise _refusal(answer)
        token, client_id = self._exchange(attempt, answer["code"]), self._config.oidc_client_id
        try:
            user = self.issuer.identity_of(token).user
        except Unauthorized as error:
            logger.warning("The ID token from %s was refused: %r", self.issuer.url, error.message)
            raise Unauthorized("This server does not accept your account. Its log has the reason.") from None
        claims = jwt.decode(token, options={"verify_signature": False})  # The issuer has just verified it.
        audiences = [claims["aud"]] if isinstance(claims["aud"], str) else claims["aud"]
        if client_id not in audiences or claims.get("azp", client_id) != client_id:
            raise Unauthorized("The identity provider's answer is meant for another application.")
        if claims.get("nonce") != attempt.nonce:
            raise Unauthorized("The identity provider's answer belongs to another sign-in.")
        return user

    def _exchange(self, attempt: Attempt, code: str) -> str:
        """The ID token."""
        url, secret = self._endpoint("token_endpoint"), self._config.oidc_client_secret
        methods = self._metadata().get("token_endpoint_auth_methods_supported")
        in_header = bool(secret) and (not isinstance(methods, list) or "client_secret_basic" in methods)
        body = self._client.prepare_request_body(
            code,
            attempt.redirect_uri,
            code_verifier=attempt.verifier,
            include_client_id=not in_header,
            client_secret=secret if secret and not in_header else None,
        )
        if not _EXCHANGES.acquire(blocking=False):
            raise ServiceUnavailable("Too many people are signing in at once. Try again.")
        try:
            reply = httpx.post(
                url,
                content=body,
                headers={"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
                auth=(quote(self._config.oidc_client_id, ""), quote(secret, "")) if in_header else None,
                verify=self.issuer.ssl_context,
                timeout=_PATIENCE_SECONDS,
            )
            found = (reply.raise_for_status() if reply.is_server_error else reply).json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            logger.warning("The token endpoint of %s failed: %r", self.issuer.url, error)
            raise ServiceUnavailable(_UNREACHABLE) from None
        finally:
            _EXCHANGES.release()
        found = found if isinstance(found, dict) else {}
        if reply.is_success and isinstance(token := found.get("id_token"), str):
            return token
        reason = f"{found.get('error')}: {found.get('error_description')}"
        logger.warning("%s gave no ID token for a code: %.300r", self.issuer.url, reason)
        raise _refusal(found)

    def _metadata(self) -> Mapping[str, Any]:
        try:
            return self.issuer.metadata()
        except Unauthorized:
            raise ServiceUnavailable(_UNREACHABLE) from None

    def _endpoint(self, name: str) -> str:
        url = self._metadata().get(name)
        if not isinstance(url, str) or not re.fullmatch(r"https://[!-~]+", url):
            raise ServiceUnavailable(f"The identity provider names no {name} that starts with https://.")
        return url


def _refusal(answer: Mapping[str, Any]) -> Unauthorized:
    """Only the error's code is shown, so that no sentence of a stranger's appears as ours."""
    code = str(answer.get("error", ""))
    reason = f" ({code})" if re.fullmatch("[a-z_]{1,40}", code) else ""
    return Unauthorized(f"The identity provider did not sign you in{reason}.")
