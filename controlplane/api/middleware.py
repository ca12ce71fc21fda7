"""Gives each request the context in which its verbs run, and sends its warnings back as headers."""

from collections.abc import Callable

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponseBase

from controlplane import runtime
from controlplane.auth.authentication import ANONYMOUS
from resources.registry.context import Attributes


class _NoAdmission:
    """Stands in until AdmissionMiddleware has run, so that a route without it cannot write."""

    def admit(self, attributes: Attributes) -> bool:
        raise ImproperlyConfigured("AdmissionMiddleware is missing from the MIDDLEWARE setting")

    def validate(self, attributes: Attributes) -> None:
        self.admit(attributes)


class RequestContextMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        context = runtime.new_context(ANONYMOUS, _NoAdmission())
        request.context = context  # type: ignore[attr-defined]
        response = self.get_response(request)
        # Django holds one value for each header, and clients expect one line for each warning.
        response.repeated_headers = _warning_headers(context.warnings)  # type: ignore[attr-defined]
        return response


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
