"""The forms that names take. Each check returns what is wrong with the text, or None."""

import re
from collections.abc import Callable

Check = Callable[[str], str | None]

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"


def matching(pattern: str, longest: int, expected: str) -> Check:
    matches = re.compile(pattern).fullmatch

    def check(text: str) -> str | None:
        if len(text) > longest:
            return f"must be no more than {longest} characters"
        return None if matches(text) else expected

    return check


dns_label = matching(
    _LABEL, 63, "must be an RFC 1123 label: lower-case letters, digits and '-', with a letter or digit at each end"
)
dns_1035_label = matching(
    r"[a-z](?:[-a-z0-9]*[a-z0-9])?",
    63,
    "must be a DNS-1035 label: lower-case letters, digits and '-', starting with a letter and not ending with '-'",
)
dns_subdomain = matching(
    rf"{_LABEL}(?:\.{_LABEL})*",
    253,
    "must be an RFC 1123 subdomain: lower-case letters, digits, '-' and '.', with a letter or digit at each end",
)
label_value = matching(
    f"(?:{_WORD})?", 63, "must be empty, or letters, digits, '-', '_' and '.' with a letter or digit at each end"
)
_name_part = matching(_WORD, 63, "must be letters, digits, '-', '_' and '.', with a letter or digit at each end")


def qualified_name(text: str) -> str | None:
    """A name with an optional domain, such as `example.com/tier`."""
    prefix, slash, name = text.rpartition("/")
    if slash and (fault := dns_subdomain(prefix)):
        return f"the part before '/' {fault}"
    return (fault := _name_part(name)) and f"the name part {fault}"


def path_segment(text: str) -> str | None:
    """The least that any object's name must satisfy, to fit in a URL and in an index."""
    if text in (".", ".."):
        return f"may not be '{text}'"
    if len(text.encode()) > 1024:
        return "must be no more than 1024 bytes"
    return next((f"may not contain {mark!r}" for mark in "/%\0" if mark in text), None)
