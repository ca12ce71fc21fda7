"""Stand-ins for the standard string functions whose time or result grows with the product of their inputs."""

from dataclasses import replace

from resources.machinery.limits import BODY_BYTES
from resources.schema.cel.libraries import lists
from resources.schema.cel.libraries.overloads import overload

LONGEST_RESULT = 4 * BODY_BYTES
SHORT_NEEDLE = 64  # the library's own search is quick enough for a literal this long


def _check_length(length: int) -> None:
    if length > LONGEST_RESULT:
        raise ValueError(f"the result exceeds the cost limit of {LONGEST_RESULT} characters")


def _replace(text: str, old: str, new: str, most: int = -1) -> str:
    count = text.count(old) if most < 0 else min(most, text.count(old))
    _check_length(len(text) + count * (len(new) - len(old)))
    return text.replace(old, new, count)


def _join(items: list[str], separator: str) -> str:
    _check_length(sum(map(len, items)) + len(separator) * (len(items) - 1))
    return separator.join(items)


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if most == 0:
        return []
    if separator:
        return text.split(separator, max(most - 1, -1))
    return [*text[: most - 1], text[most - 1 :]] if 0 < most < len(text) else list(text)


def _checked_offset(text: str, offset: int) -> int:
    if not 0 <= offset <= len(text):
        raise ValueError(f"index out of range: {offset}")
    return offset


def _index_of(text: str, part: str, offset: int = 0) -> int:
    return text.find(part, _checked_offset(text, offset))


def _last_index_of(text: str, part: str, offset: int | None = None) -> int:
    """Searches the reversed text, because `rfind` is quadratic at worst."""
    head = text if offset is None else text[: _checked_offset(text, offset) + len(part)]
    found = head[::-1].find(part[::-1])
    return -1 if found < 0 else len(head) - found - len(part)


OVERLOADS = [
    overload("string .@contains(string) -> bool", str.__contains__),
    *(overload(f"string .@split({given}) -> list<string>", _split) for given in ("string", "string, int")),
    *(overload(f"string .@indexOf({given}) -> int", _index_of) for given in ("string", "string, int")),
    *(overload(f"string .@lastIndexOf({given}) -> int", _last_index_of) for given in ("string", "string, int")),
    # A dynamic receiver may turn out to be a list.
    *(replace(each, name=f"@{each.name}") for each in lists.OVERLOADS if each.name in ("indexOf", "lastIndexOf")),
    overload("string .@replace(string, string) -> string", _replace),
    overload("string .@replace(string, string, int) -> string", _replace),
    overload("list<string> .@join(string) -> string", _join),
]
