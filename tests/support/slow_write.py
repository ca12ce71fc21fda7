"""A write that stays in flight, behind a real webhook, for as long as a test wants."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tests.support.server import Server
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer


@contextmanager
def held_write(server: Server, folder: Path) -> Iterator[Callable[[], int]]:
    """Gives a function that lets the webhook answer, and returns the write's status code."""
    released = threading.Event()

    def answer(review: Any) -> Any:
        released.wait()
        return review | {"response": {"uid": review["request"]["uid"], "allowed": True}}

    def finish() -> int:
        released.set()
        return connection.getresponse().status

    with WebhookServer(folder / "webhook", answer) as hook, closing(server.api.connect()) as connection:
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["limitranges"]}
        webhook = {
            "name": "slow.example.com",
            "clientConfig": hook.client_config,
            "rules": [rule],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "timeoutSeconds": 30,
        }
        configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        server.api.must("POST", configurations, {"metadata": {"name": "slow"}, "webhooks": [webhook]})
        body, headers = json.dumps({"metadata": {"name": "held"}}), {"Content-Type": "application/json"}
        connection.request("POST", "/api/v1/namespaces/default/limitranges", body, server.api.headers(headers))
        try:
            eventually(lambda: hook.received)
            yield finish
        finally:
            released.set()
