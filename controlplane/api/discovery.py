"""The discovery routes: which groups, versions and resources are served."""

from typing import Any
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import re_path
from django.utils.cache import get_conditional_response
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api import openid, scopes
from controlplane.api.base import KubernetesView
from controlplane.api.directory import Directory, directory_of
from resources.machinery.names import GroupVersionKind

AGGREGATED = GroupVersionKind("apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList")
OTHER_PATHS = ("/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version", *openid.PATHS)


def to_web_admin(request: HttpRequest) -> HttpResponse:
    return HttpResponseRedirect(f"{quote(request.scope['prefix'])}/ui/")  # type: ignore[attr-defined]


class DiscoveryView(KubernetesView):
    @property
    def directory(self) -> Directory:
        return directory_of(self.context.catalog)


class IndexView(DiscoveryView):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        """A browser belongs in the web admin."""
        wants_page = request.method == "GET" and request.headers.get("Accept", "").startswith("text/html")
        if wants_page and "Authorization" not in request.headers:
            return to_web_admin(request)
        return super().dispatch(request, *args, **kwargs)

    def get(self, request: Request) -> Response:
        return Response({"paths": sorted([*self.directory.paths(), *OTHER_PATHS])})


class RootView(DiscoveryView):
    """`/api` and `/apis`, which can also answer with every resource beneath them."""

    forms = frozenset({AGGREGATED})

    def aggregated(self, request: Request, body: bytes, digest: str) -> HttpResponse:
        media_type = f"{request.accepted_media_type};g={AGGREGATED.group};v={AGGREGATED.version};as={AGGREGATED.kind}"
        headers = {"ETag": f'"{digest}"', "Cache-Control": "public", "Vary": "Accept"}
        response = Response(body, headers=headers, content_type=media_type)
        return get_conditional_response(request, headers["ETag"], response=response) or response


class CoreVersionsView(RootView):
    def get(self, request: Request) -> HttpResponse:
        if self.form:
            return self.aggregated(request, *self.directory.aggregated_core)
        return Response(self.directory.core_versions(f"{request.META['SERVER_NAME']}:{request.META['SERVER_PORT']}"))


class GroupsView(RootView):
    def get(self, request: Request) -> HttpResponse:
        if self.form:
            return self.aggregated(request, *self.directory.aggregated_groups)
        return Response(self.directory.groups())


class GroupView(DiscoveryView):
    def get(self, request: Request, group: str) -> Response:
        return Response(self.directory.group(group))


class ResourcesView(DiscoveryView):
    def get(self, request: Request, version: str, group: str = "") -> Response:
        return Response(self.directory.resources(group, version))


urlpatterns = [
    re_path(r"^\Z", IndexView.as_view(), name=scopes.INDEX),
    re_path(r"^api/?\Z", CoreVersionsView.as_view()),
    re_path(r"^api/(?P<version>v1)/?\Z", ResourcesView.as_view()),
    re_path(r"^apis/?\Z", GroupsView.as_view()),
    re_path(r"^apis/(?P<group>[^/]+)/?\Z", GroupView.as_view()),
    re_path(r"^apis/(?P<group>[^/]+)/(?P<version>[^/]+)/?\Z", ResourcesView.as_view()),
]
