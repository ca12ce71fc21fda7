"""Serves the OpenAPI v3 documents, and the index through which clients find them."""

import time

from django.http import HttpResponse, HttpResponsePermanentRedirect
from django.urls import re_path
from django.utils.cache import get_conditional_response
from django.utils.http import http_date
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api.base import KubernetesView
from controlplane.openapi.documents import Document, documents
from resources.machinery.errors import NotFound

_YEAR_SECONDS = 365 * 24 * 60 * 60


def _url(path: str, document: Document) -> str:
    return f"/openapi/v3/{path}?hash={document.hash}"


class IndexView(KubernetesView):
    def get(self, request: Request) -> Response:
        served = documents(self.context.catalog)
        return Response({"paths": {path: {"serverRelativeURL": _url(path, served[path])} for path in served}})


class DocumentView(KubernetesView):
    def get(self, request: Request, path: str) -> HttpResponse:
        document = documents(self.context.catalog).get(path)
        if document is None:
            raise NotFound.route()
        asked = self.parameters.text("hash")
        if asked and asked != document.hash:
            return HttpResponsePermanentRedirect(_url(path, document))
        etag = f'"{document.hash}"'
        response = get_conditional_response(request, etag) or Response(document.encoded)
        response["ETag"], response["Vary"] = etag, "Accept"
        if asked:
            response["Cache-Control"] = "public, immutable"
            # client-go's cache does not know `immutable`, and goes by the date.
            response["Expires"] = http_date(time.time() + _YEAR_SECONDS)
        return response


urlpatterns = [
    re_path(r"^openapi/v3/?\Z", IndexView.as_view()),
    re_path(r"^openapi/v3/(?P<path>.+)\Z", DocumentView.as_view()),
]
