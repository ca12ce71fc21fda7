"""Django's way from a request to its response. Its stock steps cost several times as much as an indexed read."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import Resolver404, get_resolver
from django.utils.log import log_response

from controlplane.api import viewsets
from controlplane.api.base import UnknownPathView
from controlplane.api.middleware import is_routine, refuse, with_middleware
from controlplane.api.scopes import URLCONF
from controlplane.audit.events import Scope
from controlplane.lifecycle.targets import GROUP, VERSION
from resources.concurrency.event_loop import off_loop
from resources.machinery.errors import BadRequest

View = Callable[..., HttpResponseBase]

_FORM = re.compile(r"multipart/form-data; boundary=([-\w]+)", re.ASCII)
_LIFECYCLE = f"/apis/{GROUP}/{VERSION}/"


@lru_cache(512)
def _meta_key(header: bytes) -> str:
    """Empty for a name with an underscore, which could pass for the same name with a hyphen."""
    key = "" if b"_" in header else "HTTP_" + header.decode("latin-1").upper().replace("-", "_")
    return "CONTENT_TYPE" if key == "HTTP_CONTENT_TYPE" else key


class Request(ASGIRequest):
    def __init__(self, scope: Scope, body: bytes) -> None:
        self.scope, self.method, self.script_name, self.resolver_match = scope, scope["method"].upper(), "", None
        self.path = self.path_info = scope["path"]
        self._stream, self._read_started = io.BytesIO(body), False
        meta = self.META = {
            "REQUEST_METHOD": self.method,
            "PATH_INFO": self.path,
            "QUERY_STRING": scope["query_string"].decode(),
            "CONTENT_LENGTH": str(len(body)),  # a chunked body comes without one
            "REMOTE_ADDR": scope["client"][0],
            "SERVER_NAME": scope["server"][0],
            "SERVER_PORT": str(scope["server"][1]),
        }
        for header, value in scope["headers"]:
            if key := _meta_key(header):
                text = value.decode("latin-1")
                # HTTP/2 sends each cookie in a header of its own.
                meta[key] = f"{meta[key]}{'; ' if key == 'HTTP_COOKIE' else ','}{text}" if key in meta else text
        # Only a form's boundary means anything in a body's type, and Django raises on what it cannot decode there.
        media_type = meta.get("CONTENT_TYPE", "")
        form = _FORM.fullmatch(media_type)
        self.content_params = {"boundary": form[1]} if form else {}
        self.content_type = media_type.partition(";")[0].strip().lower()
        if not form:
            meta["CONTENT_TYPE"] = self.content_type


class DjangoHandler(BaseHandler):
    def __init__(self, *, standalone: bool) -> None:
        super().__init__()
        if standalone:
            self.load_middleware()
        else:  # A project's middleware is for its own pages. The API takes no cookies, and has its own headers.
            self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore[var-annotated]
            self._middleware_chain = with_middleware(convert_exception_to_response(self._get_response))  # type: ignore[arg-type]
        self._routes, self._unknown_path = get_resolver(URLCONF), UnknownPathView.as_view()
        self._resource_routes = [(each.pattern.regex.match, each.callback) for each in viewsets.urlpatterns]

    def respond(self, scope: Scope, body: bytes) -> HttpResponseBase:
        try:
            request = Request(scope, body)
        except UnicodeDecodeError:
            return refuse(scope, BadRequest("the query string is not valid UTF-8"))
        response: HttpResponse = self._middleware_chain(request)  # type: ignore[assignment]
        if not is_routine(request.path, response.status_code):
            log_response("%s: %s", response.reason_phrase, request.path, response=response, request=request)
        return response

    def _get_response(self, request: HttpRequest) -> HttpResponseBase:
        """Only the liveness probe and the viewset of resources, which knows what is cheap, begin on the event loop."""
        respond: View = super()._get_response  # type: ignore[misc]
        route = request.resource_route = self._resource_route(request)  # type: ignore[attr-defined]
        return respond(request) if route or request.path == "/livez" else off_loop(respond, request)

    def resolve_request(self, request: HttpRequest) -> Any:
        try:
            return request.resource_route or self._routes.resolve(request.path)  # type: ignore[attr-defined]
        except Resolver404:
            return self._unknown_path, (), {}

    def _resource_route(self, request: HttpRequest) -> tuple[View, tuple[()], dict[str, str]] | None:
        """The routes of resources take nearly all requests, and need no `ResolverMatch`."""
        if not request.path.startswith(_LIFECYCLE):
            for match, view in self._resource_routes:
                if found := match(request.path[1:]):
                    return view, (), {name: text for name, text in found.groupdict().items() if text is not None}
        return None

    def make_view_atomic(self, view: View) -> View:  # type: ignore[override]
        """A verb has a transaction of its own."""
        return view
