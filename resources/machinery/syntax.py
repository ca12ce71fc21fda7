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


# Programs match on these phrases, so they are Kubernetes' own.
_ENDS = "and must start and end with an alphanumeric character"
_LOWER = "must consist of lower case alphanumeric characters"
_OF_WORD = f"consist of alphanumeric characters, '-', '_' or '.', {_ENDS}"

_dns_label = matching(_LABEL, 63, f"a lowercase RFC 1123 label {_LOWER} or '-', {_ENDS}")
dns_1035_label = matching(
    r"[a-z](?:[-a-z0-9]*[a-z0-9])?",
    63,
    f"a DNS-1035 label {_LOWER} or '-', start with an alphabetic character, and end with an alphanumeric character",
)
dns_subdomain = matching(
    rf"{_LABEL}(?:\.{_LABEL})*", 253, f"a lowercase RFC 1123 subdomain {_LOWER}, '-' or '.', {_ENDS}"
)
label_value = matching(f"(?:{_WORD})?", 63, f"a valid label must be an empty string or {_OF_WORD}")
_name_part = matching(_WORD, 63, f"must {_OF_WORD}")


def dns_label(text: str) -> str | None:
    fault = _dns_label(text)
    return "must not contain dots" if fault and len(text) <= 63 and not dns_subdomain(text) else fault


def qualified_name(text: str) -> str | None:
    """A name with an optional domain, such as `example.com/tier`."""
    prefix, slash, name = text.rpartition("/")
    if slash and (fault := dns_subdomain(prefix)):
        if "/" in prefix:
            return f"a qualified name must {_OF_WORD}, with an optional DNS subdomain prefix and '/'"
        return f"prefix part {fault if prefix else 'must be non-empty'}"
    return (fault := _name_part(name)) and f"name part {fault if name else 'must be non-empty'}"


def path_segment(text: str) -> str | None:
    """The least that any object's name must satisfy, to fit in a URL and in an index."""
    if text in (".", ".."):
        return f"may not be '{text}'"
    if len(text.encode()) > 1024:
        return "must be no more than 1024 bytes"
    return next((f"may not contain {mark!r}" for mark in "/%\0" if mark in text), None)
