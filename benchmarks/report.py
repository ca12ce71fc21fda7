"""Rounds, and the Markdown table that they give."""

import math
import statistics
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_failures: list[str] = []


def medians(measure: Callable[[T], float], subjects: Sequence[T], rounds: int) -> list[float]:
    """For each subject, or NaN if it fails. They take turns, so that a slow spell of the machine falls on all alike."""
    figures: list[list[float]] = [[] for _ in subjects]
    for done in range(rounds):
        for number, (subject, own) in enumerate(zip(subjects, figures, strict=True), 1):
            if len(own) == done:
                with going_on(f"{measure!r} on server {number}"):
                    own.append(measure(subject))
    return [statistics.median(own) if len(own) == rounds else math.nan for own in figures]


def speed_up(name: str, before: float, after: float) -> float:
    dividend, divisor = (after, before) if name.endswith("_per_s") else (before, after)
    return dividend / divisor if divisor else math.nan


def heading(*columns: str) -> None:
    print(f"| Row | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")


def row(name: str, *figures: float) -> None:
    print(f"| `{name}` | {' | '.join(map(_cell, figures))} |", flush=True)


def _cell(figure: float) -> str:
    return "failed" if math.isnan(figure) else f"{figure:,.{0 if figure >= 100 else 1 if figure >= 10 else 2}f}"


@contextmanager
def going_on(what: str) -> Iterator[None]:
    """A failure is printed beside the table, and does not cost the rest of a long run."""
    try:
        yield
    except Exception:
        _failures.append(what)
        print(f"{what} failed:\n{traceback.format_exc(limit=-3)}", file=sys.stderr, flush=True)


def finish() -> None:
    if _failures:
        sys.exit(f"error: {len(_failures)} of the measurements failed")
