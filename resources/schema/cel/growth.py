"""Finds expressions whose values grow exponentially, such as `.map(a, a + a)` repeated. The library sets no limit."""

from collections.abc import Mapping

from resources.schema.cel.tree import Node, Tree, children, kind_of

MOST_COPIES = 1000
_FIXED_SIZE = frozenset({"bool", "int", "uint", "double", "timestamp", "duration"})


def grows_too_much(tree: Tree) -> bool:
    return _copies(tree, tree.root, {}) > MOST_COPIES


def _copies(tree: Tree, node: Node, scope: Mapping[str, int]) -> int:
    """How many times over a value may hold one input. An excess anywhere inside is passed on."""
    if kind_of(node) == "ident":
        copies = scope.get(node.ident.name, 1)
    elif kind_of(node) == "loop":
        loop = node.loop
        item, start = max(_copies(tree, loop.range, scope), 1), _copies(tree, loop.start, scope)
        inner = {**scope, loop.variable: item, loop.second_variable: item, loop.accumulator: start}
        step = _copies(tree, loop.step, inner)
        copies = max(item, step, _copies(tree, loop.result, {**scope, loop.accumulator: max(start, step)}))
    else:
        parts = [_copies(tree, child, scope) for child in children(node)]
        copies = max(parts) if node.call.function == "_?_:_" else sum(parts)
    return 0 if copies <= MOST_COPIES and tree.type_of(node) in _FIXED_SIZE else copies
