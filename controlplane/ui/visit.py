"""What every page shares: signing in, CSRF protection, the security policy, the layout, and errors as pages."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, Concatenate
from urllib.parse import quote, unquote

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CsrfViewMiddleware, get_token
from django.utils.decorators import decorator_from_middleware
from django.utils.encoding import iri_to_uri
from django.utils.functional import cached_property
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from controlplane import audit
from controlplane.api.middleware import in_context, note_caller
from controlplane.api.templates import Templates, prefix_of
from controlplane.config import proxies
from controlplane.context import plane_of
from controlplane.lifecycle.targets import Target
from controlplane.ui import cookies, interruptions, links, navigation, session
from controlplane.ui.scope import Scope
from resources.client import Client
from resources.machinery import limits
from resources.machinery.errors import RequestEntityTooLarge, StatusError
from resources.machinery.names import ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.resource import Resource

SHARED_MANAGER = "controlplane-ui"  # of everyone in release 0.1.0
_MANAGER_BYTES = 128
_TEMPLATES = Templates("controlplane.ui.filters")
_NOTICE_BYTES = 1000  # quoted, it still fits in a cookie
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store"}
_UPLOAD_LIMITS = {
    RequestDataTooBig: "DATA_UPLOAD_MAX_MEMORY_SIZE",
    TooManyFieldsSent: "DATA_UPLOAD_MAX_NUMBER_FIELDS",
    TooManyFilesSent: "DATA_UPLOAD_MAX_NUMBER_FILES",
}


class Visit:
    """One request for a page. Its client reads and writes as the person, under RBAC and admission."""

    def __init__(self, request: HttpRequest, namespace: str) -> None:
        self.request = request
        self.namespace = namespace  # or "" for all
        self.context: Context = request.context  # type: ignore[attr-defined]
        self.plane = plane_of(request)
        self.signed_in: session.SignedIn | None = None
        self.client = Client.of(self.context)
        self.scope = Scope(self.context, namespace)
        self.keeps_drafts = False
        self.is_partial = "HX-Request" in request.headers
        asked = prefix_of(request) + quote(request.scope["path"])  # type: ignore[attr-defined]
        self.path = links.moved(asked, namespace)  # which keeps the namespace without the query
        query = iri_to_uri(request.META["QUERY_STRING"])
        self.address = f"{asked}?{query}" if query else asked

    @property
    def person(self) -> Any:
        """The user of the project that hosts us. It is None under our own settings."""
        return session.project_user(self.request)

    @property
    def draft_owner(self) -> str:
        return interruptions.owner(self)

    @property
    def way_back(self) -> str:
        """Where to go on after signing in."""
        if self.is_partial:  # htmx names the page that made the request.
            return links.page_or_home(re.sub("^https?://[^/]*", "", self.request.headers.get("HX-Current-URL", "")))
        return self.address if self.request.method == "GET" else links.to_page()

    @property
    def namespaces(self) -> list[str]:
        """Those that the person may see, or holds a role in."""
        return self.scope.offered

    def resource(self, resource: str) -> Resource:
        return links.resource_at(self.context.catalog, resource)

    def target(self, resource: str, namespace: str, name: str) -> Target:
        return links.target_at(self.context.catalog, resource, namespace, name)

    def may(self, verb: str, resource: Resource, key: ObjectKey, subresource: str = "") -> bool:
        return self.context.allows(Access.to(verb, resource.name, key, subresource))

    @cached_property
    def may_apply(self) -> bool:
        """Whether Apply YAML is of any use. It takes `patch`, even for an object that it creates."""
        return any(self.scope.where("patch", resource) for resource in links.kinds(self.context.catalog).values())

    def audited(self, access: Access) -> AbstractContextManager[None]:
        """Put every write in one, and every read of a Secret's values."""
        return audit.recorded(self.context, access, self.request.scope)  # type: ignore[attr-defined]

    def render(self, template: str, status: int = 200, *, section: str = "", **values: Any) -> HttpResponse:
        """`section` is the address of the sidebar's link to mark, if not this page's own."""
        values |= {"visit": self, "ui": links.to_page(), "root": links.root(), "section": section or self.path}
        header = settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-")
        values |= {"csrf_token": get_token(self.request), "csrf_header": header}
        notice = self.request.get_signed_cookie(cookies.full_name(self.request, "notice"), "")
        values["notice"] = "" if self.is_partial else unquote(notice or "")
        response = _TEMPLATES.render(self.request, f"ui/{template}", values | self._sidebar(values["section"]), status)
        if values["notice"]:
            cookies.remove(self.request, response, "notice")
        return response

    def redirect(self, url: str, notice: str = "") -> HttpResponse:
        """The notice is shown once, on the page that follows."""
        response = (
            HttpResponse(headers={"HX-Redirect": url}) if self.is_partial else HttpResponseRedirect(url, status=303)
        )
        if notice:
            text = quote(notice.encode()[:_NOTICE_BYTES])
            response.set_signed_cookie(
                cookies.full_name(self.request, "notice"), text, **cookies.attributes(self.request)
            )
        return response

    def _sidebar(self, section: str) -> dict[str, Callable[[], Any]]:
        """Callables, which a template runs only if it shows them."""
        return {
            "nav_pages": lambda: navigation.pages(self.scope),
            "nav_sections": lambda: navigation.sections(self.scope, section),
        }


