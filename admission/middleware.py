"""Gives each request its admission chain. The verbs call it, since only they hold the old object."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase


class AdmissionMiddleware:
    """Belongs after the middleware that sets `request.context`. Without it, that context refuses every write."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        request.context.admission = request.plane.admission  # type: ignore[attr-defined]
        return self.get_response(request)
