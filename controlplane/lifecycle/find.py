"""Filters, sorts and counts one kind on the server. All the pages of a search show the objects as at its first."""

import heapq
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from resources.machinery.errors import BadRequest, Expired, MethodNotAllowed
from resources.machinery.field import show
from resources.machinery.jsonpath import JSONPath, JSONPathError
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS, ObjectKey
from resources.machinery.quantity import Quantity
from resources.machinery.selectors import Selector, parse_labels
from resources.registry import codec
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.list import Position, require_reached, scan
from resources.registry.resource import Resource
from resources.registry.selection import Selection
from resources.schema.cel.engine import CelError, TooCostly, compile_expression
from resources.storage import reads
from resources.storage.rows import Row

PAGE, LARGEST_PAGE = 500, 2000
PAGE_BYTES = 8 * 2**20  # A page ends early once its objects reach about this size.
BUDGET_SECONDS = 5.0  # of processor time, for each page

_LACKING = ("no such key: ", "index out of bounds: ")
_NUMERIC = re.compile(r"[+-]?\.?[0-9]")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)")

Rank = tuple[int, Fraction | float | datetime | str]  # the sort of value, and the value


class _Match(NamedTuple):
    order: tuple[Rank, str]  # the path settles ties
    row: Row  # without its body, which is read again if the match is shown
    lacking: int  # how many objects before it lacked a field


def find(
    context: Context,
    resource: Resource,
    namespace: str,
    *,
    where: str = "",
    labels: str = "",
    sort_by: str = "",
    reverse: bool = False,
    count: bool = False,
    table: bool = False,
    limit: int = PAGE,
    token: str = "",
) -> Object:
    """An empty namespace stands for all. Over the pages of a search, `lacking` counts each object once."""
    namespace = namespace if resource.namespaced else ""
    context.require(Access.to("list", resource.name, ObjectKey(namespace, "")))
    if "list" not in resource.verbs:
        raise MethodNotAllowed(f"{resource.name.group_resource} cannot be listed", {})
    start = Position.parse(token) if token else Position(0, "")
    latest = require_reached(context.store, start.revision)
    selection = Selection(resource, namespace, parse_labels(labels), Selector())
    search = _Search(context, selection, start.revision or latest, where, "" if count else sort_by)
    reply: Object = {"resourceVersion": str(search.revision)}
    try:
        if count:
            return reply | {"count": sum(1 for _ in search.matches()), "lacking": search.lacking}
        if sort_by or reverse:
            page, lacking = search.sorted_page(start.after, limit, reverse)
        else:
            page, lacking = search.page(start.after, limit)
        objects = search.objects(page[:limit])
    except Expired:
        raise Expired("the continue token is too old to give a consistent search: start again without it") from None
    if len(page) > len(objects):
        page = page[: len(objects)]
        reply["continue"] = Position(search.revision, page[-1].order[1]).token()
        if not (sort_by or reverse):
            lacking = page[-1].lacking  # what lies beyond it is counted by the next page
    reply |= {"count": len(page), "lacking": lacking}
    return reply | (_table(resource, objects) if table else {"items": objects})


def _table(resource: Resource, objects: list[Object]) -> Object:
    columns = [column for column in resource.columns if not column.priority]
    rows = [
        {
            "namespace": obj["metadata"].get("namespace", ""),
            "name": obj["metadata"]["name"],
            "cells": [column.cell(obj) for column in columns],
        }
        for obj in objects
    ]
    return {"columns": [column.name for column in columns], "rows": rows}


