"""Combines two people's changes to the same object. A list counts as one value."""

from typing import Any

from resources.machinery import meta
from resources.machinery.field import Path
from resources.machinery.meta import Object

_ABSENT: Any = object()


def merge(base: Object, preferred: Object, other: Object) -> tuple[Object, list[str]]:
    """Both sets of changes, and the fields that they change differently, where `preferred` wins."""
    clashes: list[str] = []

    def combine(was: Any, first: Any, second: Any, path: Path) -> Any:
        if _same(was, first):
            return second
        if _same(was, second) or _same(first, second):
            return first
        sides: list[Any] = [{} if side is _ABSENT else side for side in (was, first, second)]
        if not all(isinstance(side, dict) for side in sides):
            clashes.append(str(path))
            return first
        names = sorted(set().union(*sides))
        members = {name: [side.get(name, _ABSENT) for side in sides] for name in names}
        merged = {name: combine(old, one, two, path.child(name)) for name, (old, one, two) in members.items()}
        kept = {name: value for name, value in merged.items() if value is not _ABSENT}
        return _ABSENT if first is _ABSENT and not kept else kept

    return combine(base, preferred, other, Path()), clashes


def _same(left: Any, right: Any) -> bool:
    return left is right or meta.same(left, right)
