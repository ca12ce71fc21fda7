"""Parses and type-checks expressions, with Kubernetes' libraries declared."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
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
    printing,
    quantities,
    regex,
    semver,
    sets,
    standard,
    urls,
)
from resources.schema.cel.libraries.overloads import Overload, metered, overload
from resources.schema.cel.tree import Tree

_STANDARD = [
    {"name": "strings", "version": 2},
    *({"name": name} for name in ("optional", "two-var-comprehensions")),
]
_OVERLOADS = [
    each
    for module in (lists, sets, regex, urls, addresses, quantities, formats, semver, authorization)
    for each in module.OVERLOADS
]
_TIMES = {"google.protobuf.Duration": cel.Type.DURATION, "google.protobuf.Timestamp": cel.Type.TIMESTAMP}
_PLAIN_TYPES = _TIMES | {
    name: getattr(cel.Type, name.upper()) for name in ("bool", "int", "uint", "double", "string", "bytes", "dyn")
}

_STRINGS = [
    overload(f"string({kind}) -> string", printing.text_of)
    for kind in (*_PLAIN_TYPES, addresses.IP, addresses.CIDR)
    if kind != "dyn"
]
_UNWRAPS = [
    metered("optional.unwrap(list<optional_type<~T>>) -> list<~T>", standard.unwrap),
    metered("list<optional_type<~T>> .unwrapOpt() -> list<~T>", standard.unwrap),
]
DECLARED = (*_OVERLOADS, *_STRINGS, *_UNWRAPS)
_MIXED_COMPARISONS = [
    Overload(f"{name}_{left}_{right}", f"_{sign}_", False, (left, right), "bool", bool)
    for name, sign in {"less": "<", "at_most": "<=", "greater": ">", "at_least": ">="}.items()
    for left, right in permutations(("int", "uint", "double"), 2)
]
# A configuration cannot add to a function that a standard library declares, but an extension can.
_SHARED_NAMES = ("indexOf", "lastIndexOf")


def _plain_type(spelled: str) -> cel.Type:
    return cel.Type.LIST if spelled.startswith("list<") else _PLAIN_TYPES[spelled]


def _extension(overloads: Iterable[Overload]) -> cel.CelExtension:
    functions = defaultdict(list)
    for each in overloads:
        parameters = [_plain_type(parameter) for parameter in each.parameters]
        functions[each.name].append(cel.Overload(each.id, _plain_type(each.result), parameters, each.is_member))
    return cel.CelExtension("kubernetes", [cel.FunctionDecl(name, found) for name, found in functions.items()])


@cache
def _declarations() -> dict[str, Any]:
    functions = defaultdict(list)
    for each in DECLARED:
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


class Environment:
    """Like `cel.Env`, its methods raise RuntimeError for an expression that does not compile."""

    def __init__(self, variables: Mapping[str, cel.Type], descriptor_pool: Any = None) -> None:
        self._checker = cel.NewEnv(descriptor_pool, variables=variables, **_declarations())

    def check(self, expression: str) -> Tree:
        tree = Tree(self._checked(expression).serialize())
        try:
            checks.check_literals(tree)
        except ValueError as error:
            raise RuntimeError(str(error)) from None
        return tree

    def _checked(self, expression: str) -> cel.Expression:
        try:
            return self._checker.compile(expression)
        except RuntimeError as error:
            if "recursion" not in str(error):
                raise
        return self._checker.compile(balanced(expression))
