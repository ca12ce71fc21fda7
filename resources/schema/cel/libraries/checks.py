"""Faults that the type checker lets through and that must stop an expression before it runs."""

from collections.abc import Callable, Iterator
from typing import Any

from resources.schema.cel.libraries.regex import SEARCHES, compiled
from resources.schema.cel.libraries.times import parse_duration, parse_timestamp
from resources.schema.cel.tree import Node, Tree, children, kind_of, walk
from resources.schema.custom.patterns import MOST_INSTRUCTIONS

_TIMES = {"duration": parse_duration, "timestamp": parse_timestamp}
_SCALARS = frozenset({"bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration"})


def check_literals(tree: Tree) -> None:
    calls = [node for node in walk(tree.root) if kind_of(node) == "call"]
    formatted = {
        inner.id for node in calls if node.call.function == "format" for arg in node.call.args for inner in walk(arg)
    }
    for node in walk(tree.root):
        for group in () if node.id in formatted else _members(node):
            types = {tree.type_of(member) for member in group}
            if len(mixed := types & _SCALARS) > 1:
                raise ValueError(f"a list or map literal must hold one type, not {' and '.join(sorted(mixed))}")
    instructions = 0
    for node in calls:
        if node.call.function in SEARCHES and kind_of(pattern := children(node)[1]) == "constant":
            instructions += _parsed_argument(node, compiled, pattern.constant.string).programsize
            if instructions > MOST_INSTRUCTIONS:
                raise ValueError("the expression's patterns are too large together")
        elif node.call.function in _TIMES and (given := node.call.args[0].constant).HasField("string"):
            _parsed_argument(node, _TIMES[node.call.function], given.string)


def _parsed_argument(call: Node, parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text)
    except ValueError as error:
        raise ValueError(f"invalid {call.call.function} argument: {error}") from None


def _members(node: Node) -> Iterator[list[Node]]:
    yield list(node.list.elements)
    yield [entry.key for entry in node.struct.entries if entry.HasField("key")]
    yield [entry.value for entry in node.struct.entries if entry.HasField("key")]
