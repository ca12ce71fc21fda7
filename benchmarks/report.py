"""Rounds, and the Markdown table that they give."""

import statistics
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def medians(measure: Callable[[T], float], subjects: Sequence[T], rounds: int) -> list[float]:
    """For each subject. They take turns, so that a slow spell of the machine falls on all alike."""
    figures = [[measure(subject) for subject in subjects] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*figures, strict=True)]


def speed_up(name: str, before: float, after: float) -> float:
    return after / before if name.endswith("_per_s") else before / after


def heading(*columns: str) -> None:
    print(f"| Row | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")


def row(name: str, *figures: float) -> None:
    cells = (f"{figure:,.{0 if figure >= 100 else 1 if figure >= 10 else 2}f}" for figure in figures)
    print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
