"""Compiles and evaluates CEL expressions, from any thread. Every failure is a CelError.

    program = compile_expression("object.spec.replicas > 3", ("object",), bool)
    program.evaluate({"object": deployment})

Variables are dynamically typed. `check_expression` tests an expression against static types without running it.

An evaluation reports its cost to the event loop's `spend`, so a verb stays on the loop only while its expressions are
cheap. Compiling always needs a thread.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import NoneType
from typing import TYPE_CHECKING, Any

from resources.concurrency.event_loop import require_thread, spend
from resources.schema.cel.references import Reach, reach_of

if TYPE_CHECKING:
    from cel_expr_python import cel

    from resources.schema.cel.libraries import Environment
    from resources.schema.cel.tree import Tree

CALL_COST = 1_000_000  # of one evaluation, in Kubernetes' units
REQUEST_COST = 10_000_000  # of all the rules of one object, or all the expressions of one policy
BUDGET_SECONDS = 10.0  # of processor time beside that, for the work that has no price, such as converting values
CHEAP_COST = 2_000  # One evaluation that passes this leaves the event loop at once.
CALL_EXCEEDED = "operation cancelled: actual cost limit exceeded"
EXPRESSION_LENGTH = 100_000
MESSAGE_LENGTH = 1000

Result = type | tuple[type, ...] | None  # bool, str, int, float, list, dict or NoneType; None accepts anything

_BYTES_PER_COST = 2  # A unit of cost takes about as long as this many bytes of an object.
_STARTING_COST = 8  # of an evaluation, which Kubernetes does not count
_TYPE_NAMES = {bool: "bool", str: "string", int: "int", float: "double", list: "list", dict: "map", NoneType: "null"}
_STATUS_CODES = re.compile(r"^(?:[A-Z_]{5,}: )+| \[[A-Z_]+\]$")
_EXCERPTS = re.compile(r"\n \|.*")
_POSITIONS = re.compile(r"(?:ERROR: )?(<input>:-?\d+:-?\d+: )")
_compiling = threading.Lock()


class CelError(Exception):
    """The message is for whoever wrote the expression."""


class WrongResult(CelError):
    pass


class TooCostly(CelError):
    pass


class BudgetSpent(TooCostly):
    def __init__(self) -> None:
        super().__init__("validation failed due to running out of cost budget, no further validation rules will be run")


class Budget:
    """What several evaluations may cost together."""

    def __init__(self) -> None:
        self.left = REQUEST_COST
        self._deadline = time.thread_time() + BUDGET_SECONDS
        # Reading the thread's clock is a system call, and it cannot run out before the wall clock does.
        self._earliest_deadline = time.monotonic() + BUDGET_SECONDS

    def spend(self, cost: int) -> None:
        self.left -= cost
        if self.left < 0 or (time.monotonic() > self._earliest_deadline and time.thread_time() > self._deadline):
            self.left = -1
            raise BudgetSpent


@dataclass(frozen=True, slots=True)
class Program:
    reach: Mapping[str, Reach]  # the variables that it uses, and the fields that it reads of each
    _expected: Result
    _run: Callable[[dict[str, Any], Budget | None, bool], Any]

    def evaluate(self, variables: Mapping[str, Any], budget: Budget | None = None, *, plain: bool = True) -> Any:
        """Takes and returns the values of `runtime`. A result that is not `plain` is only for another expression."""
        result = self._run(dict(variables), budget, plain)
        if self._expected is not None and not isinstance(result, self._expected):
            raise _wrong_result(self._expected, _TYPE_NAMES.get(type(result), type(result).__name__))
        return result


def _runner(tree: "Tree") -> Callable[[dict[str, Any], Budget | None, bool], Any]:
    from resources.schema.cel.evaluator import plan
    from resources.schema.cel.runtime import Frame, require_plain

    step = plan(tree)

    def run(variables: dict[str, Any], budget: Budget | None, plain: bool) -> Any:
        if budget and budget.left < 0:
            raise BudgetSpent
        frame = Frame(variables)
        try:
            result = step(frame)
            if plain and type(result) is not bool:
                require_plain(frame, result)
            frame.charge(0)
        except ValueError as error:
            raise CelError(str(error)[:MESSAGE_LENGTH]) from None
        except RecursionError:
            raise CelError("a value is nested too deeply") from None
        finally:
            cost = frame.cost()
            spend((_STARTING_COST + cost) * _BYTES_PER_COST)
            if budget:
                budget.spend(cost)
        return result

    return run


@lru_cache(maxsize=2048)
def compile_expression(expression: str, variables: tuple[str, ...], result: Result = None) -> Program:
    """A result whose type is only known on evaluation is checked then."""
    require_thread()  # before the library is loaded
    return compile_in(_dynamic_environment(variables), expression, variables, result)


def compile_in(environment: "Environment", expression: str, variables: tuple[str, ...], result: Result) -> Program:
    """Like `compile_expression`, in an environment of the caller's own that declares the variables."""
    with _compiler(expression):
        tree = environment.check(expression)
        run = _runner(tree)
    result_type = tree.type_of(tree.root).partition("<")[0]
    if result is not None and result_type not in ("dyn", *_names(result)):
        raise _wrong_result(result, result_type)
    return Program(reach_of(expression, variables), result, run)


def check_expression(expression: str, variables: Mapping[str, "cel.Type"], descriptor_pool: Any, result: type) -> None:
    """Raise unless the expression is well typed and its result is sure to be a `result`."""
    from resources.schema.cel.libraries import Environment

    type_in(Environment(variables, descriptor_pool), expression, result)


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


def _names(result: type | tuple[type, ...]) -> list[str]:
    return [_TYPE_NAMES[kind] for kind in (result if isinstance(result, tuple) else (result,))]


def _wrong_result(expected: type | tuple[type, ...], found: str) -> CelError:
    return WrongResult(f"the expression must evaluate to {' or '.join(_names(expected))}, not {found}")


def _readable(message: str) -> str:
    """The library's message on one line, without its status codes and its excerpts of the expression."""
    message = _EXCERPTS.sub("", _STATUS_CODES.sub("", message))
    message = _POSITIONS.sub(r"ERROR: \1", message).replace("\n", "; ")
    return message if len(message) <= MESSAGE_LENGTH else f"{message[:MESSAGE_LENGTH]}..."
