"""Semantic versions. A value leaves out its build metadata, which counts in no comparison."""

import re

from resources.schema.cel.libraries.overloads import comparisons, overload, succeeds

SEMVER = "kubernetes.Semver"

_NUMBER = r"(?:0|[1-9][0-9]{0,19})"
_WORD = r"[-0-9a-zA-Z]++"
_VERSION = re.compile(
    rf"(?P<core>{_NUMBER}\.{_NUMBER}\.{_NUMBER})(?:-(?P<pre>{_WORD}(?:\.{_WORD})*+))?(?:\+{_WORD}(?:\.{_WORD})*+)?"
)
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_MALFORMED = "a semantic version must look like 1.2.3 or 1.2.3-rc.1+build"


def _normalized(text: str) -> str:
    """Without a leading `v` or leading zeros, and with a missing minor or patch number as 0."""
    parts = text.removeprefix("v").split(".", 2)
    for position, part in enumerate(parts):
        if len(part) > 1:
            stripped = part.lstrip("0")
            parts[position] = stripped if stripped[:1].isdigit() else f"0{stripped}"
    return ".".join([*parts, "0", "0"][:3])


def _semver(text: str, normalize: bool = False) -> bytes:
    text = _normalized(text) if normalize else text
    if not (found := _VERSION.fullmatch(text)):
        raise ValueError(_MALFORMED)
    numbers = filter(str.isdigit, f"{found['core']}.{found['pre'] or ''}".split("."))
    if not all(_IS_NUMBER(number) and int(number) < 2**64 for number in numbers):
        raise ValueError(_MALFORMED)
    return text.partition("+")[0].encode()


def _core(version: bytes) -> list[int]:
    return [int(number) for number in version.partition(b"-")[0].split(b".")]


def _precedence(version: bytes) -> tuple[object, ...]:
    pre_release = version.partition(b"-")[2]
    words = [(0, int(word)) if word.isdigit() else (1, word) for word in pre_release.split(b".")]
    return _core(version), not pre_release, words


OVERLOADS = [
    *(overload(f"semver({given}) -> {SEMVER}", _semver) for given in ("string", "string, bool")),
    *(overload(f"isSemver({given}) -> bool", succeeds(_semver)) for given in ("string", "string, bool")),
    overload(f"{SEMVER} .major() -> int", lambda version: _core(version)[0]),
    overload(f"{SEMVER} .minor() -> int", lambda version: _core(version)[1]),
    overload(f"{SEMVER} .patch() -> int", lambda version: _core(version)[2]),
    *comparisons(SEMVER, _precedence),
]
