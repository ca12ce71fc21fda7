"""Sets of completion indexes, which an Indexed job writes as rising intervals: `1,3-5,7`."""

import re
from itertools import chain, pairwise

_INTERVAL = re.compile(r"\+?([0-9]{1,18})(?:-\+?([0-9]{1,18}))?")


def parse(text: str, completions: int) -> list[range]:
    """Raises ValueError with a message for the user."""
    intervals: list[range] = []
    for part in text.split(",") if text else ():
        if not (found := _INTERVAL.fullmatch(part)):
            raise ValueError("must be indexes or intervals with commas between them, as in 1,3-5")
        first, last = int(found[1]), int(found[2] or found[1])
        if last >= completions:
            raise ValueError(f"the index {last} must be below the number of completions, {completions}")
        if (found[2] and first >= last) or (intervals and first < intervals[-1].stop):
            raise ValueError(f"the indexes must rise, and do not at {part}")
        intervals.append(range(first, last + 1))
    return intervals


def overlap(left: list[range], right: list[range]) -> bool:
    ordered = sorted(chain(left, right), key=lambda interval: interval.start)
    return any(later.start < earlier.stop for earlier, later in pairwise(ordered))
