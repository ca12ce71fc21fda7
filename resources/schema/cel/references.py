"""What an expression names, read from its text. Every answer may include too much, but never too little."""

import re
from collections.abc import Callable, Iterable
from typing import Any

# The fields that are read of a value, each with its own reach. None is all of the value, and {} only its presence.
Reach = dict[str, Any] | None

_NAME = r"[A-Za-z_]\w*+"
_QUOTED = "|".join(
    [rf"\b[bB]?[rR]{quote}.*?{quote}" for quote in ('"""', "'''", '"', "'")]
    + [rf"{quote}(?:\\.|[^\\])*?(?:{quote}|\Z)" for quote in ('"""', "'''", '"', "'")]
)
PROSE = re.compile(rf"//[^\n]*|{_QUOTED}", re.DOTALL)
_NAMES = re.compile(rf"\b{_NAME}")
_CHAIN = re.compile(rf"(\bhas\s*+\(\s*+)?(\.\??\s*+)?\b(?!in\b)({_NAME})((?:\.\??{_NAME}(?!\s*+\())*+)(\s*+\))?")


def _code(expression: str) -> str:
    """The expression with blanks in place of its strings and comments."""
    return PROSE.sub(lambda match: " " * len(match[0]), expression)


def names_in(expression: str) -> frozenset[str]:
    return frozenset(_NAMES.findall(_code(expression)))


def reach_of(expression: str, variables: Iterable[str]) -> dict[str, Reach]:
    """How much it reads of each variable that it uses."""
    wanted = set(variables)
    reach: dict[str, Any] = {}
    code = _code(expression)
    for match in _CHAIN.finditer(code):
        has, dot, variable, fields, closed = match.groups()
        if variable not in wanted or (dot and _is_selection(code, match.start(2))):
            continue
        *parents, last = (variable, *_NAMES.findall(fields))
        node: Reach = reach
        for name in parents:
            node = None if node is None else node.setdefault(name, {})
        if node is not None:
            node[last] = node.get(last, {}) if has and closed else None
    return reach


def _is_selection(code: str, dot: int) -> bool:
    """A dot that follows no operand names a variable from the root, as in `.self`."""
    before = code[max(dot - 3, 0) : dot]
    return re.search(r"[\w)\]}]\Z", before) is not None and re.search(r"\bin\Z", before) is None


def substitute(expression: str, variable: str, replacement: str) -> str:
    code = _code(expression)
    parts, done = [], 0
    for match in _CHAIN.finditer(code):
        if match[3] == variable and not (match[2] and _is_selection(code, match.start(2))):
            parts += [expression[done : match.start(3)], replacement]
            done = match.end(3)
    return "".join(parts) + expression[done:]


def substitute_fields(expression: str, variable: str, replacement: Callable[[str, str], str]) -> str:
    """Replace each selection from a variable. `replacement` gets the field, and `has`, `.?` or `.` for the manner."""
    selection = rf"{variable}\s*+(\.\??)\s*+({_NAME})"
    parts, done = [], 0
    for match in re.finditer(rf"(?<![\w.?])(?:has\s*+\(\s*+{selection}\s*+\)|{selection})", _code(expression)):
        text = replacement(match[2], "has") if match[2] else replacement(match[4], match[3])
        parts += [expression[done : match.start()], text]
        done = match.end()
    return "".join(parts) + expression[done:]
