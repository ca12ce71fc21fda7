"""Compiles the expressions of admission policies and of match conditions.

`request` and `namespaceObject` are checked as typed objects, and run as maps. A policy's variable is declared under
the qualified name `variables.NAME`, with the type of its expression. The type checker takes no optional variable, so
one that holds an optional travels as a list of at most one item.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from resources.concurrency.event_loop import require_thread
from resources.machinery.meta import Object
from resources.schema.cel.engine import CelError, Program, Result, compile_in, type_in
from resources.schema.cel.references import names_in, substitute_fields

if TYPE_CHECKING:
    from resources.schema.cel.libraries import Environment

REQUEST_INPUTS = ("object", "oldObject", "request", "namespaceObject", "authorizer")
VARIABLES = "variables"

_OPTIONAL = "optional_type<"
_STRING = {"type": "string"}
_STRINGS = {"type": "array", "items": _STRING}
_INTEGER = {"type": "integer"}
_TIME = {"type": "string", "format": "date-time"}


def _record(strings: str = "", **others: Object) -> Object:
    return {"type": "object", "properties": dict.fromkeys(strings.split(), _STRING) | others}


def _map_of(member: Object) -> Object:
    return {"type": "object", "additionalProperties": member}


_TYPED_INPUTS = {
    "request": _record(
        "subResource requestSubResource name namespace operation",
        kind=_record("group version kind"),
        requestKind=_record("group version kind"),
        resource=_record("group version resource"),
        requestResource=_record("group version resource"),
        userInfo=_record("username uid", groups=_STRINGS, extra=_map_of(_STRINGS)),
        dryRun={"type": "boolean"},
        options={"x-kubernetes-int-or-string": True},  # the one schema whose values are dynamically typed
    ),
    "namespaceObject": _record(
        metadata=_record(
            "name generateName namespace UID resourceVersion",
            labels=_map_of(_STRING),
            annotations=_map_of(_STRING),
            creationTimestamp=_TIME,
            deletionTimestamp=_TIME,
            deletionGracePeriodSeconds=_INTEGER,
            generation=_INTEGER,
            finalizers=_STRINGS,
        ),
        spec=_record(finalizers=_STRINGS),
        status=_record(
            "phase",
            conditions={"type": "array", "items": _record("type status reason message", lastTransitionTime=_TIME)},
        ),
    ),
}


@dataclass(frozen=True, slots=True, eq=False)
class Expression:
    program: Program | None
    fault: str = ""  # why there is no program
    type: str = "dyn"
    variables: Mapping[str, "Expression"] = field(default_factory=dict)  # those that it names


@dataclass(frozen=True, slots=True)
class Scope:
    """What an expression may name."""

    inputs: tuple[str, ...] = REQUEST_INPUTS
    variables: Mapping[str, Expression] = field(default_factory=dict)

    def without(self, name: str) -> "Scope":
        return replace(self, inputs=tuple(each for each in self.inputs if each != name))

    def compile(self, text: str, result: Result) -> Expression:
        used: dict[str, Expression] = {}

        def select(name: str, manner: str) -> str:
            selection = f"{VARIABLES}.{name}"
            if name not in self.variables:
                return selection
            if manner == "has":
                return "true"
            used[name] = self.variables[name]
            if used[name].type.startswith(_OPTIONAL):
                selection += "[?0]"
            return selection if manner == "." else f"optional.of({selection})"

        text = substitute_fields(text, VARIABLES, select) if self.variables else text
        declared = tuple((f"{VARIABLES}.{name}", _carried(each.type)) for name, each in used.items())
        return replace(_compile(text, self.inputs, declared, result), variables=used)


def _carried(spelled: str) -> str:
    """The type under which a variable's value is handed to other expressions."""
    if spelled.startswith(_OPTIONAL):
        return f"list<{_carried(spelled.removeprefix(_OPTIONAL)[:-1])}>"
    return "dyn" if "schema_types." in spelled or not {"null", "type"}.isdisjoint(names_in(spelled)) else spelled


@lru_cache(maxsize=2048)
def _compile(text: str, inputs: tuple[str, ...], declared: tuple[tuple[str, str], ...], result: Result) -> Expression:
    require_thread()
    names = names_in(text)
    try:
        dynamic = _dynamic_environment(inputs, declared)
        typed = dynamic if names.isdisjoint(_TYPED_INPUTS) else _typed_environment(inputs, declared, names)
        spelled = type_in(typed, text, result)
        if spelled.startswith(_OPTIONAL):
            text = f"[?({text}\n)]"
        return Expression(compile_in(dynamic, text, (*inputs, VARIABLES), result), type=spelled)
    except CelError as error:
        return Expression(None, str(error))


def _types(inputs: Iterable[str], declared: Iterable[tuple[str, str]]) -> dict[str, Any]:
    from cel_expr_python import cel

    from resources.schema.cel.libraries.authorization import AUTHORIZER, RESOURCE_CHECK

    types = dict.fromkeys(inputs, cel.Type.DYN) | {name: cel.Type(spelled) for name, spelled in declared}
    if "authorizer" in types:
        types["authorizer"] = cel.Type.AbstractType(AUTHORIZER)
        types["authorizer.requestResource"] = cel.Type.AbstractType(RESOURCE_CHECK)
    return types


@lru_cache(maxsize=64)
def _dynamic_environment(inputs: tuple[str, ...], declared: tuple[tuple[str, str], ...]) -> "Environment":
    from resources.schema.cel.libraries import Environment

    return Environment(_types(inputs, declared))


def _typed_environment(
    inputs: tuple[str, ...], declared: tuple[tuple[str, str], ...], names: frozenset[str]
) -> "Environment":
    from cel_expr_python import cel

    from resources.schema.cel.libraries import Environment
    from resources.schema.cel.types import declare

    declaration = declare(_record("", **_TYPED_INPUTS), names)
    pool = declaration.descriptor_pool()
    fields = pool.FindMessageTypeByName(declaration.element).fields
    typed = {each.name: cel.Type(each.message_type.full_name) for each in fields if each.message_type}
    return Environment(_types(inputs, declared) | typed, pool)
