"""Gives each request the context in which its verbs run, and then reports it: warnings, audit event and slowness."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any

import orjson
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from admission.middleware import AdmissionMiddleware
from controlplane import project
from controlplane.api import scopes
from controlplane.api.probes import PROBE_PATH
from controlplane.app import ControlPlane
from controlplane.audit.events import COMPLETE, STARTED, Scope, record_request
from controlplane.auth.authentication import ANONYMOUS
from resources.machinery.errors import ServiceUnavailable, StatusError
from resources.machinery.field import show
from resources.registry.catalog import Catalog
from resources.registry.context import Attributes, Context

View = Callable[..., HttpResponseBase]

SLOW_SECONDS = 0.5
_NOT_READY_OR_TIMED_OUT = (503, 504)

logger = logging.getLogger("controlplane.trace")


class _NoAdmission:
    """Stands in until AdmissionMiddleware has run, so that a route without it cannot write."""

    def admit(self, attributes: Attributes) -> bool:
        raise ImproperlyConfigured("AdmissionMiddleware is missing from the MIDDLEWARE setting")

    def validate(self, attributes: Attributes) -> None:
        self.admit(attributes)


def in_context(view: View) -> View:
    """Lets any of Django's handlers serve a view of ours, by running the two middleware classes if it has not."""

    @wraps(view)
    def serve(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if hasattr(request, "plane"):
            return view(request, *args, **kwargs)
        return with_middleware(lambda request: view(request, *args, **kwargs))(request)

    serve._non_atomic_requests = set(settings.DATABASES)  # type: ignore[attr-defined]  # A verb commits by itself.
    return serve


def with_middleware(view: View) -> View:
    return RequestContextMiddleware(AdmissionMiddleware(view))


class RequestContextMiddleware:
    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        began, is_foreign = time.monotonic(), "plane" not in getattr(request, "scope", ())
        if is_foreign:
            scopes.attach(request, project.started())
        scope = request.scope
        try:
            context = _new_context(scope)
        except ServiceUnavailable as error:
            return refuse(scope, error)
        request.plane, request.context = context.plane, context
        response = self.get_response(request)
        response.context = context  # type: ignore[attr-defined]  # for the handler, which reports on it too
        # Django holds one value for each header, and clients expect one line for each warning.
        warnings = _warning_headers(context.warnings) if context.warnings else []
        response.repeated_headers = warnings  # type: ignore[attr-defined]
        if is_foreign:
            response["Audit-Id"] = context.request_id
            if is_routine(scope["path"], response.status_code):  # Django would log it, and mail ADMINS about a 503.
                response._has_been_logged = True  # type: ignore[attr-defined]
            if warnings:
                response["Warning"] = b", ".join(value for _, value in warnings).decode("latin-1")
        if request.plane.audit_log.path:
            _audit(scope, context, response)
        if time.monotonic() - began > SLOW_SECONDS:
            _trace(request, context, response, began)
        return response


def note_caller(scope: Scope, context: Context) -> None:
    """Call it straight after authentication. Our handler may start the request again, in its caller's queue."""
    if on_identified := scope.get("on_identified"):
        on_identified(context)


def is_routine(path: str, code: int) -> bool:
    """Whether a reply needs no line in the log. A probe that fails has logged its cause already."""
    return code < 500 or code in _NOT_READY_OR_TIMED_OUT or PROBE_PATH.match(path) is not None


def _new_context(scope: Scope) -> Context:
    plane: ControlPlane = scope["plane"]
    if PROBE_PATH.match(scope["path"]):  # It must answer without the database, from which the catalog comes.
        return Context(
            plane=plane,
            user=ANONYMOUS,
            catalog=Catalog(()),
            admission=_NoAdmission(),
            authorizer=plane.authorizer,
            request_id=scope["request_id"],
        )
    return plane.new_context(ANONYMOUS, _NoAdmission(), scope["request_id"])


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
    if getattr(response, "is_watch", False):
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
