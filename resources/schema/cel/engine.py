"""Compiles and evaluates CEL expressions, from any thread. Every failure is a CelError.

    program = compile_expression("object.spec.replicas > 3", ("object",), bool)
    program.evaluate({"object": deployment})

Variables are dynamically typed. `check_expression` tests an expression against static types without running it.
"""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import NoneType
from typing import TYPE_CHECKING, Any

from resources.concurrency.event_loop import require_thread
from resources.schema.cel.references import Reach, reach_of

if TYPE_CHECKING:
    from cel_expr_python import cel

    from resources.schema.cel.libraries import Environment

ITERATIONS = 10_000  # fixed by the library, for all the loops of one evaluation together
EXPRESSION_LENGTH = 100_000
MESSAGE_LENGTH = 1000

Result = type | tuple[type, ...] | None  # bool, str, int, float, list, dict or NoneType; None accepts anything

_TYPE_NAMES = {bool: "bool", str: "string", int: "int", float: "double", list: "list", dict: "map", NoneType: "null"}
_SCALARS = frozenset({"BOOL", "INT", "UINT", "DOUBLE", "STRING", "TIMESTAMP", "DURATION"})
_STATUS_CODES = re.compile(r"^(?:[A-Z_]{5,}: )+| \[[A-Z_]+\]$")
_EXCERPTS = re.compile(r"\n \|.*")
_POSITIONS = re.compile(r"(?:ERROR: )?<input>:(-?\d+):(-?\d+): ")
_BUILDING_LOOPS = re.compile(r"map|Map|transform")
_compiling = threading.Lock()


class CelError(Exception):
    """The message is for whoever wrote the expression."""


class TooCostly(CelError):
    pass


@dataclass(frozen=True, slots=True)
class Program:
    reach: Mapping[str, Reach]  # the variables that it uses, and the fields that it reads of each
    _expected: Result
    _expression: "cel.Expression"

    def evaluate(self, variables: Mapping[str, Any]) -> Any:
        """Takes and returns JSON values, bytes, datetimes and timedeltas."""
        from resources.schema.cel.values import untyped

        try:
            converted = {name: untyped(variables[name], self.reach[name]) for name in self.reach if name in variables}
        except ValueError as error:
            raise CelError(str(error)) from None
        return self.run(converted)

    def run(self, converted: Mapping[str, Any]) -> Any:
        """Evaluate with variables that `values` has converted."""
        require_thread()
        try:
            result = _plain(self._expression.eval(data=converted))
        except MemoryError:
            raise TooCostly("the expression costs too much: it ran out of memory") from None
        except (RuntimeError, ValueError, OverflowError) as error:
            if "Iteration budget exceeded" in str(error):
                raise TooCostly(f"the expression costs too much: its loops reach {ITERATIONS} iterations") from None
            raise CelError(_readable(str(error))) from None
        if self._expected is not None and not isinstance(result, self._expected):
            raise _wrong_result(self._expected, _TYPE_NAMES.get(type(result), type(result).__name__))
        return result


@lru_cache(maxsize=2048)
def compile_expression(expression: str, variables: tuple[str, ...], result: Result = None) -> Program:
    """A result whose type is only known on evaluation is checked then."""
    return compile_in(_dynamic_environment(variables), expression, variables, result)


def compile_in(environment: "Environment", expression: str, variables: tuple[str, ...], result: Result) -> Program:
    """Like `compile_expression`, in an environment of the caller's own that declares the variables."""
    compiled = _compile(environment, expression)
    result_type = _result_type(compiled)
    if result is not None and result_type not in ("dyn", *_names(result)):
        raise _wrong_result(result, result_type)
    return Program(reach_of(expression, variables), result, compiled)


def check_expression(expression: str, variables: Mapping[str, "cel.Type"], descriptor_pool: Any, result: type) -> None:
    """Raise unless the expression is well typed and its result is sure to be a `result`."""
    from resources.schema.cel.libraries import Environment

    result_type = _result_type(_compile(Environment(variables, descriptor_pool), expression))
    if result_type not in _names(result):
        raise _wrong_result(result, result_type)


def type_in(environment: "Environment", expression: str, result: Result) -> str:
    """The full type of an expression, such as `list<string>`. It must be sure to be a `result`."""
    with _compiler(expression):
        tree = environment.check(expression)
    spelled = tree.type_of(tree.root)
    if result is not None and spelled not in _names(result):
        raise _wrong_result(result, spelled)
    return spelled


@lru_cache(maxsize=32)
def _dynamic_environment(variables: tuple[str, ...]) -> "Environment":
    from cel_expr_python import cel

    from resources.schema.cel.libraries import Environment

    return Environment(dict.fromkeys(variables, cel.Type.DYN))


def _compile(environment: "Environment", expression: str) -> "cel.Expression":
    from resources.schema.cel.growth import grows_too_much

    with _compiler(expression):
        if _BUILDING_LOOPS.search(expression) and grows_too_much(environment.check(expression)):
            raise TooCostly("the expression costs too much: its loops multiply the size of their values")
        return environment.compile(expression)


@contextmanager
def _compiler(expression: str) -> Iterator[None]:
    require_thread()
    if len(expression) > EXPRESSION_LENGTH:
        raise CelError(f"the expression is longer than {EXPRESSION_LENGTH} characters")
    try:
        expression.encode()  # The library answers a lone surrogate with a TypeError.
        with _compiling:
            yield
    except (RuntimeError, ValueError) as error:
        raise CelError(_readable(str(error))) from None


def _result_type(compiled: "cel.Expression") -> str:
    return str(compiled.return_type().name()).partition("<")[0].lower()


def _names(result: type | tuple[type, ...]) -> list[str]:
    return [_TYPE_NAMES[kind] for kind in (result if isinstance(result, tuple) else (result,))]


def _wrong_result(expected: type | tuple[type, ...], found: str) -> CelError:
    return CelError(f"the expression must evaluate to {' or '.join(_names(expected))}, not {found}")


def _plain(value: "cel.Value") -> Any:
    """The library's own `plain_value` crashes on an optional in a map, and drops a reference to None for each null."""
    kind = value.type().name().partition("<")[0]
    if kind in _SCALARS:
        return value.value()
    match kind:
        case "NULL":
            return None
        case "BYTES":
            return bytes(value.value())
        case "LIST":
            return [_plain(item) for item in value.value()]
        case "MAP":
            return {key: _plain(member) for key, member in value.value().items()}
        case "ERROR":
            raise CelError(_readable(value.value()))
    raise CelError(f"the result holds a value of type {kind.lower()}, which exists only inside an expression")


def _readable(message: str) -> str:
    """The library's message on one line, without its status codes and its excerpts of the expression."""
    message = _EXCERPTS.sub("", _STATUS_CODES.sub("", message))
    message = _POSITIONS.sub(r"line \1, column \2: ", message).replace(" (in container '')", "")
    message = message.replace("Key not found in map : ", "no such key: ").replace("\n", "; ")
    if "Unimplemented type" in message:
        return "the result holds a value that exists only inside an expression, such as an optional"
    return message if len(message) <= MESSAGE_LENGTH else f"{message[:MESSAGE_LENGTH]}..."
