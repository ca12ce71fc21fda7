"""The routes, which a project includes at any prefix. Those of resources come early: they take nearly all requests.

None matches every path, which would hide the project's own. `controlplane.asgi.mount` answers for unknown ones.
"""

from django.urls import URLResolver, re_path
from django.urls.resolvers import RegexPattern

from controlplane.api import discovery, health, lifecycle, metrics, openapi, openid, settling, viewsets
from controlplane.api.middleware import in_context
from controlplane.docs import views

urlpatterns = [
    *lifecycle.urlpatterns,
    *viewsets.urlpatterns,
    *discovery.urlpatterns,
    *health.urlpatterns,
    *metrics.urlpatterns,
    *openapi.urlpatterns,
    *openid.urlpatterns,
    *settling.urlpatterns,
    *views.urlpatterns,
    re_path(r"^ui\Z", in_context(discovery.to_web_admin)),
    # Unlike `include`, this imports the pages on first use. Any of them may follow a chosen namespace.
    URLResolver(RegexPattern("^ui/(?:namespaces/[a-z0-9-]+/)?"), "controlplane.ui.urls"),
]
