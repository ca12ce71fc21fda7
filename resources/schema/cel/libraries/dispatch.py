"""Chooses a function's overload by the types that its arguments turn out to have."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from resources.concurrency.event_loop import spend
from resources.schema.cel.libraries import standard, strings, times
from resources.schema.cel.libraries.environment import DECLARED
from resources.schema.cel.libraries.overloads import Overload
from resources.schema.cel.runtime import CLASSES, NO_OVERLOAD, NONE, Frame, KeyedList, Opaque, Optional, opaque, scan

Call = Callable[..., Any]  # takes the frame, and then the arguments

_PARSING_BYTES = 24  # for the event loop: parsing a short text, such as an address, takes far longer than its price
_BY_NAME = defaultdict(list)
for _each in (*standard.OVERLOADS, *strings.OVERLOADS, *times.OVERLOADS, *DECLARED):
    _BY_NAME[_each.name].append(_each)


class Dispatcher(dict[tuple[type, ...], Call]):
    """One function, by the types of its arguments. Looking up types that no overload takes raises ValueError."""

    def __init__(self, candidates: list[Overload]) -> None:
        self._candidates = candidates

    def __missing__(self, kinds: tuple[type, ...]) -> Call:
        found = self[kinds] = _bound(_choose(self._candidates, kinds), kinds)
        return found


def dispatcher(function: str, checked: Collection[str]) -> Dispatcher:
    """`checked` holds the overloads that the type checker found possible, which tell a list's type of item."""
    if function not in _BY_NAME:
        raise ValueError(f"the function {function} is not supported")
    return _dispatcher(function, frozenset(each.id for each in _BY_NAME[function] if each.id in checked))


@cache
def _dispatcher(function: str, preferred: frozenset[str]) -> Dispatcher:
    return Dispatcher(sorted(_BY_NAME[function], key=lambda each: each.id not in preferred))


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
            spend(_PARSING_BYTES)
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
