"""A plain HTTP client for any Kubernetes API server. It sends what it is given, however wrong."""

import base64
import http.client
import json
import select
import ssl
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from tests.support.waiting import PATIENCE_SECONDS

Headers = Mapping[str, str | None]  # None removes a header that is otherwise sent.


@dataclass(frozen=True)
class Reply:
    code: int
    headers: Message
    raw: bytes

    @property
    def body(self) -> Any:
        """The JSON value, or else the text."""
        try:
            return json.loads(self.raw)
        except ValueError:
            return self.raw.decode(errors="replace")


class Api:
    """One keep-alive connection, as the kubeconfig's first user. Give each thread its own."""

    def __init__(self, kubeconfig: Path, timeout: float = PATIENCE_SECONDS) -> None:
        config = yaml.safe_load(kubeconfig.read_bytes())
        cluster = config["clusters"][0]["cluster"]
        if "certificate-authority-data" in cluster:
            authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        else:
            authority = (kubeconfig.parent / cluster["certificate-authority"]).read_text()
        self.url: str = cluster["server"]
        self._prefix = urlsplit(self.url).path
        self.token: str = config["users"][0]["user"]["token"]
        self.tls = ssl.create_default_context(cadata=authority)
        self._timeout = timeout
        self._connection = self.connect()

    def __enter__(self) -> "Api":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(urlsplit(self.url).netloc, context=self.tls, timeout=self._timeout)

    def headers(self, extra: Headers | None = None) -> dict[str, str]:
        # The recorded answers name the User-Agent as a field manager.
        usual = {"Authorization": f"Bearer {self.token}", "Accept": "application/json", "User-Agent": "kube-tools"}
        return {name: value for name, value in {**usual, **(extra or {})}.items() if value is not None}

    def request(self, method: str, path: str, body: Any = None, headers: Headers | None = None) -> Reply:
        """Text and bytes go as they are; any other body goes as JSON, which for PATCH is a merge patch."""
        if body is not None:
            media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
            headers = {"Content-Type": media_type, **(headers or {})}
            if not isinstance(body, bytes):
                body = (body if isinstance(body, str) else json.dumps(body)).encode()
        if self._connection.sock and select.select([self._connection.sock], [], [], 0)[0]:
            self._connection.close()  # The server has closed it while it was idle.
        try:
            self._connection.request(method, self._prefix + path, body, self.headers(headers))
            response = self._connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        except BaseException:
            self._connection.close()
            raise

    def get(self, path: str, headers: Headers | None = None) -> Reply:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: Any, headers: Headers | None = None) -> Reply:
        return self.request("POST", path, body, headers)

    def put(self, path: str, body: Any, headers: Headers | None = None) -> Reply:
        return self.request("PUT", path, body, headers)

    def patch(self, path: str, body: Any, headers: Headers | None = None) -> Reply:
        return self.request("PATCH", path, body, headers)

    def delete(self, path: str, body: Any = None, headers: Headers | None = None) -> Reply:
        return self.request("DELETE", path, body, headers)

    def must(self, method: str, path: str, body: Any = None) -> Any:
        """Demand success, and return the body."""
        reply = self.request(method, path, body)
        assert reply.code < 300, f"{method} {path}: {reply.code} {reply.raw[:500]!r}"
        return reply.body

    def create_namespace(self) -> str:
        name = f"c{uuid.uuid4().hex[:10]}"
        self.must("POST", "/api/v1/namespaces", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    @contextmanager
    def stream(self, path: str, headers: Headers | None = None) -> Iterator[http.client.HTTPResponse]:
        """A GET on a connection of its own, with the body left unread."""
        with closing(self.connect()) as connection:
            connection.request("GET", self._prefix + path, headers=self.headers(headers))
            with connection.getresponse() as response:
                yield response

    @contextmanager
    def watch(self, path: str, headers: Headers | None = None) -> Iterator[Iterator[Any]]:
        """The events of a watch that is already open. The path must ask for one."""
        with self.stream(path, headers) as response:
            assert response.status == 200, f"GET {path}: {response.status} {response.read()[:500]!r}"
            yield map(json.loads, response)
