"""The routes. Those of resources come early, as they take nearly all requests."""

from django.urls import re_path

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
    re_path("", base.UnknownPathView.as_view()),
]
