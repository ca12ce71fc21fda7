"""Our views read a request's ASGI scope. This gives one to a request that came through a handler of Django's."""

import time
from typing import Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from controlplane.app import ControlPlane
from resources.registry.context import new_request_id

URLCONF, INDEX = "controlplane.urls", "controlplane-index"


def prefix() -> str:
    """The path under which the project includes our URLs, with no slash at its end. Raises NoReverseMatch."""
    # `reverse` imports every view, which a server of ours puts off until it is needed.
    return "" if settings.ROOT_URLCONF == URLCONF else unquote(reverse(INDEX)).removesuffix("/")


def attach(request: HttpRequest, plane: ControlPlane) -> None:
    meta, base = request.META, prefix()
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
        "prefix": base,
        "path": request.path.removeprefix(base),
        "client": (meta.get("REMOTE_ADDR", ""), 0),
        "request_id": new_request_id(),
        "received": time.time(),
    }
