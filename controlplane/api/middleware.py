"""Gives each request the context in which its verbs run, and then reports it: warnings, audit event and slowness."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable

import orjson
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from controlplane import runtime
from controlplane.api.probes import PROBE_PATH
from controlplane.api.watch import WatchResponse
from controlplane.audit.events import COMPLETE, STARTED, Scope, record_request
from controlplane.auth.authentication import ANONYMOUS
from controlplane.auth.rbac import authorizer
from resources.machinery.errors import ServiceUnavailable, StatusError
from resources.machinery.field import show
from resources.registry.catalog import Catalog
from resources.registry.context import Attributes, Context

SLOW_SECONDS = 0.5

logger = logging.getLogger("controlplane.trace")


class _NoAdmission:
    """Stands in until AdmissionMiddleware has run, so that a route without it cannot write."""

    def admit(self, attributes: Attributes) -> bool:
        raise ImproperlyConfigured("AdmissionMiddleware is missing from the MIDDLEWARE setting")

    def validate(self, attributes: Attributes) -> None:
        self.admit(attributes)


class RequestContextMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self._audits = settings.AUDIT_LOG is not None

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        began, scope = time.monotonic(), request.scope  # type: ignore[attr-defined]
        try:
            context = _new_context(scope)
        except ServiceUnavailable as error:
            return refuse(scope, error)
        request.context = context  # type: ignore[attr-defined]
        response = self.get_response(request)
        response.context = context  # type: ignore[attr-defined]  # for the handler, which reports on it too
        # Django holds one value for each header, and clients expect one line for each warning.
        response.repeated_headers = context.warnings and _warning_headers(context.warnings)  # type: ignore[attr-defined]
        if self._audits:
            _audit(scope, context, response)
        if time.monotonic() - began > SLOW_SECONDS:
            _trace(request, context, response, began)
        return response


def _new_context(scope: Scope) -> Context:
    if PROBE_PATH.match(scope["path"]):  # It must answer without the database, from which the catalog comes.
        return Context(
            user=ANONYMOUS,
            catalog=Catalog(()),
            admission=_NoAdmission(),
            authorizer=authorizer,
            request_id=scope["request_id"],
        )
    return runtime.new_context(ANONYMOUS, _NoAdmission(), scope["request_id"])


def refuse(scope: Scope, error: StatusError) -> HttpResponse:
    """The answer to a request that reaches no view."""
    record_request(scope, None, COMPLETE, error.status)
    return status_response(error)


def status_response(error: StatusError) -> HttpResponse:
    response = HttpResponse(orjson.dumps(error.status), status=error.code, content_type="application/json")
    if seconds := (error.details or {}).get("retryAfterSeconds"):
        response["Retry-After"] = str(seconds)
    return response


def _audit(scope: Scope, context: Context, response: HttpResponseBase) -> None:
    """Before the reply leaves, so whoever has seen an outcome can find its record."""
    status, stage = {"code": response.status_code}, COMPLETE
    if isinstance(response, WatchResponse):
        stage = STARTED  # the handler records its end
    elif response.status_code >= 400 and isinstance(body := getattr(response, "data", None), dict):
        status = body | status
    record_request(scope, context, stage, status)


def _trace(request: HttpRequest, context: Context, response: HttpResponseBase, began: float) -> None:
    context.finished("reply")
    spent: defaultdict[str, float] = defaultdict(float)
    previous = began
    for step, ended in context.steps:
        spent[step] += ended - previous
        previous = ended
    logger.warning(
        "Slow request %s: %s %s by %s gave %d in %d ms: %s",
        *(context.request_id, request.method, show(request.path), show(context.user.name), response.status_code),
        (previous - began) * 1000,
        ", ".join(f"{step} {seconds * 1000:.0f} ms" for step, seconds in spent.items()),
    )


_LONGEST_WARNING = 1024
_MOST_WARNINGS = 50
_WARNING_BYTES = 8192


def _warning_headers(warnings: list[str]) -> list[tuple[bytes, bytes]]:
    headers, size = [], 0
    for text in list(dict.fromkeys(warnings))[:_MOST_WARNINGS]:
        printable = "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_WARNING])
        quoted = printable.replace("\\", "\\\\").replace('"', '\\"').encode()
        if (size := size + len(quoted)) > _WARNING_BYTES:
            break
        headers.append((b"warning", b'299 - "%b"' % quoted))
    return headers
