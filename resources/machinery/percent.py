"""Fields that hold either a count or a percentage, such as `maxUnavailable`."""

import re

from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.validation import Errors, validate_non_negative

IntOrPercent = int | str

_PERCENTAGE = re.compile(r"([0-9]+)%")
_MOST_DIGITS = 18


def percentage(value: IntOrPercent) -> int | None:
    """The number in a text such as `25%`, or None for anything else."""
    found = _PERCENTAGE.fullmatch(value) if isinstance(value, str) else None
    # A number this long is out of every range already, and Python refuses to read a much longer one.
    return int(found[1].lstrip("0")[:_MOST_DIGITS] or 0) if found else None


def is_zero(value: IntOrPercent) -> bool:
    """Whether it allows nothing. As in Kubernetes, so does a text with no number in it."""
    return not (percentage(value.removesuffix("%") + "%") if isinstance(value, str) else value)


def scaled_value(value: IntOrPercent, total: int, round_up: bool) -> int:
    """A count as it is, or that share of the total. Raises ValueError for a text that is not a percentage."""
    if isinstance(value, int):
        return value
    if (share := percentage(value)) is None:
        raise ValueError(f"{field.show(value)} is not a percentage")
    whole, rest = divmod(share * total, 100)
    return whole + 1 if round_up and rest else whole


def validate_int_or_percent(value: IntOrPercent, path: Path, *, above_100: bool = False) -> Errors:
    if isinstance(value, int):
        yield from validate_non_negative(value, path)
    elif (share := percentage(value)) is None:
        yield field.invalid(path, value, "must be a number, or a whole percentage such as 25%")
    elif share > 100 and not above_100:
        yield field.invalid(path, value, "must not be greater than 100%")
