"""Finding text by RE2 patterns."""

from collections.abc import Iterator
from itertools import islice
from time import thread_time
from typing import Any

from resources.concurrency.event_loop import require_thread, spend
from resources.schema.cel.engine import CALL_EXCEEDED, TooCostly
from resources.schema.cel.libraries.overloads import metered
from resources.schema.cel.runtime import Frame, scan
from resources.schema.custom.patterns import compile_pattern, matcher

SEARCHES = ("matches", "find", "findAll")
# One search is linear, but each match may read the rest of the text, so finding all of them is not.
SEARCH_SECONDS = 1

_TIMED_LENGTH, _UNCHARGED_SECONDS, _COST_PER_SECOND = 128, 0.002, 500_000
_STEPS_PER_BYTE = 32  # A search takes at worst a step for each character and instruction.
_REFUSED_PATTERN_COST = 100_000  # finding that a pattern is too large takes as long as compiling the largest


def compiled(pattern: str) -> Any:
    try:
        return compile_pattern(pattern)
    except ValueError as error:
        raise ValueError(f"error parsing regexp: {error}") from None


def charge_compiling(frame: Frame, pattern: str) -> None:
    """For a pattern that is not a literal: a short one may stand for a large program."""
    try:
        frame.charge(len(pattern) // 4)
        began = thread_time()
        frame.charge(compiled(pattern).programsize // 4)
        _charge_time_since(frame, began)
    except ValueError:
        frame.charge(_REFUSED_PATTERN_COST)
        raise


def _search_cost(text: str, pattern: str) -> int:
    return scan(len(text) + 1) * ((len(pattern) + 3) // 4)


def _is_found(frame: Frame, text: str, pattern: str) -> bool:
    frame.charge(_search_cost(text, pattern))
    spend(len(text) * compile_pattern(pattern).programsize // _STEPS_PER_BYTE)
    if len(text) < _TIMED_LENGTH:
        return bool(matcher(pattern)(text))
    began, is_found = thread_time(), bool(matcher(pattern)(text))
    _charge_time_since(frame, began)
    return is_found


def _charge_time_since(frame: Frame, began: float) -> None:
    """Kubernetes prices a pattern by its length, and a short one such as `a[ab]{999}c` can be very slow."""
    if (seconds := thread_time() - began) > _UNCHARGED_SECONDS:
        frame.charge(int(seconds * _COST_PER_SECOND))


def _matches(frame: Frame, text: str, pattern: str) -> Iterator[str]:
    require_thread()
    frame.charge(_search_cost(text, pattern))
    encoded, previous_end, deadline = text.encode(), -1, thread_time() + SEARCH_SECONDS
    for found in compiled(pattern).finditer(encoded):
        frame.charge(2)
        if thread_time() > deadline:
            raise TooCostly(CALL_EXCEEDED)
        start, end = found.span()
        inside_character = start < len(encoded) and encoded[start] & 0xC0 == 0x80
        # Go skips an empty match that touches the match before it.
        if end != previous_end and not inside_character:
            yield encoded[start:end].decode()
        previous_end = end


def _find_all(frame: Frame, text: str, pattern: str, most: int = -1) -> list[str]:
    return list(islice(_matches(frame, text, pattern), most if most >= 0 else None))


MATCHES = metered("string .matches(string) -> bool", _is_found)  # which CEL itself declares
OVERLOADS = [
    metered("string .find(string) -> string", lambda frame, text, pattern: next(_matches(frame, text, pattern), "")),
    metered("string .findAll(string) -> list<string>", _find_all),
    metered("string .findAll(string, int) -> list<string>", _find_all),
]
