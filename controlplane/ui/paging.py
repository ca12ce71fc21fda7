"""One page of a list. In name order it is found by key, at a cost that does not depend on the size of the kind."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from resources.kinds.core import events
from resources.machinery import meta
from resources.machinery.duration import parse_lax_duration
from resources.machinery.meta import Object
from resources.machinery.quantity import Quantity
from resources.registry import codec
from resources.registry.columns import YEAR, Column
from resources.registry.resource import Resource
from resources.storage import browsing
from resources.storage.browsing import Search
from resources.storage.store import Store

SIZE, PAGE_BYTES = 50, 8 * 2**20  # A page in name order ends at whichever it reaches first.
SORTED_OBJECTS, SORTED_BYTES = 2000, 32 * 2**20  # the most that is read in order to sort by a column
_BLANK = (None, "", "<none>", "<unknown>", "<unset>", "<invalid>")
_AGE = re.compile(r"(?:([0-9]{1,4})y)?((?:[0-9]{1,9}[dhms]){0,2})")
_DIGITS = re.compile(r"([0-9]{1,18})")


class Page(NamedTuple):
    """`previous` and `next` are the parameters that lead to its neighbours, and are empty where it has none."""

    objects: list[Object]
    previous: dict[str, str]
    next: dict[str, str]


def by_name(
    store: Store, resource: Resource, search: Search, *, descending: bool, after: str = "", before: str = ""
) -> Page:
    backwards = bool(before)
    beyond, downwards = before or after, descending != backwards
    sizes = browsing.sizes(store, search, SIZE, beyond, descending=downwards)
    shown = next((count for count, total in enumerate(accumulate(sizes), 1) if total >= PAGE_BYTES), SIZE)
    rows = browsing.page(store, search, shown + 1, beyond, descending=downwards)
    more, rows = len(rows) > shown, rows[:shown]
    if backwards and not more:
        return by_name(store, resource, search, descending=descending)
    if after and not rows:  # all that was on this page has gone
        return Page([], {"before": after}, {})
    if backwards:
        rows.reverse()
    return Page(
        codec.decode_all(resource, rows),
        {"before": rows[0].path} if backwards or after else {},
        {"after": rows[-1].path} if backwards or more else {},
    )


def by_column(
    store: Store, resource: Resource, search: Search, column: Column, *, descending: bool, number: int
) -> Page | None:
    """None if there is too much to sort. Objects without a value come last in either direction."""
    if not browsing.fits(store, search, SORTED_OBJECTS, SORTED_BYTES):
        return None
    objects = codec.decode_all(resource, browsing.page(store, search, SORTED_OBJECTS))
    # An age is rounded, so let the exact one settle ties.
    objects.sort(key=events.last_seen if column is events.LAST_SEEN else _created, reverse=not descending)
    cells = [column.cell(obj) for obj in objects]
    filled = [position for position, cell in enumerate(cells) if cell not in _BLANK]
    ranks = dict(zip(filled, _ranks([str(cells[position]) for position in filled]), strict=True))
    order = sorted(filled, key=ranks.__getitem__, reverse=descending)
    order += (position for position in range(len(objects)) if position not in ranks)
    last = max(1, -(-len(order) // SIZE))
    number = min(number, last)
    return Page(
        [objects[position] for position in order[(number - 1) * SIZE : number * SIZE]],
        {"page": str(number - 1)} if number > 1 else {},
        {"page": str(number + 1)} if number < last else {},
    )


def _created(obj: Object) -> str:
    return meta.dig(obj, "metadata", "creationTimestamp") or ""


def _ranks(cells: list[str]) -> list[Any]:
    """A column is ordered as ages if all its cells are ages, or else as quantities, or else as text."""
    readings: tuple[Callable[[str], Any], ...] = (_seconds, lambda cell: Quantity.parse(cell).value)
    for read in readings:
        with suppress(ValueError):
            return list(map(read, cells))
    return list(map(_natural, cells))


def _seconds(age: str) -> float:
    if not (found := _AGE.fullmatch(age)):
        raise ValueError("not an age")
    return int(found[1] or 0) * YEAR + parse_lax_duration(found[2] or "0")


def _natural(text: str) -> list[Any]:
    """So that `node-9` comes before `node-10`."""
    return [int(part) if position % 2 else part for position, part in enumerate(_DIGITS.split(text.casefold()))]
