"""The constraints on strings and numbers, and `enum`. Each check is given only values of the type that it is for."""

import math
import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import orjson

from resources.machinery import field
from resources.machinery.meta import Object
from resources.schema.custom.correlation import identity
from resources.schema.custom.faults import Check, Fault, Faults, in_body
from resources.schema.custom.formats import string_format
from resources.schema.custom.patterns import matcher

_TOLERANCE = 1e-9
# By keyword and whether it is exclusive: the test that a value must pass, and its name.
_BOUNDS: dict[tuple[str, bool], tuple[Callable[[Any, Any], bool], str]] = {
    ("minimum", False): (operator.ge, "greater than or equal to"),
    ("minimum", True): (operator.gt, "greater than"),
    ("maximum", False): (operator.le, "less than or equal to"),
    ("maximum", True): (operator.lt, "less than"),
}


def is_whole(number: float) -> bool:
    """Whether a float passes for an integer, rounding errors allowed."""
    return abs(number) < 1 << 53 and math.isclose(number, math.trunc(number), rel_tol=2 * _TOLERANCE)


def enum_check(allowed: list[Any]) -> Check:
    keys = {identity(value) for value in allowed if value is not None}  # null is refused even where it is listed

    def check(value: Any) -> Faults:
        if (value if type(value) is str else identity(value)) in keys:
            return None
        if type(value) is float and int(value) in keys:  # Kubernetes converts a number to the type of each choice
            return None
        choices = [each if type(each) is str else orjson.dumps(each).decode() for each in allowed]
        return [Fault(field.not_supported, value, choices)]

    return check


def string_checks(schema: Object) -> Iterator[Check]:
    if schema.keys() & {"maxLength", "minLength", "pattern"}:
        yield _text(schema.get("maxLength", math.inf), schema.get("minLength", 0), schema.get("pattern"))
    if conforms := string_format(schema.get("format", "")):
        name = schema["format"]
        yield lambda value: None if conforms(value) else [wrong_type(name, value)]


def wrong_type(wanted: str, found: str) -> Fault:
    return Fault(field.type_invalid, found, in_body(f"must be of type {wanted}: {field.show(found)}"))


def _text(longest: float, shortest: int, pattern: str | None) -> Check:
    """Only the first of the three that fails is reported."""
    matches = None

    def check(value: str) -> Faults:
        nonlocal matches
        if len(value) > longest:
            return [Fault(field.too_long, longest)]  # The limit counts characters, though the phrase says bytes.
        if len(value) < shortest:
            return [Fault(field.invalid, value, in_body(f"should be at least {shortest} chars long"))]
        if pattern:
            if matches is None:  # most fields of a large schema are never used
                matches = matcher(pattern)
            if not matches(value):
                return [Fault(field.invalid, value, in_body(f"should match '{pattern}'"))]
        return None

    return check


def number_checks(schema: Object, kind: type) -> Iterator[Check]:
    """For values of `kind`, which is int or float. Formats such as int32 do not limit a number."""
    for keyword in ("multipleOf", "minimum", "maximum"):
        if (limit := schema.get(keyword)) is None:
            continue
        if kind is int:
            limit = int(limit)  # Kubernetes compares an integer with the whole part of the limit
        if keyword == "multipleOf":
            yield _multiple(limit)
        else:
            yield _bound(limit, *_BOUNDS[keyword, bool(schema.get(f"exclusive{keyword.title()}"))])


def _bound(limit: float, holds: Callable[[Any, Any], bool], relation: str) -> Check:
    return lambda value: None if holds(value, limit) else [_out_of_range(value, relation, limit)]


def _out_of_range(value: float, relation: str, limit: float) -> Fault:
    if type(value) is int:
        return Fault(field.invalid, value, in_body(f"should be {relation} {limit}"))
    return Fault(field.invalid, orjson.Fragment(_float(value)), in_body(f"should be {relation} {_float(limit)}"))


def _float(number: float) -> str:
    """As Go prints it: the fewest digits, with an exponent from a million on."""
    digits = Decimal(repr(float(number))).normalize()
    return f"{digits:f}" if -4 <= digits.adjusted() < 6 else f"{number:.{len(digits.as_tuple().digits) - 1}e}"


def _multiple(factor: float) -> Check:
    def check(value: float) -> Faults:
        if factor <= 0:
            return [Fault(field.invalid, value, f"cannot be a multiple of {factor}, which is not positive")]
        if type(value) is int and type(factor) is int:
            holds = value % factor == 0
        else:
            holds = is_whole(1 / factor * value if factor < 1 else value / factor)
        return None if holds else [_out_of_range(value, "a multiple of", factor)]

    return check
