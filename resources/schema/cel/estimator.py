"""The worst-case cost of an expression, reckoned as Kubernetes reckons it.

Kubernetes knows the size of a literal, of a value that it can trace to the schema, and of some results. Any other
size is unbounded. Where its reckoning is not known here, the estimate is the lower one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from threading import Lock

from cel_expr_python import cel

from resources.schema.cel.libraries import Environment
from resources.schema.cel.prices import PRICES, UNBOUNDED, Operand, Price
from resources.schema.cel.sizes import Bounds
from resources.schema.cel.tree import Node, Tree, children, kind_of

_NEW_LIST, _NEW_MAP = 10, 30
_KEY = Bounds({"type": "string", "maxLength": 0})  # Kubernetes gives a map's keys no size
_SCALARS = frozenset({"bool", "int", "uint", "double", "timestamp", "duration"})
# Calls whose result Kubernetes cannot bound. Other results that a price leaves open count as empty.
_OPEN_ENDED = frozenset(
    {"string", "format", "charAt", "getScheme", "getHost", "getHostname", "getPort", "getEscapedPath", "getQuery"}
    | {"ip", "cidr", "quantity", "semver", "validate", "optional.none"}
)
_checking = Lock()
_SIZED = ("string", "bytes", "list", "map")


@dataclass(frozen=True, slots=True)
class _Value:
    cost: int = 0
    kind: str = "dyn"
    size: int = 0
    bounds: Bounds | None = None
    literal: int | None = None
    computed_texts: bool = False  # a list of strings that no schema limits
    inside: Bounds | None = None  # of an optional's value


def _described(bounds: Bounds | None, cost: int) -> _Value:
    return _Value(cost, bounds.kind, bounds.size, bounds) if bounds else _Value(cost)


def _field(bounds: Bounds | None, name: str) -> Bounds | None:
    return bounds.fields.get(name) if bounds else None


def _item(container: _Value, cost: int = 0) -> _Value:
    return _described(container.bounds and container.bounds.item, cost)


def _untraced(value: _Value) -> _Value:
    """The value has its type, but Kubernetes loses track of its limits."""
    return _Value(value.cost, value.kind, UNBOUNDED if value.kind in _SIZED else 0)


def _operand(value: _Value) -> Operand:
    item = _Value(kind="string", size=UNBOUNDED) if value.computed_texts else _item(value)
    return Operand(value.kind, value.size, item.kind, item.size, value.literal)


def _kind_from_type(spelled: str) -> str:
    if spelled in _SCALARS:
        return "scalar"
    return "opaque" if "." in spelled.partition("<")[0] else spelled.partition("<")[0]


Scope = Mapping[str, _Value]


class _Estimator:
    def __init__(self, tree: Tree, root: _Value) -> None:
        self._tree, self._root = tree, root

    def visit(self, node: Node, scope: Scope) -> _Value:
        value: _Value = getattr(self, f"_{kind_of(node)}")(node, scope)
        if value.kind == "dyn" and value.bounds is None:
            value = replace(value, kind=_kind_from_type(self._tree.type_of(node)))
        size = 1 if value.kind == "scalar" and value.bounds is None else value.size
        texts = value.bounds is None and self._tree.type_of(node) == "list<string>"
        return replace(value, cost=min(value.cost, UNBOUNDED), size=min(size, UNBOUNDED), computed_texts=texts)

    def _constant(self, node: Node, _: Scope) -> _Value:
        constant = node.constant
        if constant.HasField("string") or constant.HasField("bytes"):
            length = len(constant.string or constant.bytes)
            return _Value(size=length, literal=length)
        return _Value(size=1, literal=constant.int if constant.HasField("int") else None)

    def _ident(self, node: Node, scope: Scope) -> _Value:
        return replace(scope.get(node.ident.name, _Value()), cost=1)

    def _select(self, node: Node, scope: Scope) -> _Value:
        operand = self.visit(node.select.operand, scope)
        if node.select.test_only:
            return _Value(operand.cost)
        if operand.kind == "map":
            return _untraced(_item(operand, operand.cost + 1))
        return _described(_field(operand.bounds, node.select.field), operand.cost + (operand.kind == "object"))

    def _list(self, node: Node, scope: Scope) -> _Value:
        return _Value(_NEW_LIST + self._total(node, scope), "list", len(node.list.elements))

    def _struct(self, node: Node, scope: Scope) -> _Value:
        return _Value(_NEW_MAP + self._total(node, scope), "map", len(node.struct.entries))

    def _total(self, node: Node, scope: Scope) -> int:
        return sum(self.visit(child, scope).cost for child in children(node))

    def _call(self, node: Node, scope: Scope) -> _Value:
        function, operands = node.call.function, [self.visit(child, scope) for child in children(node)]
        cost = sum(operand.cost for operand in operands)
        match function, operands:
            case "_?_:_", [condition, one, other]:
                kind = one.kind if one.kind == other.kind else "dyn"
                return _Value(condition.cost + max(one.cost, other.cost), kind, max(one.size, other.size))
            case "_[_]", [container, _]:
                return _item(container, cost + 1)
            case "_?._", [container, _]:
                member = _field(container.bounds or container.inside, node.call.args[1].constant.string)
                return _Value(cost + 1, size=_untraced(_described(member, 0)).size, inside=member)
            case "value" | "orValue", [optional, *_]:
                return _untraced(_described(optional.inside or optional.bounds, cost + 1))
            case "string", [_Value(kind="dyn") as inner]:
                return _Value(cost + 1, size=inner.size)
            case "matches", _ if not node.call.HasField("target"):  # Kubernetes prices only the method by size.
                return _Value(cost + 1)
            case "dyn", [inner]:
                return _Value(cost + 1, size=inner.size)
        price = PRICES[function](*map(_operand, operands)) if function in PRICES else Price()
        if price.size is not None:
            kinds = [operand.kind for operand in operands if operand.kind != "dyn"]
            return _Value(cost + price.cost, kinds[0] if function == "_+_" else "dyn", price.size)
        open_ended = function in _OPEN_ENDED and self._tree.type_of(node) != "dyn"
        return _Value(cost + price.cost, size=UNBOUNDED if open_ended else 0)

    def _loop(self, node: Node, scope: Scope) -> _Value:
        loop = node.loop
        source, start = self.visit(loop.range, scope), self.visit(loop.start, scope)
        if loop.variable == "#unused":  # It only names a value, as `optMap` does.
            result = self.visit(loop.result, {**scope, loop.accumulator: _Value()})
            return _Value(result.cost, result.kind)
        outer = {**scope, loop.accumulator: start}
        # Kubernetes takes each item of a computed list to be as large as `self`.
        item = _item(source) if source.bounds else _Value(size=self._root.size)
        key = _described(_KEY, 0) if source.kind == "map" else _Value(kind="scalar")
        if loop.second_variable:
            inner = {**outer, loop.variable: key, loop.second_variable: item}
        else:
            inner = {**outer, loop.variable: key if source.kind == "map" else item}
        each = self.visit(loop.condition, inner).cost + self.visit(loop.step, inner).cost
        result = self.visit(loop.result, outer)
        return _Value(source.cost + start.cost + source.size * each + result.cost, result.kind, source.size)


@cache
def _environment() -> Environment:
    return Environment({"self": cel.Type.DYN, "oldSelf": cel.Type.DYN})


@lru_cache(maxsize=256)
def _tree(expression: str) -> Tree:
    with _checking:
        return _environment().check(expression)


def worst_cost(expression: str, bounds: Bounds) -> int:
    """Of one evaluation, with `self` and `oldSelf` within these bounds; 0 if the expression does not compile."""
    try:
        tree = _tree(expression)
    except RuntimeError:
        return 0
    value = _described(bounds, 0)
    return _Estimator(tree, value).visit(tree.root, {"self": value, "oldSelf": value}).cost
