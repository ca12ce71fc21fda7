"""Lists as sets. The CEL library's own versions compare every pair of items, with no limit."""

from typing import Any

from resources.schema.cel.libraries.overloads import overload

MOST_PAIRS = 1_000_000  # what Kubernetes lets one expression cost


def _found(items: list[Any], wanted: list[Any]) -> list[bool]:
    if len(items) * len(wanted) > MOST_PAIRS:
        raise ValueError(f"comparing the lists exceeds the cost limit of {MOST_PAIRS} pairs")
    return [each in items for each in wanted]


OVERLOADS = [
    overload("sets.contains(list<~T>, list<~T>) -> bool", lambda a, b: all(_found(a, b))),
    overload("sets.intersects(list<~T>, list<~T>) -> bool", lambda a, b: any(_found(a, b))),
    overload("sets.equivalent(list<~T>, list<~T>) -> bool", lambda a, b: all(_found(a, b) + _found(b, a))),
]
