"""CEL's functions of strings. The CEL library declares them to the type checker."""

from string import ascii_lowercase, ascii_uppercase
from typing import Any

from resources.schema.cel.libraries import printing, regex
from resources.schema.cel.libraries.overloads import metered, overload
from resources.schema.cel.runtime import NO_OVERLOAD, Frame, scan

_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_LOWER, _UPPER = str.maketrans(ascii_uppercase, ascii_lowercase), str.maketrans(ascii_lowercase, ascii_uppercase)


def _replace(frame: Frame, text: str, old: str, new: str, most: int = -1) -> str:
    count = text.count(old) if most < 0 else min(most, text.count(old))
    frame.charge(scan(2 * len(text) + count * max(len(new) - len(old), 0)))
    return text.replace(old, new, count)


def _join(frame: Frame, items: list[Any], separator: str = "") -> str:
    frame.charge(scan(len(items)))
    if not set(map(type, items)) <= {str}:
        raise ValueError(NO_OVERLOAD)
    frame.charge(scan(sum(map(len, items)) + len(separator) * len(items)))
    return separator.join(items)


def _substring(text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else _checked_offset(text, end)
    if _checked_offset(text, start) > end:
        raise ValueError(f"invalid substring range. start: {start}, end: {end}")
    return text[start:end]


def _has_affix(test: Any) -> Any:
    def run(frame: Frame, text: str, affix: str) -> Any:
        frame.charge(len(affix) // 10)
        return test(text, affix)

    return run


def _split(frame: Frame, text: str, separator: str, most: int = -1) -> list[str]:
    frame.charge(scan(2 * len(text)) + (text.count(separator) if most < 0 else min(most, len(text))) // 2)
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
    _checked_offset(text, min(offset, 0))
    return text.find(part, offset)


def _last_index_of(text: str, part: str, offset: int | None = None) -> int:
    """Searches the reversed text, because `rfind` is quadratic at worst."""
    if offset is not None and offset > len(text):
        return -1
    head = text if offset is None else text[: _checked_offset(text, offset) + len(part)]
    found = head[::-1].find(part[::-1])
    return -1 if found < 0 else len(head) - found - len(part)


OVERLOADS = [
    regex.MATCHES,
    overload("string .contains(string) -> bool", str.__contains__),
    metered("string .startsWith(string) -> bool", _has_affix(str.startswith)),
    metered("string .endsWith(string) -> bool", _has_affix(str.endswith)),
    *(metered(f"string .split({given}) -> list<string>", _split) for given in ("string", "string, int")),
    *(overload(f"string .indexOf({given}) -> int", _index_of) for given in ("string", "string, int")),
    *(overload(f"string .lastIndexOf({given}) -> int", _last_index_of) for given in ("string", "string, int")),
    *(metered(f"string .replace(string, {given}) -> string", _replace) for given in ("string", "string, int")),
    *(metered(f"list<string> .join({given}) -> string", _join) for given in ("", "string")),
    *(overload(f"string .substring({given}) -> string", _substring) for given in ("int", "int, int")),
    metered("string .charAt(int) -> string", lambda _, text, at: text[_checked_offset(text, at) : at + 1]),
    overload("string .lowerAscii() -> string", lambda text: text.translate(_LOWER)),
    overload("string .upperAscii() -> string", lambda text: text.translate(_UPPER)),
    overload("string .trim() -> string", lambda text: text.strip(_SPACES)),
    overload("strings.quote(string) -> string", printing.quote),
    metered("string .format(list) -> string", printing.format_text),
]
