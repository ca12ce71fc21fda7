"""Parses some fields of an object's JSON, and skips the rest several times as fast."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Optional, TypedDict

import msgspec

from resources.machinery.meta import Object


@lru_cache(256)
def parser_of(paths: frozenset[str]) -> Callable[[bytes], Object]:
    """A parser that keeps only these paths, such as `spec.containers[].name`.

    It raises unless each step before a path's last is null or an object, or with `[]` a list of objects.
    """
    return msgspec.json.Decoder(_type_holding(paths)).decode


def _type_holding(paths: Iterable[str]) -> Any:
    below: dict[str, list[str]] = {}
    for path in paths:
        step, _, rest = path.partition(".")
        below.setdefault(step, []).append(rest)
    fields: dict[str, Any] = {}
    for step, rests in sorted(below.items(), reverse=True):  # so that the whole of a list comes after its parts
        inner = Any if "" in rests else _type_holding(rests)
        fields[step.removesuffix("[]")] = Optional[list[inner] if step.endswith("[]") else inner]  # type: ignore[valid-type]  # noqa: UP045
    return TypedDict("Fields", fields, total=False)  # type: ignore[operator]
