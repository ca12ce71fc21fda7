"""Users' regular expressions. RE2 has the syntax of Go's, and matches in linear time."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

Matcher = Callable[[str], object]


def _options() -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return options


def pattern_fault(pattern: str) -> str | None:
    """Why a pattern cannot be compiled, or None."""
    import re2

    try:
        re2.compile(pattern, _options())
    except re2.error as error:
        return str(error.args[0].decode(errors="replace"))
    return None


@lru_cache(maxsize=512)
def matcher(pattern: str) -> Matcher:
    """A function whose result is true if the pattern is found anywhere in a text."""
    import re2

    # A set builds no match object, which makes it several times quicker. It also says no when it runs out of memory,
    # so only its yes is final.
    quick = re2.Set.SearchSet(_options())
    search: Matcher = re2.compile(pattern, _options()).search
    try:
        quick.Add(pattern)
        quick.Compile()
    except re2.error:
        return search
    found = quick.Match
    return lambda text: found(text) or search(text)
