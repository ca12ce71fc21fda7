"""Turns a checked expression into one that the CEL library can run."""

from collections.abc import Mapping, Set

from resources.schema.cel.libraries import lists, quantities, strings
from resources.schema.cel.tree import Expr, Node, Tree, children, kind_of, walk


def rewrite(tree: Tree, renamed: Set[str], results: Mapping[str, str]) -> None:
    """`renamed` holds the overloads that run under their id; `results`, the result type of each Python overload."""
    for node in walk(tree.root):
        if kind_of(node) == "loop":
            _collect_map_entries(tree, node.loop)
        elif kind_of(node) == "call":
            overloads, function = tree.overloads_of(node), node.call.function
            if len(overloads) == 1 and overloads[0] in renamed:
                node.call.function = overloads[0]
            elif overloads and results.get(overloads[0], "").startswith("optional_type"):
                node.CopyFrom(_call(tree, "optional.ofNonZeroValue", node))
            elif _needs_stand_in(node.call):
                node.call.function = f"@{function}"
            elif function in ("optional.unwrap", "unwrapOpt"):
                node.CopyFrom(_unwrapped(tree, children(node)[0]))
            elif function in ("_==_", "_!=_") and all(tree.type_of(a) == quantities.QUANTITY for a in node.call.args):
                equal = _call(tree, quantities.EQUALS.name, *node.call.args)
                node.CopyFrom(equal if function == "_==_" else _call(tree, "!_", equal))


def _needs_stand_in(call: Node) -> bool:
    if call.function in ("contains", "indexOf", "lastIndexOf", "split"):
        sought = call.args[0]
        return kind_of(sought) != "constant" or len(sought.constant.string) > strings.SHORT_NEEDLE
    return call.function in ("replace", "join") and len(call.args) > 0


def _call(tree: Tree, function: str, *arguments: Node) -> Node:
    return tree.new(call={"function": function, "args": arguments})


def _unwrapped(tree: Tree, optionals: Node) -> Node:
    """A loop that appends `[?item]` for each item."""
    present = tree.new(list={"elements": [tree.new(ident={"name": "@item"})], "optional_indices": [0]})
    empty = tree.new(list={})
    return tree.new(
        loop={
            "variable": "@item",
            "range": optionals,
            "accumulator": "@values",
            "start": empty,
            "condition": _call(tree, "_==_", tree.new(constant={"int": 0}), tree.new(constant={"int": 0})),
            "step": _call(tree, "_+_", tree.new(ident={"name": "@values"}), present),
            "result": tree.new(ident={"name": "@values"}),
        }
    )


def _collect_map_entries(tree: Tree, loop: Node) -> None:
    """The library has no code behind `transformMap` and its kin, so gather the entries and merge them once."""
    step = loop.step.call.args[1] if loop.step.call.function == "_?_:_" else loop.step
    if step.call.function == "cel.@mapInsert":
        gathered, *given = step.call.args
        entry = given[0] if len(given) == 1 else tree.new(struct={"entries": [{"key": given[0], "value": given[1]}]})
        step.CopyFrom(_call(tree, "_+_", gathered, tree.new(list={"elements": [entry]})))
        loop.start.CopyFrom(Expr(id=loop.start.id, list={}))
        loop.result.CopyFrom(_call(tree, lists.MERGE.name, loop.result))
