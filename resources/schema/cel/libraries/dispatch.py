"""Chooses a function's overload by the types that its arguments turn out to have."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from resources.schema.cel.libraries import standard, strings, times
from resources.schema.cel.libraries.environment import DECLARED
from resources.schema.cel.libraries.overloads import Overload
from resources.schema.cel.runtime import CLASSES, NO_OVERLOAD, NONE, Frame, KeyedList, Opaque, Optional, opaque, scan

Call = Callable[..., Any]  # takes the frame, and then the arguments

_BY_NAME = defaultdict(list)
for _each in (*standard.OVERLOADS, *strings.OVERLOADS, *times.OVERLOADS, *DECLARED):
    _BY_NAME[_each.name].append(_each)


def dispatcher(function: str, checked: Collection[str]) -> Call:
    """`checked` holds the overloads that the type checker found possible, which tell a list's type of item."""
    if function not in _BY_NAME:
        raise ValueError(f"the function {function} is not supported")
    return _dispatcher(function, frozenset(each.id for each in _BY_NAME[function] if each.id in checked))


@cache
def _dispatcher(function: str, preferred: frozenset[str]) -> Call:
    candidates = sorted(_BY_NAME[function], key=lambda each: each.id not in preferred)
    chosen: dict[tuple[type, ...], Call] = {}

    def call(frame: Frame, *arguments: Any) -> Any:
        kinds = tuple(map(type, arguments))
        if (found := chosen.get(kinds)) is None:
            found = chosen[kinds] = _bound(_choose(candidates, kinds), kinds)
        return found(frame, *arguments)

    return call


def _class_of(spelled: str) -> type | None:
    """None stands for any."""
    name = spelled.partition("<")[0]
    return None if name == "dyn" or name.startswith("~") else CLASSES.get(name) or opaque(name)


def _choose(candidates: list[Overload], kinds: tuple[type, ...]) -> Overload:
    given = [list if kind is KeyedList else kind for kind in kinds]
    for each in candidates:
        if len(each.parameters) == len(given) and all(
            _class_of(parameter) in (None, kind) for parameter, kind in zip(each.parameters, given, strict=True)
        ):
            return each
    raise ValueError(NO_OVERLOAD)


def _bound(chosen: Overload, kinds: tuple[type, ...]) -> Call:
    """Unless it meters itself, a function pays for reading each of its texts once."""
    run = chosen.implementation
    if chosen.is_metered:
        return run
    texts = [at for at, kind in enumerate(kinds) if issubclass(kind, str | bytes)]
    wrap = _wrapper(chosen.result)

    def call(frame: Frame, *arguments: Any) -> Any:
        for at in texts:
            if (size := len(arguments[at])) > 10:
                frame.charge(scan(size) - 1)
        return wrap(run(*arguments)) if wrap else run(*arguments)

    return call


def _wrapper(result: str) -> Call | None:
    if result.startswith("optional_type<"):
        inner = _wrapper(result.removeprefix("optional_type<")[:-1])
        return lambda value: Optional(inner(value) if inner else value) if value else NONE
    kind = _class_of(result)
    return kind if kind and issubclass(kind, Opaque) else None
