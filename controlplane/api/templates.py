"""Renders our pages with an engine of our own, so that no setting of the project changes them."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse
from django.template import Context, Engine
from django.utils import translation

from controlplane.context import plane_of

_PACKAGE = Path(__file__).resolve().parent.parent
# In a wheel, and in a checkout. The last step keeps them apart from a project's templates, whose loader sees ours too.
_FOLDERS = [str(each / "templates" / "controlplane") for each in (_PACKAGE, _PACKAGE.parent)]


def prefix_of(request: HttpRequest) -> str:
    """What stands before each of our paths in a URL. The view must be wrapped by `in_context`."""
    return quote(request.scope["prefix"])  # type: ignore[attr-defined]


class Templates:
    def __init__(self, *filter_modules: str) -> None:
        self._engine = Engine(dirs=[*_FOLDERS], builtins=list(filter_modules))

    def render(self, request: HttpRequest, name: str, values: dict[str, Any], status: int = 200) -> HttpResponse:
        values = values | {"prefix": prefix_of(request), "site_title": plane_of(request).config.title}
        with translation.override(None):
            text = self._engine.get_template(name).render(Context(values, use_l10n=False, use_tz=False))
        return HttpResponse(text, "text/html; charset=utf-8", status)
