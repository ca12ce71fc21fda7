"""Values as text: `string`, `format` and `strings.quote`."""

import math
import re
from decimal import Decimal
from typing import Any

from resources.schema.cel.libraries.times import duration_text, timestamp_text
from resources.schema.cel.runtime import Duration, Frame, Timestamp, Type, UInt, scan, type_name

_CLAUSE = re.compile(r"%(?:\.([0-9]{1,9}))?(.?)", re.DOTALL)
_ESCAPES = str.maketrans({raw: f"\\{letter}" for raw, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)})
_NOT_FINITE = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}


def quote(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def _double_text(number: float) -> str:
    if not math.isfinite(number):
        return _NOT_FINITE[repr(number)]
    shortest = Decimal(repr(number)).normalize()
    if -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}"
    return f"{shortest.scaleb(-shortest.adjusted()):f}e{shortest.adjusted():+03}"


def text_of(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case str() | int():
            return str(value)
        case float():
            return _double_text(value)
        case bytes():
            return value.decode()
        case Timestamp():
            return timestamp_text(value)
        case Duration():
            return duration_text(value)
        case Type():
            return value.name
        case None:
            return "null"
    raise ValueError(f"a value of type {type_name(value)} has no text")


def _shown(frame: Frame, value: Any, is_member: bool = True) -> str:
    """A member of a list or map is written as a literal."""
    frame.charge(1 + (scan(len(value)) if isinstance(value, str | bytes) else 0))
    match value:
        case list():
            return f"[{', '.join(_shown(frame, item) for item in value)}]"
        case dict():
            entries = sorted(f"{_shown(frame, key)}:{_shown(frame, member)}" for key, member in value.items())
            return f"{{{', '.join(entries)}}}"
        case str() | bytes() if is_member:
            return ("b" if isinstance(value, bytes) else "") + quote(text_of(value))
        case float() if is_member:
            return f"{value:.6f}"
        case Timestamp() | Duration() if is_member:
            return f'{type(value).__name__.lower()}("{text_of(value)}")'
    return text_of(value)


def _clause(frame: Frame, verb: str, precision: int, value: Any) -> str:
    kind = type(value)
    if verb == "s":
        return _shown(frame, value, is_member=False)
    if verb in ("f", "e") and kind is float:
        frame.charge(scan(precision))
        return f"{value:.{precision}{verb}}" if math.isfinite(value) else text_of(value)
    if (verb in ("d", "b", "o", "x", "X") and kind in (int, UInt)) or (verb == "b" and kind is bool):
        return format(value, verb)
    if verb in ("x", "X") and kind in (str, bytes):
        frame.charge(scan(2 * len(value)))
        digits: str = (value.encode() if kind is str else value).hex()
        return digits.upper() if verb == "X" else digits
    raise ValueError(f"error during formatting: %{verb} cannot take a value of type {type_name(value)}")


def format_text(frame: Frame, template: str, arguments: list[Any]) -> str:
    frame.charge(scan(len(template)) + template.count("%"))
    pending = enumerate(arguments)

    def fill(clause: re.Match[str]) -> str:
        if clause[0] == "%%":
            return "%"
        if (given := next(pending, None)) is None:
            raise ValueError(f"index {len(arguments)} out of range")
        return _clause(frame, clause[2], int(clause[1] or 6), given[1])

    return _CLAUSE.sub(fill, template)
