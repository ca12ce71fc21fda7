"""Faults that the type checker lets through and that must stop an expression before it runs."""

from collections.abc import Iterator, Set

from resources.schema.cel.libraries.regex import compile_pattern
from resources.schema.cel.tree import Node, Tree, children, kind_of, walk

_SCALARS = frozenset({"bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration"})
_OPTIONAL = "optional_type"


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
    for node in calls:
        if node.call.function in ("matches", "find", "findAll") and kind_of(pattern := children(node)[1]) == "constant":
            compile_pattern(pattern.constant.string)


def _members(node: Node) -> Iterator[list[Node]]:
    yield list(node.list.elements)
    yield [entry.key for entry in node.struct.entries if entry.HasField("key")]
    yield [entry.value for entry in node.struct.entries if entry.HasField("key")]


def check_optionals(tree: Tree, python_overloads: Set[str]) -> None:
    """The CEL library ends the process if an optional, alone or in a container, reaches a Python function."""
    nodes = list(walk(tree.root))
    suspects = (_OPTIONAL, "dyn") if any(_hides_optional(tree, node) for node in nodes) else (_OPTIONAL,)
    for node in nodes:
        if not python_overloads.isdisjoint(tree.overloads_of(node)) or node.call.function in ("cel.@mapInsert", "join"):
            for argument in children(node):
                if any(suspect in tree.type_of(argument) for suspect in suspects):
                    raise ValueError(f"{node.call.function} cannot be given values that may be optional")


def _hides_optional(tree: Tree, node: Node) -> bool:
    """Whether an optional may pass through the node into a value whose type does not show it."""
    spelled = tree.type_of(node)
    if "dyn" not in spelled or _OPTIONAL in spelled:
        return False
    depths = [tree.type_of(child).count(_OPTIONAL) for child in children(node)]
    unwrapped = [0] if node.call.function in ("value", "orValue") else node.list.optional_indices
    for position in unwrapped:
        depths[position] -= 1
    return any(depth > 0 for depth in depths)
