"""Bodies in JSON and YAML. A value read here shares no parts, is within the nesting limit and can be written as JSON.

Errors give a place and never quote the text, which may be a Secret's.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from resources.machinery import limits
from resources.machinery.duplicates import Duplicates, json_duplicates
from resources.machinery.errors import BadRequest
from resources.machinery.nesting import TOO_DEEP, is_too_deep
from resources.machinery.yaml_scalars import narrow

_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_WHOLE_FLOAT = re.compile(rb"\.0[,\]}]")


class Document(NamedTuple):
    value: Any
    duplicates: list[str]  # paths of the keys given more than once; the last value is the one kept


def read_json(raw: bytes) -> Document:
    try:
        return _read_json(raw)[0]
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None


def read_yaml(raw: bytes) -> Document:
    """The first document, which is all that Kubernetes reads of a body."""
    return next(_yaml_documents(raw), Document(None, []))


def read_yaml_documents(raw: bytes) -> list[Document]:
    """Every document of a file that is not empty."""
    return [document for document in _yaml_documents(raw) if document.value is not None]


def write_yaml(value: Any) -> bytes:
    from resources.machinery import yaml_writer  # PyYAML is slow to import, and most servers never need it

    return yaml_writer.write(value)


def _read_json(raw: bytes) -> tuple[Document, bytes]:
    """The document, and its value encoded again."""
    try:
        value = orjson.loads(raw)
    except orjson.JSONDecodeError:
        value = orjson.loads(_as_unicode(raw))
    if raw.count(b"{") + raw.count(b"[") > limits.NESTING_LEVELS and is_too_deep(value):
        raise BadRequest(TOO_DEEP)
    encoded = orjson.dumps(value)
    # A key that was dropped takes its colon with it, and only an escape can add one.
    complete = encoded.count(b":") == raw.count(b":") and not _ESCAPED_COLON.search(raw)
    return Document(value, [] if complete else json_duplicates(_as_unicode(raw))), encoded


def _as_unicode(raw: bytes) -> str:
    """As in Kubernetes, what is not Unicode becomes U+FFFD."""
    return _ESCAPES.sub(lambda found: found[1] or r"\ufffd", raw.decode("utf-8-sig", "replace"))


def _yaml_documents(raw: bytes) -> Iterator[Document]:
    if document := _json_as_yaml(raw):
        yield document
        return
    from resources.machinery import yaml_events

    reader = yaml_events.Reader(raw)
    while reader.next_document():
        duplicates = Duplicates()
        yield Document(reader.read(duplicates), duplicates.paths)


def _json_as_yaml(raw: bytes) -> Document | None:
    """Clients send JSON under the media type of apply, and its own parser is many times faster."""
    with suppress(orjson.JSONDecodeError):
        document, encoded = _read_json(raw)
        if _WHOLE_FLOAT.search(encoded):
            return document._replace(value=json.loads(encoded, parse_float=lambda text: narrow(float(text))))
        return document
    return None
