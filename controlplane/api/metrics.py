"""`GET /metrics`, for a caller who is granted that path."""

from django.http import HttpResponse
from django.urls import re_path
from rest_framework.request import Request

from controlplane.api.base import PlainTextView
from controlplane.context import plane_of


class MetricsView(PlainTextView):
    def get(self, request: Request) -> HttpResponse:
        from controlplane.metrics import exposition

        return HttpResponse(
            exposition.render(plane_of(request)), content_type="text/plain; version=0.0.4; charset=utf-8"
        )


urlpatterns = [re_path(r"^metrics\Z", MetricsView.as_view())]
