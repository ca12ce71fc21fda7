"""DRF renderers."""

from collections.abc import Mapping
from typing import Any

import orjson
from rest_framework.renderers import BaseRenderer

from resources.concurrency.event_loop import off_loop
from resources.machinery.documents import write_yaml


class JSONRenderer(BaseRenderer):
    """Bytes are taken for JSON that is already encoded."""

    media_type, format, charset = "application/json", "json", None

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        if renderer_context and renderer_context["view"].pretty:
            return orjson.dumps(_value(data), option=orjson.OPT_INDENT_2)
        return data if isinstance(data, bytes) else orjson.dumps(data, option=orjson.OPT_APPEND_NEWLINE)


class YAMLRenderer(BaseRenderer):
    media_type, format, charset = "application/yaml", "yaml", None

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        return off_loop(lambda: write_yaml(_value(data)))


def _value(data: Any) -> Any:
    return orjson.loads(data) if isinstance(data, bytes) else data


JSON, YAML = JSONRenderer(), YAMLRenderer()
