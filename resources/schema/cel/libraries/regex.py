"""Finding text by RE2 patterns."""

from collections.abc import Iterator
from itertools import islice
from time import thread_time
from typing import Any

import re2

from resources.schema.cel.libraries.overloads import overload

# One search is linear, but each match may read the rest of the text, so finding all of them is not.
SEARCH_SECONDS = 1

_QUIET = re2.Options()
_QUIET.log_errors = False


def compile_pattern(pattern: str) -> Any:
    try:
        return re2.compile(pattern.encode(), _QUIET)
    except re2.error:
        raise ValueError("the pattern is not a valid RE2 regular expression") from None


def _matches(text: str, pattern: str) -> Iterator[str]:
    encoded, previous_end, deadline = text.encode(), -1, thread_time() + SEARCH_SECONDS
    for found in compile_pattern(pattern).finditer(encoded):
        if thread_time() > deadline:
            raise ValueError("findAll exceeded its cost limit")
        start, end = found.span()
        inside_character = start < len(encoded) and encoded[start] & 0xC0 == 0x80
        # Go skips an empty match that touches the match before it.
        if end != previous_end and not inside_character:
            yield encoded[start:end].decode()
        previous_end = end


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    return list(islice(_matches(text, pattern), most if most >= 0 else None))


OVERLOADS = [
    overload("string .find(string) -> string", lambda text, pattern: next(_matches(text, pattern), "")),
    overload("string .findAll(string) -> list<string>", _find_all),
    overload("string .findAll(string, int) -> list<string>", _find_all),
]
