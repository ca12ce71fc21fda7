"""The page and its assets hold no data and are public. The schemas that the page fetches need a token."""

import re
from importlib.resources import files

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.utils.cache import get_conditional_response, set_response_etag
from django.views.decorators.http import require_safe
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api.base import KubernetesView
from controlplane.api.middleware import in_context
from controlplane.api.templates import Templates, prefix_of
from controlplane.docs.document import joined_with_routes
from controlplane.openapi.documents import documents
from resources.concurrency.event_loop import off_loop
from resources.machinery.errors import NotFound

_SWAGGER_UI = ("drf_spectacular_sidecar", "static/drf_spectacular_sidecar/swagger-ui-dist")
_OWN = ("controlplane.docs", "assets")
_ASSETS = {
    "swagger-ui-bundle.js": (*_SWAGGER_UI, "text/javascript; charset=utf-8"),
    "swagger-ui.css": (*_SWAGGER_UI, "text/css; charset=utf-8"),
    "docs.js": (*_OWN, "text/javascript; charset=utf-8"),
    "docs.css": (*_OWN, "text/css; charset=utf-8"),
}
# The page holds a token and shows descriptions that the authors of definitions wrote.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@login_not_required
@in_context
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    response = Templates().render(request, "docs/index.html", {})
    for name, value in _HEADERS.items():
        response[name] = value
    return response


@login_not_required
@in_context
@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    package, folder, media_type = _ASSETS[name]
    response = HttpResponse(files(package).joinpath(f"{folder}/{name}").read_bytes(), media_type, headers=_HEADERS)
    set_response_etag(response)
    return get_conditional_response(request, response["ETag"], response=response) or response


class SchemaView(KubernetesView):
    """One group version, with the routes that belong to no group."""

    def get(self, request: Request, path: str) -> Response:
        if (document := documents(self.plane.gates, self.context.catalog).get(path)) is None:
            raise NotFound.route()
        title, prefix = self.plane.config.title, prefix_of(request._request)
        return Response(off_loop(joined_with_routes, document.encoded, title, prefix))


urlpatterns = [
    re_path(r"^docs/?\Z", page),
    re_path(rf"^docs/assets/(?P<name>{'|'.join(map(re.escape, _ASSETS))})\Z", asset),
    re_path(r"^docs/schemas/(?P<path>.+)\Z", SchemaView.as_view()),
]
