"""The routes. Those of resources come early, as they take nearly all requests."""

from django.urls import URLResolver, re_path
from django.urls.resolvers import RoutePattern

from controlplane.api import base, discovery, health, lifecycle, openapi, settling, viewsets
from controlplane.docs import views
from controlplane.metrics.views import urlpatterns as metrics_urlpatterns

urlpatterns = [
    *lifecycle.urlpatterns,
    *viewsets.urlpatterns,
    *discovery.urlpatterns,
    *health.urlpatterns,
    *metrics_urlpatterns,
    *openapi.urlpatterns,
    *settling.urlpatterns,
    *views.urlpatterns,
    re_path(r"^ui\Z", discovery.to_web_admin),
    URLResolver(RoutePattern("ui/"), "controlplane.ui.urls"),  # unlike `include`, this imports it on first use
    re_path("", base.UnknownPathView.as_view()),
]
