"""JSON requests to one server. Each has a connection of its own, so threads may share this and none closes it."""

import http.client
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import urlencode, urlsplit

import orjson

from controlplane.remote.kubeconfig import ClientConfig
from resources.machinery.meta import Object

TIMEOUT_SECONDS = 70  # longer than the server gives any request
_LONGEST_EXCERPT = 200


class ApiError(Exception):
    """The server refused a request. `status` is the Status that it sent."""

    def __init__(self, status: Object) -> None:
        super().__init__(status)
        self.status = status
        self.code: int = status["code"]
        self.reason: str = status.get("reason", "")

    def __str__(self) -> str:
        return f"{self.code} {self.reason}: {self.status.get('message', '')}"

    @classmethod
    def of(cls, code: int, reason: str, message: str) -> "ApiError":
        status = {"kind": "Status", "apiVersion": "v1", "status": "Failure"}
        return cls(status | {"message": message, "reason": reason, "code": code})


class Transport:
    def __init__(self, target: ClientConfig) -> None:
        self.target = target

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str | None] | None = None,
        content_type: str = "application/json",
    ) -> Object:
        """Raises ApiError if the server refuses, and ConnectionError if it does not answer."""
        url = urlsplit(self.target.url)
        headers = {"Accept": "application/json", "Content-Type": content_type, "User-Agent": "controlplane"}
        if self.target.token:
            headers["Authorization"] = f"Bearer {self.target.token}"
        if given := {name: value for name, value in (query or {}).items() if value is not None}:
            path += f"?{urlencode(given)}"
        connection = http.client.HTTPSConnection(url.netloc, timeout=TIMEOUT_SECONDS, context=self.target.tls)
        try:
            with closing(connection):
                connection.request(method, url.path + path, None if body is None else orjson.dumps(body), headers)
                response = connection.getresponse()
                raw = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise ConnectionError(f"no answer from {self.target.url}: {error}") from None
        return _answer(response.status, raw)


def _answer(code: int, raw: bytes) -> Object:
    try:
        value = orjson.loads(raw)
    except orjson.JSONDecodeError:
        value = None
    if isinstance(value, dict) and code < 300:
        return value
    if isinstance(value, dict) and value.get("kind") == "Status":
        raise ApiError({"code": code} | value)
    raise ApiError.of(code, "Unknown", f"not an answer of the API: {raw[:_LONGEST_EXCERPT]!r}")
