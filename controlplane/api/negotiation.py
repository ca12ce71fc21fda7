"""Reads `Accept` and `Content-Type` as Kubernetes does."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from controlplane.api import renderers
from resources.machinery.errors import NotAcceptable, UnsupportedMediaType
from resources.machinery.field import show
from resources.machinery.names import GroupVersionKind

_RENDERERS: dict[str, BaseRenderer] = {
    **dict.fromkeys(("application/json", "application/*", "*/*"), renderers.JSON),
    "application/yaml": renderers.YAML,
}


class Acceptable(NamedTuple):
    renderer: BaseRenderer
    kind: GroupVersionKind | None  # the form asked for with `as`, `g` and `v`


@lru_cache(256)
def negotiate(accept: str, forms: frozenset[GroupVersionKind]) -> Acceptable:
    """The best media type on offer, with one of `forms` or with none."""
    clauses = [_parse(clause) for clause in (accept or "*/*").split(",")]
    for media_type, parameters in sorted(clauses, key=_rank):
        kind = GroupVersionKind(*(parameters.get(name, "") for name in ("g", "v", "as")))
        if parameters.get("stream", "watch") != "watch" or parameters.get("sv"):
            continue
        if media_type in _RENDERERS and (kind in forms or not any(kind)):
            return Acceptable(_RENDERERS[media_type], kind if any(kind) else None)
    raise NotAcceptable("only the following media types are accepted: application/json, application/yaml", {})


def _parse(clause: str) -> tuple[str, dict[str, str]]:
    """Kubernetes takes the words as they are: case matters, and nothing is unquoted or decoded."""
    media_type, *parameters = clause.split(";")
    pairs = (parameter.partition("=") for parameter in parameters)
    return media_type.strip(), {name.strip(): value.strip() for name, _, value in pairs}


def _rank(clause: tuple[str, dict[str, str]]) -> tuple[float, int]:
    media_type, parameters = clause
    try:
        quality = float(parameters.get("q", 1))
    except ValueError:
        quality = 0
    return -quality, media_type.count("*")


def media_type_of(request: Request) -> str:
    return (request.content_type or "").partition(";")[0].strip().lower()


class Negotiation(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        media_type = media_type_of(request) or "application/json"
        for parser in parsers:
            if parser.media_type == media_type:
                return parser
        offered = ", ".join(parser.media_type for parser in parsers)
        message = f"the body is of the unknown type {show(media_type)}; accepted media types are {offered}"
        built_in_patch = request.method == "PATCH" and not request.parser_context["view"].resource.definition
        details: dict[str, str] | None = {} if built_in_patch else None
        raise UnsupportedMediaType(message, details)
