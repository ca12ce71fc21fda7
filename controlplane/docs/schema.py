"""drf-spectacular describes the views with fixed routes, for the `spectacular` command.

Only our own settings name this module, so that no view has to import drf-spectacular to be described.
"""

from typing import Any, NamedTuple

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import EndpointEnumerator, SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter

from controlplane.api.base import KubernetesView
from controlplane.api.lifecycle.base import LifecycleView
from controlplane.api.viewsets import ResourceViewSet
from controlplane.auth.authentication import BearerTokenAuthentication
from controlplane.docs.document import SCHEME
from controlplane.lifecycle.targets import GROUP
from resources.machinery.meta import Object

TAG = "server"


class Route(NamedTuple):
    operation_id: str
    summary: str


ROUTES = {
    "": Route("getPaths", "List the paths that the server has"),
    "/.well-known/openid-configuration": Route("getOpenIDConfiguration", "Read who issues service accounts' tokens"),
    "/api": Route("getCoreAPIVersions", "List the versions of the core group"),
    "/api/{version}": Route("getCoreAPIResources", "List the resources of a core version"),
    "/apis": Route("getAPIVersions", "List the groups"),
    "/apis/{group}": Route("getAPIGroup", "List the versions of a group"),
    "/apis/{group}/{version}": Route("getGroupVersionResources", "List the resources of a group version"),
    "/docs/schemas/{path}": Route("getDocsSchema", "Read the document that this page shows"),
    "/metrics": Route("getMetrics", "Read the server's metrics, for Prometheus"),
    "/openapi/v2": Route("getOpenAPIV2", "Read the OpenAPI v2 document of every kind"),
    "/openapi/v3": Route("getOpenAPIV3Index", "List the OpenAPI v3 documents"),
    "/openapi/v3/{path}": Route("getOpenAPIV3", "Read the OpenAPI v3 document of a group version"),
    "/openid/v1/jwks": Route("getOpenIDKeyset", "Read the keys that verify service accounts' tokens"),
    "/settle": Route("settleControllers", "Wait until the controllers have nothing left to do"),
    "/version": Route("getCodeVersion", "Read the server's version"),
    "/{probe}": Route("getHealth", "Run the checks of a health probe"),
}
_PARAMETERS = {
    "group": OpenApiParameter("group", str, "path", description="Such as `apps`."),
    "version": OpenApiParameter("version", str, "path", description="Such as `v1`."),
    "path": OpenApiParameter("path", str, "path", description="Such as `apis/apps/v1`."),
    "probe": OpenApiParameter("probe", str, "path", enum=["healthz", "livez", "readyz"]),
}


class BearerToken(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerTokenAuthentication
    name = SCHEME

    def get_security_definition(self, auto_schema: AutoSchema) -> Object:
        return {"type": "http", "scheme": "bearer"}


class ViewSchema(AutoSchema):
    """Most views have no serializers to inspect. A route that the table lacks is named by drf-spectacular."""

    @property
    def typed(self) -> LifecycleView | None:
        return self.view if isinstance(self.view, LifecycleView) else None

    @property
    def route(self) -> Route | None:
        if view := self.typed:
            return Route(f"create{view.plural.capitalize()}", view.summary)
        return ROUTES.get(self.path.removesuffix("/"))

    def get_operation_id(self) -> str:
        return self.route.operation_id if self.route else super().get_operation_id()

    def get_summary(self) -> str | None:
        return self.route.summary if self.route else None

    def get_description(self) -> str:  # type: ignore[override]
        return ""  # a view's docstring is for those who read its code

    def get_tags(self) -> list[str]:
        return [GROUP if self.typed else TAG]

    def get_auth(self) -> list[Object]:
        return [{}] if getattr(self.view, "public", False) else super().get_auth()

    def get_override_parameters(self) -> list[Any]:
        return [parameter for name, parameter in _PARAMETERS.items() if f"{{{name}}}" in self.path]

    def get_request_serializer(self) -> Any:
        return self.typed and self.typed.request_serializer

    def get_response_serializers(self) -> Any:
        if self.typed:
            return self.typed.response_serializer
        if self.path == "/{probe}":
            return {(code, "text/plain"): {"type": "string"} for code in (200, 500)}
        if self.path == "/metrics":
            return {(200, "text/plain"): {"type": "string"}}
        return {(200, getattr(self.view, "media_type", "application/json")): {"type": "object"}}


class _Endpoints(EndpointEnumerator):
    def should_include_endpoint(self, path: str, callback: Any) -> bool:
        """One viewset serves every kind, and only the builder knows their routes and schemas."""
        view = getattr(callback, "cls", object)
        return issubclass(view, KubernetesView) and not issubclass(view, ResourceViewSet)


class Generator(SchemaGenerator):
    """Our views have no schema of their own, which keeps them out of the documents of a project's API."""

    endpoint_inspector_cls = _Endpoints

    def create_view(self, callback: Any, method: str, request: Any = None) -> Any:
        view = super().create_view(callback, method, request)  # type: ignore[no-untyped-call]
        view.schema = ViewSchema()
        view.schema.view = view
        return view
