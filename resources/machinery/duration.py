"""Durations as Go writes them, such as `1h30m` or `250ms`."""

import re

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_WHOLE = re.compile(rf"[-+]?(?:0|(?:{_PART.pattern})+)")
_LONGEST_SECONDS = 2**63 / 1e9


def parse_duration(text: str) -> float:
    """In seconds. Raises ValueError."""
    if not _WHOLE.fullmatch(text):
        raise ValueError("must be a duration such as 30s or 1h15m")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    if seconds > _LONGEST_SECONDS:
        raise ValueError("must be a duration of less than 292 years")
    return -seconds if text.startswith("-") else seconds
