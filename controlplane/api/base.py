"""What every view of the API shares: who may call it, its media types, and a Status for every error."""

import logging
import re
import time
from typing import Any

from django.http import HttpRequest
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import APISettings
from rest_framework.views import APIView

from controlplane.api import renderers
from controlplane.api.middleware import in_context, note_caller
from controlplane.api.negotiation import Negotiation, negotiate
from controlplane.api.parameters import Parameters
from controlplane.app import ControlPlane
from controlplane.audit.events import DECISION, Scope
from controlplane.auth.authentication import BearerTokenAuthentication
from controlplane.auth.permissions import IsAuthorized
from controlplane.context import plane_of
from resources.machinery.errors import InternalError, MethodNotAllowed, NotFound, StatusError
from resources.machinery.names import SECRETS, GroupVersionKind
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.redaction import without_message

LONGEST_REQUEST_SECONDS = 60
_READS_BY_EYE = re.compile("curl|Wget|Mozilla")

logger = logging.getLogger(__name__)


class KubernetesView(APIView):
    authentication_classes = (BearerTokenAuthentication,)
    permission_classes = (IsAuthorized,)
    renderer_classes = (renderers.JSONRenderer, renderers.YAMLRenderer)
    parser_classes = ()
    content_negotiation_class = Negotiation
    # The project's own settings for DRF must not reach these views.
    settings = APISettings({"URL_FORMAT_OVERRIDE": None, "UNAUTHENTICATED_USER": None})  # type: ignore[arg-type]
    throttle_classes = ()
    versioning_class = None
    schema = None  # This keeps our routes out of the OpenAPI document that a project generates for its own API.

    public = False  # whether it answers a caller with no token
    forms: frozenset[GroupVersionKind] = frozenset()  # the other kinds in which it can answer
    form: GroupVersionKind | None = None  # the one that the caller chose
    context: Context
    parameters: Parameters

    @classmethod
    def as_view(cls, *args: Any, **options: Any) -> Any:
        return in_context(super().as_view(*args, **options))

    @property
    def plane(self) -> ControlPlane:
        return plane_of(self.context)

    @property
    def scope(self) -> Scope:
        scope: Scope = self.request._request.scope  # type: ignore[attr-defined]
        return scope

    @property
    def prefix(self) -> str:
        """Under which the project serves the API."""
        return str(self.scope["prefix"])

    @property
    def pretty(self) -> bool:
        if asked := self.parameters.text("pretty"):
            return asked.lower() in ("1", "t", "true")
        return bool(_READS_BY_EYE.match(self.request.META.get("HTTP_USER_AGENT", "")))

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {}

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        wrapped = super().initialize_request(request, *args, **kwargs)
        # DRF passes these on only after a failed look-up, which a dozen times over is a twentieth of a get.
        vars(wrapped).update(method=request.method, META=request.META)
        return wrapped

    def access(self) -> Access:
        """What the request asks to do."""
        return Access((self.request.method or "").lower(), path=self.scope["path"])

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Unlike DRF's own, this looks at the caller first, so a stranger learns nothing from the other errors."""
        self.format_kwarg = None
        context = self.context = request._request.context  # type: ignore[attr-defined]
        self.parameters = Parameters(request._request.META["QUERY_STRING"])
        context.access = self.access()
        self.perform_authentication(request)
        note_caller(self.scope, context)
        context.annotations[DECISION] = "forbid"
        self.check_permissions(request)
        context.annotations[DECISION] = "allow"
        context.finished("access")
        seconds = min(self.parameters.timeout() or LONGEST_REQUEST_SECONDS, LONGEST_REQUEST_SECONDS)
        context.deadline = time.monotonic() + seconds
        request.accepted_renderer, request.accepted_media_type = self.perform_content_negotiation(request)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        try:
            renderer, self.form = negotiate(request.META.get("HTTP_ACCEPT", ""), self.forms)
        except StatusError:
            if not force:
                raise
            renderer = renderers.JSON
        return renderer, renderer.media_type

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        response.headers.setdefault("Cache-Control", "no-cache, private")
        return super().finalize_response(request, response, *args, **kwargs)

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        raise MethodNotAllowed("the server does not allow this method on the requested resource", {})

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        return self.http_method_not_allowed(request)

    def handle_exception(self, exc: Exception) -> Response:
        about_secrets = self.kwargs.get("resource") == SECRETS.resource
        error = as_status_error(without_message(exc) if about_secrets else exc)
        response = Response(error.status, status=error.code)
        if seconds := (error.details or {}).get("retryAfterSeconds"):
            response["Retry-After"] = str(seconds)
        return response


def as_status_error(error: Exception) -> StatusError:
    if isinstance(error, StatusError):
        return error
    logger.error("A request failed", exc_info=error)
    return InternalError.of("the server's log has the cause")


class PlainTextView(KubernetesView):
    """For probes and scrapers, which get plain text whatever they accept."""

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        return super().perform_content_negotiation(request, force=True)


class UnknownPathView(KubernetesView):
    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        raise NotFound.route()

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        return super().perform_content_negotiation(request, force=True)
