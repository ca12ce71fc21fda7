"""Compiles expressions with Kubernetes' libraries.

The CEL library checks opaque, generic and optional types but cannot pass them to Python. So an expression is checked
in an environment of declarations, and runs in a second one that holds the implementations under plainer types.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import permutations
from typing import Any

import orjson
from cel_expr_python import cel

from resources.schema.cel.chains import balanced
from resources.schema.cel.libraries import (
    addresses,
    authorization,
    checks,
    formats,
    lists,
    quantities,
    regex,
    semver,
    sets,
    strings,
    urls,
)
from resources.schema.cel.libraries.overloads import Overload, overload
from resources.schema.cel.libraries.rewrites import rewrite
from resources.schema.cel.tree import Tree, walk
from resources.schema.cel.values import untyped

_STANDARD = [
    {"name": "strings", "version": 2},
    *({"name": name} for name in ("optional", "two-var-comprehensions")),
]
_OVERLOADS = [
    each
    for module in (lists, sets, regex, urls, addresses, quantities, formats, semver, authorization)
    for each in module.OVERLOADS
]
_RESULTS = {each.id: each.result for each in _OVERLOADS}
_CONTAINER_OVERLOADS = frozenset(each.id for each in (*lists.OVERLOADS, *sets.OVERLOADS))
_TIMES = {"google.protobuf.Duration": cel.Type.DURATION, "google.protobuf.Timestamp": cel.Type.TIMESTAMP}
_PLAIN_TYPES = _TIMES | {
    name: getattr(cel.Type, name.upper()) for name in ("bool", "int", "uint", "double", "string", "bytes", "dyn")
}

# Declarations alone: the library's own code, or a rewrite, stands behind them.
_STRINGS = [
    overload(f"string({kind}) -> string", str)
    for kind in (*_PLAIN_TYPES, addresses.IP, addresses.CIDR)
    if kind != "dyn"
]
_UNWRAPS = [
    overload("optional.unwrap(list<optional_type<~T>>) -> list<~T>", list),
    overload("list<optional_type<~T>> .unwrapOpt() -> list<~T>", list),
]
_MIXED_COMPARISONS = [
    Overload(f"{name}_{left}_{right}", f"_{sign}_", False, (left, right), "bool", bool)
    for name, sign in {"less": "<", "at_most": "<=", "greater": ">", "at_least": ">="}.items()
    for left, right in permutations(("int", "uint", "double"), 2)
]
# A configuration cannot add to a function that a standard library declares, but an extension can.
_SHARED_NAMES = ("indexOf", "lastIndexOf")


def _runtime_type(spelled: str) -> cel.Type:
    if spelled.startswith(("list<", "map<")):
        return cel.Type.LIST if spelled.startswith("list<") else cel.Type.MAP
    return _PLAIN_TYPES.get(spelled, cel.Type.BYTES)


def _converted(function: Callable[..., Any], *arguments: Any) -> Any:
    return untyped(function(*arguments))


def _extension(overloads: Iterable[Overload]) -> cel.CelExtension:
    functions = defaultdict(list)
    for each in overloads:
        parameters = [_runtime_type(parameter) for parameter in each.parameters]
        result, run = _runtime_type(each.result), each.implementation
        if each.result not in ("bool", "int", "uint", "double"):
            result, run = cel.Type.DYN, partial(_converted, run)
        functions[each.name].append(cel.Overload(each.id, result, parameters, each.is_member, impl=run))
    return cel.CelExtension("kubernetes", [cel.FunctionDecl(name, found) for name, found in functions.items()])


@cache
def _declarations() -> dict[str, Any]:
    functions = defaultdict(list)
    for each in (*_OVERLOADS, *_STRINGS, *_UNWRAPS):
        if each.name not in _SHARED_NAMES:
            receiver = f"{each.parameters[0]}." if each.is_member else ""
            name = each.name.replace(".", r"\.")
            signature = f"{receiver}{name}({','.join(each.parameters[each.is_member :])})"
            functions[each.name].append({"id": each.id, "signature": signature, "return": each.result})
    config = {
        "stdlib": {"exclude_functions": [{"name": "string"}]},
        "extensions": _STANDARD,
        "functions": [{"name": name, "overloads": found} for name, found in functions.items()],
    }
    additions = [*_MIXED_COMPARISONS, *(each for each in _OVERLOADS if each.name in _SHARED_NAMES)]
    return {"config": cel.NewEnvConfigFromYaml(orjson.dumps(config).decode()), "extensions": [_extension(additions)]}


@cache
def _implementations() -> tuple[dict[str, Any], frozenset[str]]:
    """The settings, and the overloads that run under their id because they look like another at run time."""
    alike = defaultdict(list)
    for each in (*_OVERLOADS, *strings.OVERLOADS, lists.MERGE, quantities.EQUALS):
        alike[each.name, each.is_member, *(_runtime_type(kind).name() for kind in each.parameters)].append(each)
    renamed = [replace(each, name=each.id) for group in alike.values() if len(group) > 1 for each in group]
    named = [
        replace(first, id=f"{first.id}_dynamic", result="dyn") if others else first for first, *others in alike.values()
    ]
    config = cel.NewEnvConfigFromYaml(orjson.dumps({"extensions": _STANDARD}).decode())
    return {"config": config, "extensions": [_extension([*named, *renamed])]}, frozenset(each.id for each in renamed)


class Environment:
    """Like `cel.Env`, its methods raise RuntimeError for an expression that does not compile."""

    def __init__(self, variables: Mapping[str, cel.Type], descriptor_pool: Any = None) -> None:
        settings, self._renamed = _implementations()
        self._checker = cel.NewEnv(descriptor_pool, variables=variables, **_declarations())
        # The library converts a variable's value by its declared type, and has no way to an opaque one.
        self.runtime = cel.NewEnv(descriptor_pool, variables=dict.fromkeys(variables, cel.Type.DYN), **settings)

    def check(self, expression: str) -> Tree:
        tree = Tree(self._checked(expression).serialize())
        try:
            checks.check_literals(tree)
            checks.check_optionals(tree, _CONTAINER_OVERLOADS)
        except ValueError as error:
            raise RuntimeError(str(error)) from None
        return tree

    def compile(self, expression: str) -> cel.Expression:
        tree = self.check(expression)
        self._check_times(tree)
        rewrite(tree, self._renamed, _RESULTS)
        return self.runtime.deserialize(tree.serialize())

    def _checked(self, expression: str) -> cel.Expression:
        try:
            return self._checker.compile(expression)
        except RuntimeError as error:
            if "recursion" not in str(error):
                raise
        return self._checker.compile(balanced(expression))

    def _check_times(self, tree: Tree) -> None:
        for node in walk(tree.root):
            if node.call.function in ("duration", "timestamp") and node.call.args[0].constant.HasField("string"):
                text = node.call.args[0].constant.string
                if _converter(node.call.function).eval(data={"text": text}).type() == cel.Type.ERROR:
                    raise RuntimeError(f"{text!r} is not a valid {node.call.function}")


@cache
def _converter(function: str) -> cel.Expression:
    return cel.NewEnv(variables={"text": cel.Type.STRING}).compile(f"{function}(text)")
