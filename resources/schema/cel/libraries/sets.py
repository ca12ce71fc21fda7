"""Lists as sets."""

from collections.abc import Iterator
from typing import Any

from resources.schema.cel.libraries.overloads import metered
from resources.schema.cel.runtime import Frame, position


def _found(frame: Frame, items: list[Any], wanted: list[Any]) -> Iterator[bool]:
    return (position(frame, items, each) >= 0 for each in wanted)


def _contains(frame: Frame, items: list[Any], wanted: list[Any]) -> bool:
    frame.charge(len(items) * len(wanted) // 10)
    return all(_found(frame, items, wanted))


OVERLOADS = [
    metered("sets.contains(list<~T>, list<~T>) -> bool", _contains),
    metered("sets.intersects(list<~T>, list<~T>) -> bool", lambda frame, a, b: bool(a) and any(_found(frame, a, b))),
    metered(
        "sets.equivalent(list<~T>, list<~T>) -> bool",
        lambda frame, a, b: _contains(frame, a, b) and _contains(frame, b, a),
    ),
]
