"""When a CronJob runs. Each check returns what is wrong with the text, or None.

Cron libraries each take a wider dialect than Kubernetes does (seconds, `L`, `#`, 7 for Sunday), so none is used.
"""

import re
from functools import cache
from typing import NamedTuple

from resources.machinery.field import show


class _Field(NamedTuple):
    title: str
    low: int
    high: int
    names: tuple[str, ...] = ()  # of its values, from `low` up


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _Field("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)
_DESCRIPTORS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_EVERY = re.compile(r"@every [-+]?(?:0|(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[nu\u00b5\u03bcm]?s|m|h))++)")
_NUMBER = re.compile(r"\+?[0-9]{1,18}")


def check_schedule(schedule: str) -> str | None:
    if "TZ" in schedule:
        return "cannot name a time zone; set spec.timeZone instead"
    if schedule.startswith("@"):
        known = schedule in _DESCRIPTORS or _EVERY.fullmatch(schedule)
        return None if known else f"must be @every and a duration, or one of {', '.join(_DESCRIPTORS)}"
    parts = schedule.split()
    if len(parts) != len(_FIELDS):
        return f"must have {len(_FIELDS)} fields, and has {len(parts)}"
    for part, field in zip(parts, _FIELDS, strict=True):
        for term in filter(None, dict.fromkeys(part.split(","))):
            if not _is_term(term, field):
                return (
                    f"the {field.title} takes *, values and ranges from {field.low} to {field.high}, not {show(term)}"
                )
    return None


def _is_term(term: str, field: _Field) -> bool:
    span, slash, step = term.partition("/")
    if slash and not (_NUMBER.fullmatch(step) and int(step)):
        return False
    first, dash, last = span.partition("-")
    return (
        first in ("*", "?") or field.low <= _value(first, field) <= _value(last if dash else first, field) <= field.high
    )


def _value(text: str, field: _Field) -> int:
    """Below every field's range if it is neither a number nor a name."""
    if text.lower() in field.names:
        return field.low + field.names.index(text.lower())
    return int(text) if _NUMBER.fullmatch(text) else -1


def check_time_zone(name: str) -> str | None:
    return None if name in _time_zones() else "must be the IANA name of a time zone, such as Europe/Paris"


@cache
def _time_zones() -> set[str]:
    from zoneinfo import available_timezones

    return available_timezones() - {"localtime"}
