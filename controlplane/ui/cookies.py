"""The web admin's cookies. A project may be on plain HTTP, where `__Host-` is dropped, and has pages of its own."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase

from controlplane.context import plane_of
from controlplane.ui import links


def get(request: HttpRequest, name: str) -> str:
    return request.COOKIES.get(full_name(request, name), "")


def put(request: HttpRequest, response: HttpResponseBase, name: str, value: str, **lifetime: Any) -> None:
    response.set_cookie(full_name(request, name), value, **attributes(request), **lifetime)


def remove(request: HttpRequest, response: HttpResponseBase, name: str) -> None:
    response.delete_cookie(full_name(request, name), attributes(request)["path"], samesite="Lax")


def full_name(request: HttpRequest, name: str) -> str:
    return f"__Host-{name}" if plane_of(request).config.standalone else f"controlplane-{name}"


def attributes(request: HttpRequest) -> dict[str, Any]:
    own = plane_of(request).config.standalone
    path = "/" if own else links.root()
    return {"path": path, "secure": own or request.is_secure(), "httponly": True, "samesite": "Lax"}
