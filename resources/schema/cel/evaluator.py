"""Turns a checked tree into closures that count its cost in Kubernetes' units. The CEL library counts none.

What is sure to run is paid for at once: on entering the expression, a branch, or a turn of a loop. A function whose
work grows with its arguments charges for that before it builds its result, so the cost bounds memory too.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

from resources.schema.cel.libraries.dispatch import Dispatcher, dispatcher
from resources.schema.cel.libraries.regex import SEARCHES, charge_compiling
from resources.schema.cel.runtime import (
    CLASSES,
    NO_OVERLOAD,
    NONE,
    NUMBERS,
    Frame,
    Optional,
    Type,
    UInt,
    equal,
    type_name,
)
from resources.schema.cel.tree import Node, Tree, children, kind_of

Step = Callable[[Frame], Any]
Scope = Mapping[str, int]  # where the frame holds each variable of the loops around a node

_NEW_LIST, _NEW_MAP = 10, 30
_QUANTIFIER_TURN = 3  # reading the accumulator twice, and testing it
_ACCUMULATORS = ("@result", "__result__")
_KEYS = frozenset({str, int, UInt, bool})
_MISSING: Any = object()


def plan(tree: Tree) -> Step:
    """Raises ValueError for a tree that cannot run."""
    return _Planner(tree).metered(tree.root, {})


class _Planner:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._slots = tree, count()
        self._cost = 0  # of the nodes planned so far in the current branch

    def metered(self, node: Node, scope: Scope) -> Step:
        step, cost = self._branch(node, scope)

        def run(frame: Frame) -> Any:
            frame.left -= cost
            return step(frame)

        return run if cost else step

    def _branch(self, node: Node, scope: Scope) -> tuple[Step, int]:
        outer, self._cost = self._cost, 0
        step = self._plan(node, scope)
        cost, self._cost = self._cost, outer
        return step, cost

    def _plan(self, node: Node, scope: Scope) -> Step:
        step: Step = getattr(self, f"_{kind_of(node)}")(node, scope)
        return step

    def _constant(self, node: Node, _: Scope) -> Step:
        value = _literal(node)
        return lambda _: value

    def _ident(self, node: Node, scope: Scope) -> Step:
        self._cost += 1
        name = node.ident.name.removeprefix(".")
        if (slot := scope.get(node.ident.name)) is not None:
            return lambda frame: frame.values[slot]
        if name in CLASSES:
            return lambda _: Type(name)

        def read(frame: Frame) -> Any:
            try:
                return frame.values[name]
            except KeyError:
                raise ValueError(f'no such attribute: "{name}"') from None

        return read

    def _select(self, node: Node, scope: Scope) -> Step:
        operand, name = self._plan(node.select.operand, scope), node.select.field
        if node.select.test_only:
            return lambda frame: (
                name in value if type(value := operand(frame)) is dict else _optional_member(value, name) is not NONE
            )
        self._cost += 1
        return lambda frame: (
            value[name] if type(value := operand(frame)) is dict and name in value else _member(value, name)
        )

    def _list(self, node: Node, scope: Scope) -> Step:
        elements, optional = node.list.elements, set(node.list.optional_indices)
        if elements and not optional and all(kind_of(each) == "constant" for each in elements):
            constant = [_literal(each) for each in elements]
            return lambda _: constant
        self._cost += max(_NEW_LIST, len(elements))
        items = [self._plan(each, scope) for each in elements]
        if not optional:
            return lambda frame: [item(frame) for item in items]
        return lambda frame: [
            value for at, item in enumerate(items) if (value := _given(item(frame), at in optional)) is not _MISSING
        ]

    def _struct(self, node: Node, scope: Scope) -> Step:
        if not self._tree.type_of(node).startswith("map"):
            raise ValueError("an expression cannot build a protobuf message")
        self._cost += max(_NEW_MAP, len(node.struct.entries))
        entries = [(self._plan(e.key, scope), self._plan(e.value, scope), e.optional) for e in node.struct.entries]

        def build(frame: Frame) -> Any:
            pairs = [(key(frame), _given(value(frame), optional)) for key, value, optional in entries]
            return {_key(key): value for key, value in pairs if value is not _MISSING}

        return build

    def _call(self, node: Node, scope: Scope) -> Step:
        function, operands = node.call.function, children(node)
        # Kubernetes charges for neither literals nor these operators, so a loop over a long chain of them has no bound.
        if function in ("_&&_", "_||_"):
            self._cost += sum(kind_of(each) == "constant" for each in operands)
            return _logical(function == "_||_", self._plan(operands[0], scope), *self._branch(operands[1], scope))
        if function == "_?_:_":
            self._cost += kind_of(operands[0]) == "constant"
            test, one, other = self._plan(operands[0], scope), *(self.metered(each, scope) for each in operands[1:])
            return lambda frame: one(frame) if _boolean(test(frame)) else other(frame)
        if function in ("or", "orValue"):
            return _fallback(function == "orValue", self._plan(operands[0], scope), self.metered(operands[1], scope))
        self._cost += 1
        steps = [self._plan(each, scope) for each in operands]
        if function == "_+_" and operands[0].ident.name in _ACCUMULATORS and kind_of(operands[1]) == "list":
            return lambda frame: steps[0](frame).__iadd__(steps[1](frame))
        if function == "cel.@mapInsert":
            return lambda frame: _insert(frame, *(step(frame) for step in steps))
        if function in SEARCHES and kind_of(operands[1]) != "constant":
            steps[1] = _computed_pattern(steps[1])
        if function in _OPERATORS:
            return _OPERATORS[function](*steps)
        return _applied(dispatcher(function, self._tree.overloads_of(node)), steps)

    def _loop(self, node: Node, scope: Scope) -> Step:
        loop = node.loop
        first, second, accumulator = (next(self._slots) for _ in range(3))
        outer = {**scope, loop.accumulator: accumulator}
        inner = {**outer, loop.variable: first, loop.second_variable: second}
        source, paired = self._plan(loop.range, scope), bool(loop.second_variable)

        def turns(frame: Frame, container: Any, cost: int) -> Iterable[None]:
            if not isinstance(container, list | dict):
                raise ValueError(f"{NO_OVERLOAD}: cannot loop over {type_name(container)}")
            values = frame.values
            for item in (
                (container.items() if type(container) is dict else enumerate(container)) if paired else container
            ):
                frame.charge(cost)
                if paired:
                    values[first], values[second] = item
                else:
                    values[first] = item
                yield None

        if loop.step.call.function in ("_&&_", "_||_"):
            self._cost += 1
            test, cost = self._branch(loop.step.call.args[1], inner)
            decisive = loop.step.call.function == "_||_"
            return lambda frame: _quantify(frame, decisive, test, turns(frame, source(frame), cost + _QUANTIFIER_TURN))
        start, result = self._plan(loop.start, scope), self._plan(loop.result, outer)
        step, cost = self._branch(loop.step, inner)

        def fold(frame: Frame) -> Any:
            container, values = source(frame), frame.values
            values[accumulator] = start(frame)
            for _ in turns(frame, container, cost or 1):
                values[accumulator] = step(frame)
            return result(frame)

        return fold


def _literal(node: Node) -> Any:
    ((described, value),) = node.constant.ListFields()
    return None if described.name == "null" else UInt(value) if described.name == "uint" else value


def _boolean(value: Any) -> bool:
    if value is True or value is False:
        return value
    raise ValueError(NO_OVERLOAD)


def _logical(decisive: bool, left: Step, right: Step, cost: int) -> Step:
    """Either operand settles the result by being `decisive`, even if the other fails."""
    neutral = not decisive

    def run(frame: Frame) -> Any:
        fault = NO_OVERLOAD
        try:
            if (first := left(frame)) is decisive:
                return decisive
        except ValueError as error:
            first, fault = None, str(error)
        frame.left -= cost
        try:
            second = right(frame)
        except ValueError:
            if first is neutral:
                raise
            second = None
        if second is decisive:
            return decisive
        if first is neutral and second is neutral:
            return neutral
        raise ValueError(fault)

    return run


def _quantify(frame: Frame, decisive: bool, test: Step, turns: Iterable[None]) -> bool:
    """`all` and `exists`, which absorb errors as `&&` and `||` do."""
    fault = None
    for _ in turns:
        try:
            if _boolean(test(frame)) is decisive:
                return decisive
        except ValueError as error:
            fault = fault or str(error)
    if fault is not None:
        raise ValueError(fault)
    return not decisive


def _fallback(unwraps: bool, first: Step, otherwise: Step) -> Step:
    def run(frame: Frame) -> Any:
        optional = first(frame)
        if (value := _given(optional, True)) is _MISSING:
            return otherwise(frame)
        return value if unwraps else optional

    return run


def _given(value: Any, is_optional: bool) -> Any:
    if not is_optional:
        return value
    if type(value) is not Optional:
        raise ValueError(NO_OVERLOAD)
    return _MISSING if value is NONE else value.value


def _key(key: Any) -> Any:
    if type(key) not in _KEYS:
        raise ValueError(f"a map cannot have a key of type {type_name(key)}")
    return key


def _insert(frame: Frame, built: dict[Any, Any], *given: Any) -> dict[Any, Any]:
    """Takes a key and its value, or a map of them."""
    entries = given[0] if len(given) == 1 else {_key(given[0]): given[1]}
    if type(entries) is not dict:
        raise ValueError(NO_OVERLOAD)
    frame.charge(len(entries))
    if not built.keys().isdisjoint(entries):
        raise ValueError("insert failed: the key already exists")
    built.update(entries)
    return built


def _lookup(container: Any, key: Any) -> Any:
    if type(container) is dict:
        return container.get(key, _MISSING) if type(key) in _KEYS or type(key) is float else _MISSING
    if not isinstance(container, list):
        return _MISSING
    if type(key) not in NUMBERS or key % 1:
        raise ValueError(f"unsupported index type '{type_name(key)}' in list")
    return container[int(key)] if 0 <= key < len(container) else _MISSING


def _member(container: Any, key: Any) -> Any:
    if type(container) is Optional:
        return _optional_member(container, key)
    if (found := _lookup(container, key)) is _MISSING:
        shown = key[:200] if type(key) is str else key if type(key) in NUMBERS else type_name(key)
        raise ValueError(f"{'index out of bounds' if isinstance(container, list) else 'no such key'}: {shown}")
    return found


def _optional_member(container: Any, key: Any) -> Optional:
    found = _lookup(container.value if type(container) is Optional else container, key)
    return NONE if found is _MISSING else Optional(found)


def _computed_pattern(step: Step) -> Step:
    def run(frame: Frame) -> Any:
        if type(pattern := step(frame)) is str:
            charge_compiling(frame, pattern)
        return pattern

    return run


def _applied(function: Dispatcher, steps: list[Step]) -> Step:
    def unary(frame: Frame) -> Any:
        only = steps[0](frame)
        return function[(type(only),)](frame, only)

    def binary(frame: Frame) -> Any:
        left, right = steps[0](frame), steps[1](frame)
        return function[type(left), type(right)](frame, left, right)

    def other(frame: Frame) -> Any:
        arguments = [step(frame) for step in steps]
        return function[tuple(map(type, arguments))](frame, *arguments)

    return {1: unary, 2: binary}.get(len(steps), other)


# These take operands of any type, so they need no choice of overload.
_OPERATORS: dict[str, Callable[..., Step]] = {
    "_==_": lambda left, right: lambda frame: equal(frame, left(frame), right(frame)),
    "_!=_": lambda left, right: lambda frame: not equal(frame, left(frame), right(frame)),
    "!_": lambda operand: lambda frame: not _boolean(operand(frame)),
    "_[_]": lambda container, key: lambda frame: _member(container(frame), key(frame)),
    **dict.fromkeys(
        ("_[?_]", "_?._"), lambda container, key: lambda frame: _optional_member(container(frame), key(frame))
    ),
}
