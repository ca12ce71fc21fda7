"""One AdmissionReview: sent to a webhook, and its reply checked."""

import base64
import time
import uuid
from collections.abc import Mapping
from typing import Any

from admission.webhooks.hooks import Match
from resources.concurrency.event_loop import wait
from resources.kinds.admission_registration.webhooks import REVIEW_VERSIONS
from resources.machinery import documents, syntax, webhooks
from resources.machinery.errors import InternalError, StatusError
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.webhooks import WebhookError

# The types in a reply. A list holds the type of its items, and the key `str` stands for every key.
_CAUSE = {"reason": str, "message": str, "field": str}
_DETAILS = {"name": str, "group": str, "kind": str, "uid": str, "causes": [_CAUSE], "retryAfterSeconds": int}
_RESPONSE = {
    "uid": str,
    "allowed": bool,
    "status": {"status": str, "message": str, "reason": str, "details": _DETAILS, "code": int},
    "patch": str,
    "patchType": str,
    "auditAnnotations": {str: str},
    "warnings": [str],
}


class Denied(StatusError):
    """The webhook chooses the code, the reason and the details."""

    def __init__(self, name: str, status: Object) -> None:
        why = status.get("message") or status.get("reason")
        ending = f": {why}" if why else " without explanation"
        super().__init__(f"admission webhook {show(name)} denied the request{ending}", status.get("details"))
        self.code = code if 400 <= (code := status.get("code", 0)) < 600 else 400 if code < 400 else 500
        self.reason = status.get("reason", "")


class WebhookCall:
    """The call begins at once, so several can be under way together."""

    def __init__(self, found: Match) -> None:
        self.hook, shown, request = found
        self._context, spec = shown.context, self.hook.spec
        self._version = next(each for each in spec["admissionReviewVersions"] if each in REVIEW_VERSIONS)
        self._envelope = {"kind": "AdmissionReview", "apiVersion": f"admission.k8s.io/{self._version}"}
        self._uid = str(uuid.uuid4())
        request = request | {"uid": self._uid, "object": shown.object or None, "oldObject": shown.old_object or None}
        timeout = spec["timeoutSeconds"]
        if (deadline := self._context.deadline) is not None:
            timeout = min(timeout, max(deadline - time.monotonic(), 0))
        self._reply = webhooks.start(
            self._context.plane.webhook_services, spec["clientConfig"], self._envelope | {"request": request}, timeout
        )

    def finish(self, *, mutating: bool) -> list[Any]:
        """The operations of the webhook's patch. Raises Denied, or WebhookError for the failure policy to judge."""
        response = self._response(mutating)
        try:
            patch = base64.b64decode(response.get("patch", "").replace("\n", "").replace("\r", ""), validate=True)
        except ValueError:
            raise WebhookError("response.patch is not base64") from None
        for key, value in response.get("auditAnnotations", {}).items():
            if not syntax.qualified_name(key := f"{self.hook.name}/{key}"):
                self._context.annotations.setdefault(key, value)
        self._context.warnings += filter(None, response.get("warnings", ()))
        if not response.get("allowed"):
            raise Denied(self.hook.name, response.get("status", {}))
        if not (mutating and patch):
            return []
        operations = _operations(patch)
        if operations and self._version == "v1" and response["patchType"] != "JSONPatch":
            raise WebhookError('response.patchType must be "JSONPatch"')
        return operations

    def fail(self, error: WebhookError, annotation: str) -> None:
        """Follow the failure policy. A failure that is ignored leaves this annotation for the audit record."""
        self._context.check_deadline()
        if not self.hook.fails_open:
            raise InternalError.of(f"failed calling webhook {show(self.hook.name)}: {error}") from None
        self._context.annotations[annotation] = self.hook.name

    def _response(self, mutating: bool) -> Object:
        """No message quotes the reply, which may repeat a Secret."""
        reply = wait(self._reply)
        response: Object = _typed(reply.get("response"), _RESPONSE, "response")
        if self._version != "v1":  # v1beta1 asks for none of the rest
            return response
        if response.get("uid") != self._uid:
            raise WebhookError("response.uid is not the uid of the request")
        for name, wanted in self._envelope.items():
            if reply.get(name) != wanted:
                raise WebhookError(f"the {name} of its reply must be {show(wanted)}")
        if not mutating and (response.get("patch") or "patchType" in response):
            raise WebhookError("a validating webhook may return neither response.patch nor response.patchType")
        if bool(response.get("patch")) != ("patchType" in response) or response.get("patchType") == "":
            raise WebhookError("response.patch and response.patchType must be given together")
        return response


def _typed(value: Any, shape: Any, path: str) -> Any:
    """The value without its unknown and null fields."""
    if isinstance(shape, Mapping) and isinstance(value, dict):
        known = ((key, member, shape.get(key) or shape.get(str)) for key, member in value.items())
        return {
            key: _typed(member, inner, f"{path}.{key}" if key in shape else path)
            for key, member, inner in known
            if inner and member is not None
        }
    if isinstance(shape, list) and isinstance(value, list):
        return [_typed(item, shape[0], path) for item in value if item is not None]
    if type(value) is not shape:
        raise WebhookError(f"in its reply, {path} is missing or of the wrong type")
    return value


def _operations(patch: bytes) -> list[Any]:
    try:
        operations = documents.read_json(patch).value
    except StatusError:
        raise WebhookError("response.patch is not JSON") from None
    if operations is None:
        return []
    if not isinstance(operations, list) or not all(isinstance(each, dict | None) for each in operations):
        raise WebhookError("response.patch is not a list of operations")
    return operations
