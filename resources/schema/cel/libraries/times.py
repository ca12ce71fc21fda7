"""Timestamps and durations, to the nanosecond."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

from resources.concurrency.event_loop import require_thread
from resources.machinery.duration import parse_nanoseconds
from resources.schema.cel.libraries.overloads import overload
from resources.schema.cel.runtime import DURATION, TIMESTAMP, Duration, Timestamp

_SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)", re.ASCII)
_FRACTION = re.compile(r"\.([0-9]{1,9})")
_OFFSET = re.compile(r"([-+]?)([0-9]{1,2}):([0-9]{1,2})")
_UNITS = {"getHours": 3600 * _SECOND, "getMinutes": 60 * _SECOND, "getSeconds": _SECOND, "getMilliseconds": 10**6}
_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}


def read_timestamp(text: str) -> Timestamp:
    """From a date, or a date and time."""
    moment = datetime.fromisoformat(text.upper())
    moment = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC)
    nanos = int(found[1].ljust(9, "0")) if (found := _FRACTION.search(text)) else 0
    return Timestamp(
        int(moment.timestamp()) * _SECOND + nanos, int((moment.utcoffset() or timedelta()).total_seconds())
    )


def parse_timestamp(text: str) -> Timestamp:
    if not _RFC_3339.fullmatch(text):
        raise ValueError(f"type conversion error from 'string' to '{TIMESTAMP}'")
    return read_timestamp(text)


def parse_duration(text: str) -> Duration:
    try:
        return Duration(parse_nanoseconds(text))
    except ValueError:
        raise ValueError(f"type conversion error from 'string' to '{DURATION}'") from None


def _zone(name: str) -> tzinfo:
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        return timezone(-offset if found[1] == "-" else offset)
    if not name:
        return UTC
    require_thread()  # A zone is read from the disk.
    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"unknown time zone {name[:100]}") from None


def _moment(time: Timestamp, zone: tzinfo) -> datetime:
    try:
        return (_EPOCH + timedelta(microseconds=time.nanos // 1000)).astimezone(zone)
    except OverflowError:
        raise ValueError("timestamp overflow") from None


def _part(read: Callable[[datetime], int], time: Timestamp, zone: str = "") -> int:
    return read(_moment(time, _zone(zone)))


def _whole(unit: int, duration: Duration) -> int:
    return abs(duration.nanos) // unit * (-1 if duration.nanos < 0 else 1)


def timestamp_text(time: Timestamp) -> str:
    text = _moment(time, timezone(timedelta(seconds=time.offset))).isoformat(timespec="seconds")
    return text[:19] + f".{time.nanos % _SECOND:09}".rstrip("0").rstrip(".") + (text[19:] if time.offset else "Z")


def duration_text(duration: Duration) -> str:
    return f"{Decimal(duration.nanos).scaleb(-9).normalize():f}s"


OVERLOADS = [
    overload(f"timestamp(string) -> {TIMESTAMP}", parse_timestamp),
    overload(f"timestamp(int) -> {TIMESTAMP}", lambda seconds: Timestamp(seconds * _SECOND)),
    overload(f"duration(string) -> {DURATION}", parse_duration),
    overload(f"duration(int) -> {DURATION}", Duration),
    overload(f"int({TIMESTAMP}) -> int", lambda time: time.nanos // _SECOND),
    overload(f"int({DURATION}) -> int", lambda duration: duration.nanos),
    overload(f"_+_({DURATION}, {DURATION}) -> {DURATION}", lambda a, b: Duration(a.nanos + b.nanos)),
    overload(f"_+_({TIMESTAMP}, {DURATION}) -> {TIMESTAMP}", lambda a, b: Timestamp(a.nanos + b.nanos, a.offset)),
    overload(f"_+_({DURATION}, {TIMESTAMP}) -> {TIMESTAMP}", lambda a, b: Timestamp(a.nanos + b.nanos, b.offset)),
    overload(f"_-_({TIMESTAMP}, {DURATION}) -> {TIMESTAMP}", lambda a, b: Timestamp(a.nanos - b.nanos, a.offset)),
    *(
        overload(f"_-_({kind}, {kind}) -> {DURATION}", lambda a, b: Duration(a.nanos - b.nanos))
        for kind in (TIMESTAMP, DURATION)
    ),
    overload(f"-_({DURATION}) -> {DURATION}", lambda duration: Duration(-duration.nanos)),
    *(overload(f"{DURATION} .{name}() -> int", partial(_whole, unit)) for name, unit in _UNITS.items()),
    *(
        overload(f"{TIMESTAMP} .{name}({zone}) -> int", partial(_part, read))
        for name, read in _PARTS.items()
        for zone in ("", "string")
    ),
]
