"""The table of a custom resource, from the `additionalPrinterColumns` of one version."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import orjson

from resources.machinery.jsonpath import JSONPath, JSONPathError
from resources.machinery.meta import Object
from resources.registry.columns import NAME, Column, since
from resources.schema import scalars

_AGE: Object = {
    "name": "Age",
    "type": "date",
    "jsonPath": ".metadata.creationTimestamp",
    "description": "How long ago it was created.",
}
# A path that stays inside one field, so that a list need parse no other. `$` or a space could leave it.
_WITHIN_ONE_FIELD = re.compile(
    r"\.(spec|status|metadata\.(?:annotations|creationTimestamp|labels|name))(?:[.\[][^$\s]*)?"
)
_JSON_ESCAPES = {ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&\u2028\u2029"}


def printer_columns(version: Object) -> tuple[Column, ...]:
    """As in Kubernetes, a malformed path is accepted with its definition, and the table ends before that column."""
    columns = [NAME]
    for column in version.get("additionalPrinterColumns") or (_AGE,):
        try:
            path = JSONPath(column["jsonPath"])
        except JSONPathError:
            break
        columns.append(
            Column(
                column["name"],
                partial(_cell, path, CELL_TYPES[column["type"]]),
                column.get("description") or f"The value at {column['jsonPath']}.",
                column["type"],
                column.get("priority", 0),
                column.get("format", ""),
                (found[1],) if (found := _WITHIN_ONE_FIELD.fullmatch(column["jsonPath"])) else None,
            )
        )
    return tuple(columns)


def _cell(path: JSONPath, show: Callable[[Any], Any], obj: Object) -> Any:
    try:
        found = path.find(obj)
    except JSONPathError:
        return None
    return show(found[0]) if found else None


def _string(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return "<no value>"
    if isinstance(value, float):
        return _float_text(value)
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode().translate(_JSON_ESCAPES)


def _float_text(value: float) -> str:
    """The fewest digits that tell the number apart, with an exponent if it is large or small."""
    if value.is_integer() and abs(value) < 1 << 63:
        return str(int(value))
    number = Decimal(repr(value)).normalize()
    return repr(value) if -4 <= number.adjusted() < 6 else f"{value:.{len(number.as_tuple().digits) - 1}e}"


def _date(value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    try:
        return since(None if value in ("", "null") else scalars.time(value))
    except scalars.Mismatch:
        return "<invalid>"


CELL_TYPES: dict[str, Callable[[Any], Any]] = {
    "boolean": lambda value: value if isinstance(value, bool) else None,
    "date": _date,
    "integer": lambda value: int(value) if type(value) in (int, float) and -(1 << 63) <= value < 1 << 63 else None,
    "number": lambda value: value if type(value) in (int, float) else None,
    "string": _string,
}