class _Search:
    """Each page has one more match than its limit, if there is one."""

    def __init__(self, context: Context, selection: Selection, revision: int, where: str, sort_by: str) -> None:
        self._context, self._selection, self.revision = context, selection, revision
        self.lacking = 0
        try:
            self._filter = compile_expression(where, ("object",), bool) if where else None
        except CelError as error:
            raise BadRequest(f"the expression cannot be used: {error}") from None
        try:
            path = sort_by.removeprefix("{").removesuffix("}")
            self._sort_by = JSONPath(path if path.startswith((".", "[")) else f".{path}") if sort_by else None
        except JSONPathError as error:
            raise BadRequest(f"the path to sort by cannot be used: {error}") from None
        self._spent_at = time.thread_time() + BUDGET_SECONDS

    def page(self, after: str, limit: int) -> tuple[list[_Match], int]:
        return list(islice(self.matches(after), limit + 1)), self.lacking

    def objects(self, page: list[_Match]) -> list[Object]:
        """Those of the first matches, up to PAGE_BYTES."""
        objects, size = list[Object](), 0
        for rows in reads.with_bodies(self._context.store, [match.row for match in page], self.revision):
            objects += codec.decode_all(self._selection.resource, rows)
            if (size := size + reads.size_of(rows)) >= PAGE_BYTES:
                break
        return objects

    def sorted_page(self, after: str, limit: int, reverse: bool) -> tuple[list[_Match], int]:
        """It reads the whole selection, and keeps no more than a page."""
        matches = self.matches()
        if after:
            last = self._order_of(after)
            matches = (each for each in matches if (each.order < last if reverse else each.order > last))
        page = (heapq.nlargest if reverse else heapq.nsmallest)(limit + 1, matches, key=attrgetter("order"))
        return page, 0 if after else self.lacking

    def matches(self, after: str = "") -> Iterator[_Match]:
        for rows in scan(self._context.store, self._selection, self.revision, after):
            self._context.check_deadline()
            for row, obj in zip(rows, codec.decode_all(self._selection.resource, rows), strict=True):
                self._context.check_deadline()
                if time.thread_time() > self._spent_at:
                    raise BadRequest(
                        f"the search costs too much: it ran for over {BUDGET_SECONDS:g} s;"
                        " narrow it by a namespace or by labels, or use a simpler expression"
                    )
                if self._accepts(row.path, obj):
                    yield _Match((self._rank(row.path, obj), row.path), row._replace(body=b""), self.lacking)

    def _order_of(self, path: str) -> tuple[Rank, str]:
        """A token names the last object of a page, so that it holds none of that object's values."""
        resource, namespace, key = self._selection.resource, self._selection.namespace, ObjectKey.parse(path)
        if namespace in (None, key.namespace):
            for rows in reads.Snapshot(
                self._context.store, resource.storage_name, self.revision, namespace, key
            ).chunks("", 1):
                for row in rows:
                    return self._rank(path, codec.decode(resource, row)), path
        raise BadRequest("the continue token is not from this search")

    def _accepts(self, path: str, obj: Object) -> bool:
        try:
            return self._filter is None or self._filter.evaluate({"object": obj}) is True
        except TooCostly as error:
            raise BadRequest(f"the expression costs too much at {show(path)}: {error}") from None
        except CelError as error:
            if not str(error).startswith(_LACKING):
                raise self._failure("the expression", path, error) from None
        self.lacking += 1
        return False

    def _rank(self, path: str, obj: Object) -> Rank:
        try:
            value = next(iter(self._sort_by.find(obj)), None) if self._sort_by else None
        except JSONPathError as error:
            raise self._failure("the path to sort by", path, error) from None
        if isinstance(value, dict | list):
            raise BadRequest(f"the path to sort by must lead to one value, but finds a map or a list in {show(path)}")
        return _rank_of(value)

    def _failure(self, what: str, path: str, error: Exception) -> BadRequest:
        secret = self._selection.resource.name == SECRETS
        why = "the details are withheld, since it reads a Secret" if secret else error
        return BadRequest(f"{what} fails on {show(path)}: {why}")


def _rank_of(value: Any) -> Rank:
    """What is missing comes first, then numbers and quantities, then times, then other text."""
    if value is None:
        return 0, 0
    if not isinstance(value, str):
        return 1, value
    with suppress(ValueError):
        if _TIME.fullmatch(value):
            return 2, datetime.fromisoformat(value)
        if _NUMERIC.match(value):
            return 1, Quantity.parse(value).value
    return 3, value