class _CsrfCheck(CsrfViewMiddleware):
    """Django's check, with a page of ours in place of the project's CSRF_FAILURE_VIEW. It trusts EXTERNAL_URL too."""

    def _origin_verified(self, request: HttpRequest) -> bool:
        is_external = proxies.is_at(request.META["HTTP_ORIGIN"], plane_of(request).config.external_url)
        return is_external or super()._origin_verified(request)  # type: ignore[misc]

    def _check_referer(self, request: HttpRequest) -> None:
        if not proxies.is_at(request.META.get("HTTP_REFERER", ""), plane_of(request).config.external_url):
            super()._check_referer(request)  # type: ignore[misc]

    def _reject(self, request: HttpRequest, reason: str) -> HttpResponse:
        logging.getLogger("django.security.csrf").warning("Forbidden (%s): %s", reason, request.path)
        visit: Visit = request.visit  # type: ignore[attr-defined]
        if interruptions.has_draft(visit):
            return interruptions.hold(visit)
        return visit.render("csrf_failure.html", 403, section=links.to_page())


View = Callable[Concatenate[Visit, ...], HttpResponse]


def page(
    *methods: str, public: bool = False, keeps_drafts: bool = False
) -> Callable[[View], Callable[..., HttpResponse]]:
    """Makes a Django view of a function of a Visit. A StatusError that it raises becomes an error page.

    With `keeps_drafts`, a form that comes too late is held: see `interruptions`. No other view may be reached that way.
    """

    def decorate(view: View) -> Callable[..., HttpResponse]:
        @require_http_methods(list(methods))
        @decorator_from_middleware(_CsrfCheck)
        def guarded(request: HttpRequest, visit: Visit, **path: str) -> HttpResponse:
            return view(visit, **path) if visit.signed_in or public else interruptions.hold(visit)

        @wraps(view)
        def serve(request: HttpRequest, **path: str) -> HttpResponseBase:
            namespace = links.namespace_in(request.scope["path"], request.GET.get("namespace"))  # type: ignore[attr-defined]
            with links.under(prefix_of(request), namespace):
                visit = request.visit = Visit(request, namespace)  # type: ignore[attr-defined]
                visit.keeps_drafts = keeps_drafts
                try:
                    visit.signed_in = session.identify(request, visit.context)
                    visit.context.default_manager = _field_manager(visit.context.user.name)
                    note_caller(request.scope, visit.context)  # type: ignore[attr-defined]
                    _read_form(request)
                    interruptions.require_owner(visit)
                    if visit.signed_in or public or interruptions.has_draft(visit):
                        response = guarded(request, visit, **path)
                    else:
                        response = visit.redirect(session.sign_in_address(request, visit.way_back))
                        response["X-Signed-Out"] = "true"  # so that a live page can say why its updates have stopped
                except StatusError as error:
                    response = visit.render("error.html", error.code, error=error)
            # A browser applies `form-action` to redirects too, and a project's login may be on another site.
            forms = "; form-action 'self'" if visit.plane.config.standalone else ""
            for name, value in (_HEADERS | {"Content-Security-Policy": _POLICY + forms}).items():
                response.setdefault(name, value)
            return response

        # `serve` makes both checks itself. The project's middleware would answer a form that is too large with a bare
        # 400, and have htmx put the login page inside one of ours.
        return csrf_exempt(login_not_required(in_context(serve)))  # type: ignore[return-value]

    return decorate


def _field_manager(username: str) -> str:
    """Each person has their own, so that one person's apply cannot drop or overwrite another's fields unasked."""
    name = f"{SHARED_MANAGER}/{quote(username, safe=':@')}"
    if len(name) > _MANAGER_BYTES:
        return f"{name[: _MANAGER_BYTES - 17]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name


def _read_form(request: HttpRequest) -> None:
    if int(request.META["CONTENT_LENGTH"]) > limits.BODY_BYTES:
        raise RequestEntityTooLarge(f"That is more than the limit of {limits.BODY_BYTES} bytes.")
    try:
        request.POST  # noqa: B018 (Django parses the body on first use.)
    except (RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent) as error:
        setting = _UPLOAD_LIMITS[type(error)]
        raise RequestEntityTooLarge(
            f"The form is larger than this site accepts: its {setting} is {getattr(settings, setting)}. "
            "Nothing was changed. Go back and send less at once, or use kubectl."
        ) from None
