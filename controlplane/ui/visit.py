"""What every page shares: signing in, CSRF protection, the security policy, the layout, and errors as pages."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, Concatenate
from urllib.parse import quote, unquote, urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from controlplane import audit
from controlplane.api.middleware import in_context
from controlplane.context import plane_of
from controlplane.lifecycle.targets import Target
from controlplane.ui import links, navigation, session
from resources.client import Client
from resources.machinery import limits, syntax
from resources.machinery.errors import RequestEntityTooLarge, StatusError
from resources.machinery.names import NAMESPACES, ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.resource import Resource
from resources.storage.query import Query

MANAGER = "controlplane-ui"
_NOTICE, _NAMESPACE = "__Host-notice", "__Host-namespace"
_NAMESPACES_OFFERED = 500
_NOTICE_BYTES = 1000  # quoted, it still fits in a cookie
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Visit:
    """One request for a page. Its client reads and writes as the person, under RBAC and admission."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.context: Context = request.context  # type: ignore[attr-defined]
        self.plane = plane_of(request)
        self.context.default_manager = MANAGER
        self.signed_in = session.identify(request, self.context)
        self.client = Client.of(self.context)
        self.is_partial = "HX-Request" in request.headers

    @cached_property
    def namespace(self) -> str:
        """The one chosen in the switcher, or "" for all. `?namespace=` chooses, and a cookie remembers."""
        chosen: str | None = self.request.GET.get("namespace", self.request.COOKIES.get(_NAMESPACE))
        if chosen is None and not self.context.allows(Access.to("list", NAMESPACES, ObjectKey("", ""))):
            return next(iter(self.namespaces), "")
        return "" if not chosen or syntax.dns_label(chosen) else chosen

    @cached_property
    def namespaces(self) -> list[str]:
        """Those that the person may see, or holds a role in."""
        context, names = self.context, sorted(key.name for _, key in self.client.keys(Query("namespaces", "")))
        if not context.allows(Access.to("list", NAMESPACES, ObjectKey("", ""))):
            everywhere = len(context.authorizer.rules_for(context.user, ""))
            names = [name for name in names if len(context.authorizer.rules_for(context.user, name)) > everywhere]
        return names[:_NAMESPACES_OFFERED]

    def resource(self, resource: str) -> Resource:
        return links.resource_at(self.context.catalog, resource)

    def target(self, resource: str, namespace: str, name: str) -> Target:
        return links.target_at(self.context.catalog, resource, namespace, name)

    def may(self, verb: str, resource: Resource, key: ObjectKey, subresource: str = "") -> bool:
        return self.context.allows(Access.to(verb, resource.name, key, subresource))

    def audited(self, access: Access) -> AbstractContextManager[None]:
        """Put every write in one, and every read of a Secret's values."""
        return audit.recorded(self.context, access, self.request.scope)  # type: ignore[attr-defined]

    def render(self, template: str, status: int = 200, *, section: str = "", **values: Any) -> HttpResponse:
        """`section` is the address of the sidebar's link to mark, if not this page's own."""
        values |= {"visit": self, "csrf_token": get_token(self.request), "section": section or self.request.path}
        values["notice"] = "" if self.is_partial else unquote(self.request.get_signed_cookie(_NOTICE, "") or "")
        response = HttpResponse(
            render_to_string(f"ui/{template}", values | self._sidebar(values["section"])), status=status
        )
        if values["notice"]:
            response.delete_cookie(_NOTICE, samesite="Lax")
        if "namespace" in self.request.GET and not self.is_partial:
            response.set_cookie(_NAMESPACE, self.namespace, secure=True, httponly=True, samesite="Lax")
        return response

    def redirect(self, url: str, notice: str = "") -> HttpResponse:
        """The notice is shown once, on the page that follows."""
        response = (
            HttpResponse(headers={"HX-Redirect": url}) if self.is_partial else HttpResponseRedirect(url, status=303)
        )
        if notice:
            text = quote(notice.encode()[:_NOTICE_BYTES])
            response.set_signed_cookie(_NOTICE, text, secure=True, httponly=True, samesite="Lax")
        return response

    def _sidebar(self, section: str) -> dict[str, Callable[[], Any]]:
        """Callables, which a template runs only if it shows them."""
        return {
            "nav_pages": lambda: navigation.pages(self.context, self.namespace),
            "nav_sections": lambda: navigation.sections(self.context, self.namespace, section),
        }


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return Visit(request).render("csrf_failure.html", 403, section="/ui/")


View = Callable[Concatenate[Visit, ...], HttpResponse]


def page(*methods: str, public: bool = False) -> Callable[[View], Callable[..., HttpResponse]]:
    """Makes a Django view of a function of a Visit. A StatusError that it raises becomes an error page."""

    def decorate(view: View) -> Callable[..., HttpResponse]:
        @require_http_methods(list(methods))
        @csrf_protect
        def guarded(request: HttpRequest, visit: Visit, **path: str) -> HttpResponse:
            return view(visit, **path)

        @wraps(view)
        def serve(request: HttpRequest, **path: str) -> HttpResponse:
            visit = Visit(request)
            try:
                if not (visit.signed_in or public):
                    back = request.get_full_path() if request.method == "GET" and not visit.is_partial else "/ui/"
                    response = visit.redirect(f"/ui/sign-in?{urlencode({'next': back})}")
                elif int(request.META["CONTENT_LENGTH"]) > limits.BODY_BYTES:
                    raise RequestEntityTooLarge(f"That is more than the limit of {limits.BODY_BYTES} bytes.")
                else:
                    response = guarded(request, visit, **path)
            except StatusError as error:
                response = visit.render("error.html", error.code, error=error)
            for name, value in _HEADERS.items():
                response.setdefault(name, value)
            return response

        return in_context(serve)  # type: ignore[return-value]

    return decorate
