"""Cells that the tables of several kinds share. They take any well-typed object, valid or not."""

from collections.abc import Callable, Sequence
from typing import Any

from resources.machinery import selectors
from resources.machinery.errors import BadRequest
from resources.machinery.meta import Object, dig


def value_at(path: str, missing: Any = "") -> Callable[[Object], Any]:
    """The cell that shows the value at a dotted path, in its own type."""
    keys = path.split(".")
    return lambda obj: missing if (value := dig(obj, *keys)) is None else value


def length_at(path: str) -> Callable[[Object], int]:
    keys = path.split(".")
    return lambda obj: len(dig(obj, *keys) or ())


def show_selector(selector: Object | None) -> str:
    try:
        return str(selectors.from_label_selector(selector or {})) or "<none>"
    except BadRequest:
        return "<error>"


def show_first(items: Sequence[str], most: int, separator: str = ",") -> str:
    shown = separator.join(items[:most])
    return f"{shown} + {len(items) - most} more..." if len(items) > most else shown
