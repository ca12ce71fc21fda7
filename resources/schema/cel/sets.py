"""Gives `==` and `+` their meaning on a set list, which the CEL library takes for an ordinary list.

As in Kubernetes, the left operand decides: order does not count, and `+` adds only what is missing.
"""

from collections.abc import Mapping

from cel_expr_python import cel

from resources.machinery.meta import Object
from resources.schema.cel import shapes
from resources.schema.cel.entries import VARIABLES
from resources.schema.cel.libraries import Environment
from resources.schema.cel.tree import Node, Tree, children, kind_of

_LEFT, _RIGHT, _ITEM, _FOUND = "@left", "@right", "@item", "@found"  # names that no rule can write


class SetEnvironment(Environment):
    """For the rules of one schema."""

    def __init__(self, schema: Object, optional_old: bool) -> None:
        super().__init__(dict.fromkeys(VARIABLES, cel.Type.DYN))
        self._schemas = {"self": schema, "oldSelf": {"type": "array", "items": schema} if optional_old else schema}

    def check(self, expression: str) -> Tree:
        tree = super().check(expression)
        _adapt(tree, tree.root, self._schemas)
        return tree


def _adapt(tree: Tree, node: Node, scope: Mapping[str, Object]) -> Object:
    """Rewrite the node, and return the schema of its value, which is empty if the value is not from the object."""
    kind = kind_of(node)
    if kind == "ident":
        return scope.get(node.ident.name, {})
    if kind == "loop":
        _adapt_loop(tree, node.loop, scope)
        return {}
    left, *_ = [_adapt(tree, child, scope) for child in children(node)] or [{}]
    if kind == "select":
        return _selected(left, node.select.field)
    match node.call.function:
        case "_?._":
            return _selected(left, node.call.args[1].constant.string)
        case "_[_]" | "_[?_]":
            return shapes.members(left)
        case "value" | "orValue":
            return left
        case "_==_" | "_!=_" if shapes.is_set(left) and _may_be_list(tree, node.call.args[1]):
            equal = _with_operands(tree, node, _same_items(tree))
            node.CopyFrom(equal if node.call.function == "_==_" else _call(tree, "!_", equal))
        case "_+_" if shapes.is_set(left):
            node.CopyFrom(_with_operands(tree, node, _call(tree, "_+_", _LEFT, _missing(tree))))
            return left
    return {}


def _with_operands(tree: Tree, call: Node, result: Node) -> Node:
    """`result`, with the call's operands evaluated once and named. A loop over nothing is how CEL binds a name."""
    for name, operand in zip((_LEFT, _RIGHT), call.call.args, strict=True):
        result = _loop(tree, tree.new(list={}), name, operand, tree.new(ident={"name": name}), result)
    return result


def _same_items(tree: Tree) -> Node:
    same_size = _call(tree, "_==_", _call(tree, "size", _LEFT), _call(tree, "size", _RIGHT))
    none_missing = _call(tree, "_==_", _missing(tree), tree.new(list={}))
    return _call(tree, "_||_", _call(tree, "_==_", _LEFT, _RIGHT), _call(tree, "_&&_", same_size, none_missing))


def _missing(tree: Tree) -> Node:
    """The items that only the right has. Going through the left too lets the limit on iterations bound the search."""
    is_new = _call(tree, "!_", _call(tree, "@in", _ITEM, _LEFT))
    added = _call(tree, "_+_", _FOUND, tree.new(list={"elements": [tree.new(ident={"name": _ITEM})]}))
    step = _call(tree, "_?_:_", is_new, added, _FOUND)
    items = _call(tree, "_+_", _LEFT, _RIGHT)
    return _loop(tree, items, _FOUND, tree.new(list={}), step, tree.new(ident={"name": _FOUND}))


def _loop(tree: Tree, items: Node, accumulator: str, start: Node, step: Node, result: Node) -> Node:
    always = _call(tree, "_==_", tree.new(constant={"int": 0}), tree.new(constant={"int": 0}))
    parts = {"range": items, "start": start, "condition": always, "step": step, "result": result}
    return tree.new(loop={"variable": _ITEM, "accumulator": accumulator, **parts})


def _call(tree: Tree, function: str, *arguments: Node | str) -> Node:
    nodes = [tree.new(ident={"name": each}) if isinstance(each, str) else each for each in arguments]
    return tree.new(call={"function": function, "args": nodes})


def _adapt_loop(tree: Tree, loop: Node, scope: Mapping[str, Object]) -> None:
    container = _adapt(tree, loop.range, scope)
    inner = {**scope, loop.variable: {}}
    if loop.second_variable or shapes.kind_of(container) == "list":
        inner[loop.second_variable or loop.variable] = shapes.members(container)
    for part in (loop.start, loop.condition, loop.step, loop.result):
        _adapt(tree, part, inner)


def _selected(schema: Object, name: str) -> Object:
    return next((inner for spelling, _, inner in shapes.fields(schema) if spelling == name), shapes.members(schema))


def _may_be_list(tree: Tree, node: Node) -> bool:
    return tree.type_of(node).startswith(("list", "dyn"))
