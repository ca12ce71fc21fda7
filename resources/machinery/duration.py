"""Durations as Go writes them, such as `1h30m` or `250ms`."""

import re
from decimal import Decimal

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_WHOLE = re.compile(rf"[-+]?(?:0|(?:{_PART.pattern})+)")
_LONGEST_SECONDS = 2**63 / 1e9
_AMOUNT = re.compile(r"(?<![0-9])([0-9]++)[\t\n\f\r ]*+([A-Za-zµ]+)")
_LAX_SECONDS = _SECONDS | {"hr": 3600.0, "d": 86400.0, "w": 604800.0, "wk": 604800.0}
_STEMS = {"nano": "ns", "micro": "us", "milli": "ms", "sec": "s", "min": "m", "hour": "h", "day": "d", "week": "w"}


def parse_duration(text: str) -> float:
    """In seconds. Raises ValueError."""
    if not _WHOLE.fullmatch(text):
        raise ValueError("must be a duration such as 30s or 1h15m")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    if seconds > _LONGEST_SECONDS:
        raise ValueError("must be a duration of less than 292 years")
    return -seconds if text.startswith("-") else seconds


def parse_nanoseconds(text: str) -> int:
    """Like `parse_duration`, but exact."""
    parse_duration(text)
    nanos = sum(int(Decimal(number) * round(_SECONDS[unit] * 1e9)) for number, unit in _PART.findall(text))
    return -nanos if text.startswith("-") else nanos


def parse_lax_duration(text: str) -> float:
    """A schema's `duration`: Go's form, or any text that holds an amount of a known unit, such as `3 days`."""
    try:
        return parse_duration(text)
    except ValueError:
        amounts = [(digits.lstrip("0") or "0", _lax_unit(word.lower())) for digits, word in _AMOUNT.findall(text)]
        if not any(unit for _, unit in amounts) or any(len(n) > 19 or int(n) >= 1 << 63 for n, _ in amounts):
            raise
        return sum(int(digits) * unit for digits, unit in amounts)


def _lax_unit(word: str) -> float:
    """In seconds, or 0 if it is unknown."""
    return _LAX_SECONDS.get(next((short for stem, short in _STEMS.items() if word.startswith(stem)), word), 0)
