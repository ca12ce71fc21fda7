"""Kubernetes' dialect of JSONPath, as printer columns use it.

A path compiles to steps, each of which maps the values found so far to the next ones. A missing key finds nothing,
while an index out of range or a comparison of unlike types fails the whole search. Every search has a budget.
"""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import orjson

MOST_VISITS = 200_000
LONGEST_PATH = 4096

_NAME = r"(?:\\.?|[^\\\s.,\[\]$@{}])*"
_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_TOKEN = re.compile(
    rf"""(?P<current>[ @$])
    | \[\?\((?P<filter>(?:{_QUOTED}|[^)"'\n])*)\)\]
    | \.\.(?P<descend>(?:\w{_NAME})?)
    | \[(?P<subscript>[^\]\n]*)\]
    | \.(?P<field>{_NAME})
    | (?P<text>{_QUOTED})
    | (?P<number>[-+0-9][0-9.]*)
    | (?P<word>\w{_NAME})""",
    re.VERBOSE,
)
_SLICE = re.compile(r"(-?[0-9]{1,18})?(?:(:)(-?[0-9]{1,18})?(?::(-?[0-9]{1,18})?)?)?")
_KEY = re.compile(r"'([^']*)'")
_COMPARISON = re.compile(r"([^!<>=]+)([!<>=]+)(.+)")
_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class JSONPathError(ValueError):
    """A path is malformed, or cannot be followed in one value."""


class _Budget:
    def __init__(self) -> None:
        self.left = MOST_VISITS

    def spend(self, visits: int) -> None:
        self.left -= visits
        if self.left < 0:
            raise JSONPathError(f"the search visits more than {MOST_VISITS} values")


_Step = Callable[[list[Any], _Budget], Iterable[Any]]


class JSONPath:
    """A path without its braces, such as `.status.conditions[?(@.type=="Ready")].status`."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_PATH:
            raise JSONPathError(f"the path is longer than {LONGEST_PATH} characters")
        self._steps = _parse(text)

    def find(self, value: Any) -> list[Any]:
        return _follow(self._steps, [value], _Budget())


def _follow(steps: list[_Step], values: list[Any], budget: _Budget) -> list[Any]:
    for step in steps:
        budget.spend(len(values) + 1)
        values = list(step(values, budget))
    return values


def _parse(text: str) -> list[_Step]:
    steps: list[_Step] = []
    position = 0
    while position < len(text) and text[position] != "}":
        token = _TOKEN.match(text, position)
        if token is None or token.lastgroup is None:
            raise JSONPathError(f"unexpected {text[position]!r} at position {position}")
        if token.lastgroup == "descend" and steps[-1:] == [_descend]:
            raise JSONPathError("'..' cannot follow '..'")
        steps += _compile(token.lastgroup, token[token.lastgroup])
        position = token.end()
    return steps


def _compile(kind: str, text: str) -> list[_Step]:
    match kind:
        case "current":
            return []
        case "field":
            return [_wildcard if text == "*" else partial(_field, text.replace("\\", ""))]
        case "descend":
            return [_descend, *(_compile("field", text) if text else ())]
        case "subscript":
            return _compile_subscript(text)
        case "filter":
            if parts := _COMPARISON.fullmatch(text):
                return [partial(_filter, partial(_compares, _parse(parts[1]), parts[2], _parse(parts[3])))]
            return [partial(_filter, partial(_exists, _parse(text)))]
        case "word" if text not in ("true", "false"):
            return [partial(_unknown_word, text)]
    return [partial(_constant, _literal(kind, text))]


def _literal(kind: str, text: str) -> Any:
    try:
        if kind == "number":
            return float(text) if "." in text else int(text)
        if text.startswith("'"):
            text = '"' + text[1:-1].replace("\\'", "'").replace('"', '\\"') + '"'
        return orjson.loads(text)
    except ValueError:
        raise JSONPathError(f"{text!r} is not a number or a string") from None


def _compile_subscript(text: str) -> list[_Step]:
    if "," in text:
        return [partial(_union, [_compile_subscript(part.strip(" ")) for part in text.split(",")])]
    if key := _KEY.fullmatch(text):
        return _parse(f".{key[1]}")  # so a dot in a quoted key still needs its backslash
    if not (bounds := _SLICE.fullmatch(":" if text == "*" else text)):
        raise JSONPathError(f"{text!r} is not an index, a slice or a quoted key")
    start = int(bounds[1] or 0)
    end = (int(bounds[3]) if bounds[3] else None) if bounds[2] else (start + 1 or None)
    return [partial(_slice, start, end, int(bounds[4] or 1))]


def _field(name: str, values: list[Any], _budget: _Budget) -> list[Any]:
    return [value[name] for value in values if isinstance(value, dict) and name in value]


def _constant(constant: Any, values: list[Any], _budget: _Budget) -> list[Any]:
    return [constant] * len(values)


def _unknown_word(word: str, _values: list[Any], _budget: _Budget) -> list[Any]:
    raise JSONPathError(f"{word!r} has no meaning; a field starts with '.'")


def _children(value: Any, budget: _Budget) -> list[Any]:
    children = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    budget.spend(len(children))
    return children


def _wildcard(values: list[Any], budget: _Budget) -> list[Any]:
    return [child for value in values for child in _children(value, budget)]


def _descend(values: list[Any], budget: _Budget) -> Iterator[Any]:
    pending = values[::-1]
    while pending:
        value = pending.pop()
        if children := _children(value, budget):
            yield value
            pending += reversed(children)


def _union(branches: list[list[_Step]], values: list[Any], budget: _Budget) -> list[Any]:
    return [found for branch in branches for found in _follow(branch, values, budget)]


def _items(value: Any, budget: _Budget) -> list[Any]:
    if not isinstance(value, list):
        raise JSONPathError("only an array can be indexed or filtered")
    return _children(value, budget)


def _slice(start: int, end: int | None, stride: int, values: list[Any], budget: _Budget) -> Iterator[Any]:
    for value in values:
        if value is None:
            continue
        size = len(_items(value, budget))
        first = start + size if start < 0 else start
        last = size if end is None else end + size if end < 0 else end
        if first == last:
            return  # as in Kubernetes, an empty slice also hides the arrays after it
        if not 0 <= first < last <= size or stride <= 0:
            raise JSONPathError(f"the slice does not fit an array of {size} items")
        yield from value[first:last:stride]


def _filter(passes: Callable[[Any, _Budget], bool], values: list[Any], budget: _Budget) -> list[Any]:
    return [item for value in values for item in _items(value, budget) if passes(item, budget)]


def _exists(steps: list[_Step], item: Any, budget: _Budget) -> bool:
    return bool(_follow(steps, [item], budget))


def _compares(left: list[_Step], sign: str, right: list[_Step], item: Any, budget: _Budget) -> bool:
    operands = []
    for steps in (left, right):
        if not (found := _follow(steps, [item], budget)):
            return False
        operands += found
    comparable = (str, int, float, bool) if sign in ("==", "!=") else (str, int, float)
    kinds = {type(operand) for operand in operands}
    if sign not in _OPERATORS or len(operands) != 2 or len(kinds) != 1 or kinds.pop() not in comparable:
        raise JSONPathError(f"{sign} cannot compare these values")
    return bool(_OPERATORS[sign](*operands))
