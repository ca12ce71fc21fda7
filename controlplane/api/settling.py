"""`POST /settle?wait=30s` answers once the controllers have nothing left to do, or the wait is over."""

from django.urls import re_path
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api.base import KubernetesView
from controlplane.workqueue import settling
from resources.machinery.duration import parse_duration
from resources.machinery.errors import BadRequest
from resources.machinery.field import show

LONGEST_WAIT_SECONDS = 50


class SettleView(KubernetesView):
    def post(self, request: Request) -> Response:
        text = self.parameters.text("wait") or "30s"
        try:
            seconds = parse_duration(text)
        except ValueError as error:
            raise BadRequest(f"the parameter wait {error}, not {show(text)}") from None
        if not 0 <= seconds <= LONGEST_WAIT_SECONDS:
            raise BadRequest(f"the parameter wait must be from 0s to {LONGEST_WAIT_SECONDS}s, not {show(text)}")
        return Response(settling.ask(self.context.store, seconds))


urlpatterns = [re_path(r"^settle\Z", SettleView.as_view())]
