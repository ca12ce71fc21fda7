"""Our views read a request's ASGI scope. This gives one to a request that came through a handler of Django's."""

import time
from typing import Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest
from django.urls import NoReverseMatch, get_script_prefix, reverse

from controlplane.app import ControlPlane
from resources.registry.context import new_request_id

URLCONF, INDEX = "controlplane.urls", "controlplane-index"


def included_at() -> str:
    """The path at which the project's URLs include ours, with no slash at its end. Raises ImproperlyConfigured."""
    if settings.ROOT_URLCONF == URLCONF:  # `reverse` imports every view, which our server puts off until it is needed.
        return ""
    try:
        index = unquote(reverse(INDEX))
    except NoReverseMatch:
        raise ImproperlyConfigured(f'{settings.ROOT_URLCONF} must include("{URLCONF}"), with no namespace') from None
    return index.removeprefix(get_script_prefix().removesuffix("/")).removesuffix("/")


def prefix() -> str:
    """The API's path as clients see it, which begins with that of the whole project. Raises ImproperlyConfigured."""
    return get_script_prefix().removesuffix("/") + included_at()


def below(root: str, path: str) -> str:
    """The path without its root, if it has that. Some ASGI servers begin a path with `root_path`, and some do not."""
    return path.removeprefix(root) if path.startswith(f"{root}/") else path


def attach(request: HttpRequest, plane: ControlPlane) -> None:
    meta, base = request.META, included_at()
    meta.setdefault("QUERY_STRING", "")
    meta["CONTENT_LENGTH"] = meta.get("CONTENT_LENGTH") or "0"
    scope: dict[str, Any] = getattr(request, "scope", None) or {
        "method": request.method,
        "raw_path": quote(request.path).encode(),
        "query_string": meta["QUERY_STRING"].encode("latin-1", "replace"),
        "headers": [
            (name.lower().encode(), value.encode("latin-1", "replace")) for name, value in request.headers.items()
        ],
    }
    request.scope = scope | {  # type: ignore[attr-defined]
        "plane": plane,
        "prefix": get_script_prefix().removesuffix("/") + base,
        "path": below(base, request.path_info),
        "client": (meta.get("REMOTE_ADDR", ""), 0),
        "request_id": new_request_id(),
        "received": time.time(),
    }
