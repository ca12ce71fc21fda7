"""Serves the OpenAPI documents, and the index through which clients find those in v3."""

import time
from functools import cached_property
from urllib.parse import quote

from django.http import HttpResponse, HttpResponsePermanentRedirect
from django.urls import re_path
from django.utils.cache import get_conditional_response
from django.utils.http import http_date
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api import renderers
from controlplane.api.base import KubernetesView
from controlplane.openapi.documents import V2_JSON, V2_PROTOBUF, Document, documents, v2_document
from resources.machinery.errors import NotFound

_YEAR_SECONDS = 365 * 24 * 60 * 60
_PROTOBUF = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"
# kubectl asks for it with an `@`, but cannot parse a Content-Type that has one.
_PROTOBUF_SPELLINGS = (_PROTOBUF, "application/com.github.proto-openapi.spec.v2@v1.0+protobuf")


def _url(path: str, document: Document) -> str:
    return f"/openapi/v3/{path}?hash={document.hash}"


class IndexView(KubernetesView):
    def get(self, request: Request) -> Response:
        served = documents(self.plane.gates, self.context.catalog)
        return Response({"paths": {path: {"serverRelativeURL": _url(path, served[path])} for path in served}})


class _DocumentView(KubernetesView):
    @property
    def pretty(self) -> bool:
        return False  # Indenting would parse megabytes, and give other bytes under the same ETag.

    def answer(self, document: Document) -> HttpResponse:
        etag = f'"{document.hash}"'
        response = get_conditional_response(self.request, etag)
        if response is None:
            is_protobuf = document.form.name == V2_PROTOBUF.name
            response = HttpResponse(document.encoded, _PROTOBUF) if is_protobuf else Response(document.encoded)
        response["ETag"], response["Vary"] = etag, "Accept"
        return response


class V2View(_DocumentView):
    @cached_property
    def wants_protobuf(self) -> bool:
        return self.request.get_preferred_type([renderers.JSON.media_type, *_PROTOBUF_SPELLINGS]) in _PROTOBUF_SPELLINGS

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        """Whoever wants protobuf gets errors in JSON."""
        return super().perform_content_negotiation(request, force or self.wants_protobuf)

    def get(self, request: Request) -> HttpResponse:
        return self.answer(
            v2_document(self.plane.gates, self.context.catalog, V2_PROTOBUF if self.wants_protobuf else V2_JSON)
        )


class V3View(_DocumentView):
    def get(self, request: Request, path: str) -> HttpResponse:
        document = documents(self.plane.gates, self.context.catalog).get(path)
        if document is None:
            raise NotFound.route()
        asked = self.parameters.text("hash")
        if asked and asked != document.hash:
            return HttpResponsePermanentRedirect(quote(self.prefix) + _url(path, document))
        response = self.answer(document)
        if asked:
            response["Cache-Control"] = "public, immutable"
            # client-go's cache does not know `immutable`, and goes by the date.
            response["Expires"] = http_date(time.time() + _YEAR_SECONDS)
        return response


urlpatterns = [
    re_path(r"^openapi/v2\Z", V2View.as_view()),
    re_path(r"^openapi/v3/?\Z", IndexView.as_view()),
    re_path(r"^openapi/v3/(?P<path>.+)\Z", V3View.as_view()),
]
