"""The columns that `kubectl get` prints."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from resources.machinery import meta
from resources.machinery.meta import Object

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 365 * 86_400
_LETTERS = {1: "s", MINUTE: "m", HOUR: "h", DAY: "d", YEAR: "y"}
# Below each bound, a duration is shown in the first unit, and what remains in the second.
_PRECISION = (
    (2 * MINUTE, 1, None),
    (10 * MINUTE, MINUTE, 1),
    (3 * HOUR, MINUTE, None),
    (8 * HOUR, HOUR, MINUTE),
    (2 * DAY, HOUR, None),
    (8 * DAY, DAY, HOUR),
    (2 * YEAR, DAY, None),
    (8 * YEAR, YEAR, DAY),
    (float("inf"), YEAR, None),
)


@dataclass(frozen=True)
class Column:
    name: str
    cell: Callable[[Object], Any]
    description: str
    type: str = "string"
    priority: int = 0  # above 0, only `-o wide` shows it
    format: str = ""
    # The fields that `cell` reads, such as `spec.containers[].name`, or None for any. A list parses no others.
    reads: tuple[str, ...] | None = None
    conditions: Callable[[Object], list[Object] | None] | None = None  # of the row; one column at most gives them


@lru_cache(1024)  # The objects of a long list are mostly of a few ages.
def _human_seconds(seconds: int) -> str:
    if seconds <= -2:  # a little skew between clocks counts as now
        return "<invalid>"
    major, minor = next(units for bound, *units in _PRECISION if seconds < bound)
    assert major is not None
    whole, rest = divmod(max(seconds, 0), major)
    return f"{whole}{_LETTERS[major]}" + (f"{rest // minor}{_LETTERS[minor]}" if minor and rest >= minor else "")


def human_duration(seconds: float) -> str:
    return _human_seconds(int(seconds))


def since(timestamp: str | None) -> str:
    if not timestamp:
        return "<unknown>"
    return human_duration(time.time() - meta.parse_timestamp(timestamp).timestamp())


NAME = Column(
    "Name", lambda obj: obj["metadata"]["name"], "The name of the object.", format="name", reads=("metadata.name",)
)
AGE = Column(
    "Age",
    lambda obj: since(obj["metadata"].get("creationTimestamp")),
    "How long ago it was created.",
    reads=("metadata.creationTimestamp",),
)
CREATED_AT = Column("Created At", lambda obj: obj["metadata"]["creationTimestamp"], "When it was created.", "date")
