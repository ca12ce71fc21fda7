"""OpenID discovery of the service accounts' issuer, with which another service checks their tokens by itself."""

from urllib.parse import quote

import orjson
from django.core.exceptions import DisallowedHost
from django.http import HttpResponse
from django.urls import re_path
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from controlplane.api.base import KubernetesView
from resources.machinery.errors import BadRequest, NotFound
from resources.machinery.meta import Object

CONFIGURATION, KEY_SET = PATHS = ("/.well-known/openid-configuration", "/openid/v1/jwks")


class _DocumentView(KubernetesView):
    media_type = "application/json"

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        is_named = self.media_type in request.META.get("HTTP_ACCEPT", "")
        return super().perform_content_negotiation(request, force or is_named)

    def get(self, request: Request) -> HttpResponse:
        if not self.plane.account_issuer.name.startswith("https://"):
            raise NotFound("OpenID discovery needs a service account issuer that is an https URL")
        headers = {"Cache-Control": "public, max-age=3600"}
        return HttpResponse(orjson.dumps(self.document()), self.media_type, headers=headers)

    def document(self) -> Object:
        raise NotImplementedError


class ConfigurationView(_DocumentView):
    def document(self) -> Object:
        issuer = self.plane.account_issuer
        return {
            "issuer": issuer.name,
            "jwks_uri": (self.plane.config.external_url or self._requested_url()) + KEY_SET,
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": issuer.keys.algorithms,
        }

    def _requested_url(self) -> str:
        try:
            return f"https://{self.request.get_host()}{quote(self.prefix)}"
        except DisallowedHost:
            raise BadRequest("the Host header does not name this server") from None


class KeySetView(_DocumentView):
    media_type = "application/jwk-set+json"

    def document(self) -> Object:
        return self.plane.account_issuer.keys.key_set


urlpatterns = [
    re_path(r"^\.well-known/openid-configuration/?\Z", ConfigurationView.as_view()),
    re_path(r"^openid/v1/jwks/?\Z", KeySetView.as_view()),
]
