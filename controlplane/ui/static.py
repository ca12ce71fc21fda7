"""The style sheet, the scripts and the logo. They hold no data and are public."""

import hashlib
from functools import cache
from importlib.resources import files

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.utils.cache import get_conditional_response, set_response_etag
from django.views.decorators.http import require_safe

from controlplane.api.middleware import in_context
from controlplane.config.validation import LOGO_TYPES
from controlplane.context import plane_of

_MEDIA_TYPES = {"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"}
# By the name under which each is served: its package, and its path there.
_FILES = {
    "ace.css": ("django_ace", "static/django_ace/ace/css/ace.css"),
    "ace.js": ("django_ace", "static/django_ace/ace/ace.js"),
    "ace-search.js": ("django_ace", "static/django_ace/ace/ext-searchbox.js"),
    "ace-yaml.js": ("django_ace", "static/django_ace/ace/mode-yaml.js"),
    "htmx.js": ("django_htmx", "static/django_htmx/htmx-2.min.js"),
    "icon.svg": (__package__, "assets/icon.svg"),
}
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}
_BUNDLES = ("ui.css", "ui.js")  # each joins the files of its type in `assets`, `base` first


@cache
def _content(name: str) -> tuple[bytes, str]:
    if name in _FILES:
        package, path = _FILES[name]
        content = files(package).joinpath(path).read_bytes()
    else:
        parts = [part for part in files(__package__).joinpath("assets").iterdir() if part.name.endswith(name[2:])]
        parts.sort(key=lambda part: (not part.name.startswith("base."), part.name))
        content = b"\n".join(part.read_bytes() for part in parts)
    return content, f'"{hashlib.sha256(content).hexdigest()[:32]}"'


@login_not_required
@in_context
@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    if name not in (*_FILES, *_BUNDLES):
        return HttpResponseNotFound()
    content, etag = _content(name)
    headers = {"ETag": etag, **_HEADERS}
    response = HttpResponse(content, _MEDIA_TYPES[name.rpartition(".")[2]], headers=headers)
    return get_conditional_response(request, etag, response=response) or response


@login_not_required
@in_context
@require_safe
def logo(request: HttpRequest) -> HttpResponse:
    if file := plane_of(request).config.logo:
        response = HttpResponse(file.read_bytes(), LOGO_TYPES[file.suffix.lower()], headers=_HEADERS)
    else:
        response = HttpResponse(_content("icon.svg")[0], _MEDIA_TYPES["svg"], headers=_HEADERS)
    # An SVG file may hold a script, which would run as one of ours if its address were opened.
    response["Content-Security-Policy"] = "sandbox"
    set_response_etag(response)
    return get_conditional_response(request, response["ETag"], response=response) or response
