"""Writes a list in any form and media type, one chunk of its objects at a time."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import orjson

from controlplane.api.forms import Form
from resources.machinery.documents import write_yaml
from resources.machinery.meta import Object
from resources.registry import codec
from resources.registry.list import Page
from resources.registry.resource import Resource

_PLACEHOLDER = f"items{secrets.token_hex(16)}"  # random, so that no column of a definition can hold it
# YAML that stops after any item is still valid. An open quotation is valid neither there nor in JSON.
_CUT_SHORT = b'\n"the list is incomplete, because the server failed to read the rest'


class Layout(NamedTuple):
    """How a media type writes a whole document, and some items of a list from the JSON of each."""

    document: Callable[[Object], bytes]
    items: Callable[[list[bytes]], bytes]
    separator: bytes


def _parsed(items: list[bytes]) -> object:
    return orjson.loads(b"[%b]" % b",".join(items))


def _indented(items: list[bytes]) -> bytes:
    nested = orjson.dumps([_parsed(items)], option=orjson.OPT_INDENT_2)  # as deep as they are in the list
    return nested.removeprefix(b"[\n  [\n").removesuffix(b"\n  ]\n]")


COMPACT = Layout(partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE), b",".join, b",")
PRETTY = Layout(partial(orjson.dumps, option=orjson.OPT_INDENT_2), _indented, b",\n")
YAML = Layout(write_yaml, lambda items: write_yaml(_parsed(items)), b"")


def pieces(resource: Resource, page: Page, form: Form | None, layout: Layout) -> Iterator[bytes]:
    """One piece for each chunk, which may be empty, and one for the end."""
    metadata = {"continue": ""} | page.metadata if resource.definition else page.metadata
    own: Object = {"kind": resource.list_kind, "apiVersion": resource.api_version, "metadata": metadata, "items": []}
    empty = form.empty_list(page.metadata) if form else own
    frame = layout.document(empty | {"rows" if form and form.is_table else "items": [_PLACEHOLDER]})
    before, closing = frame.split(layout.items([orjson.dumps(_PLACEHOLDER)]))
    typed, has_items = resource.definition is not None, False
    for rows in page.chunks:
        if not rows:
            yield b""
            continue
        yield before + layout.items(form.items(resource, rows) if form else codec.to_json(resource, rows, typed=typed))
        before, has_items = layout.separator, True
    yield closing if has_items else layout.document(empty)


def spoiled_on_failure(later: Iterator[bytes]) -> Iterator[bytes]:
    """For pieces that follow the status code: a client must not take the first of them for the whole list."""
    try:
        yield from later
    except Exception:
        yield _CUT_SHORT
        raise
