"""Runs the `x-kubernetes-validations` of a schema on its objects.

Rules were type-checked when they were defined, so here they run dynamically typed, and schemas that repeat a rule
share its program. Each is compiled when an object first reaches it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from resources.concurrency.event_loop import require_thread, spend
from resources.machinery import field, meta
from resources.machinery.errors import MOST_CAUSES
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.schema.cel.engine import Budget, BudgetSpent, CelError, Program, TooCostly, compile_expression
from resources.schema.cel.entries import VARIABLES, is_transition, resolve_field_path, source
from resources.schema.cel.shapes import as_resource, members
from resources.schema.custom.correlation import ABSENT, old_items
from resources.schema.custom.faults import Fault, Step
from resources.schema.custom.ratcheting import Change
from resources.schema.structural import RULES

if TYPE_CHECKING:
    from resources.schema.cel.values import Converter

MESSAGE_BYTES = 5 * 1024


# What the rules of one place have converted of its value and its old value, by variable and reach.
_Converted = dict[str, Any]
_Compiled = tuple[Program, list[tuple[str, str, "Converter"]]]  # with each variable's name, key and converter


class _Expression:
    """A rule or its messageExpression, bound to the schema of `self`."""

    def __init__(self, rule: Object, key: str, schema: Object, result: type) -> None:
        self._rule, self._key, self._schema, self._result = rule, key, schema, result
        self._compiled: _Compiled | None = None

    def _compile(self) -> _Compiled:
        require_thread()
        from resources.schema.cel.values import converter

        program = compile_expression(source(self._rule, self._key), VARIABLES, self._result)
        reaches = [(name, program.reach[name]) for name in VARIABLES if name in program.reach]
        inputs = [(name, f"{name} {reach}", converter(self._schema, reach)) for name, reach in reaches]
        self._compiled = program, inputs
        return self._compiled

    def evaluate(self, value: Any, old: Any, converted: _Converted, budget: Budget) -> Any:
        program, inputs = self._compiled or self._compile()
        variables = {}
        for name, key, convert in inputs:
            if (given := value if name == "self" else old) is not ABSENT and given is not None:
                if key not in converted:
                    try:
                        converted[key] = convert(given)
                    except ValueError as error:
                        raise CelError(str(error)) from None
                variables[name] = converted[key]
        if self._rule.get("optionalOldSelf"):
            variables["oldSelf"] = [variables["oldSelf"]] if "oldSelf" in variables else []
        return program.evaluate(variables, budget)


class _Rule:
    def __init__(self, rule: Object, schema: Object) -> None:
        self._rule, self._schema = rule, schema
        self._type: str = schema.get("type", "")  # which Kubernetes shows in place of the value
        self.is_transition = is_transition(rule)
        self.needs_old = self.is_transition and not rule.get("optionalOldSelf")
        self.test = _Expression(rule, "rule", schema, bool)
        self.title: str = rule.get("message", "").strip() or rule.get("rule", "").strip()
        self._wording = _Expression(rule, "messageExpression", schema, str) if rule.get("messageExpression") else None

    def failure(self, value: Any, old: Any, path: Path, budget: Budget) -> FieldError:
        try:
            below = resolve_field_path(self._rule.get("fieldPath", ""), self._schema).text
        except ValueError:  # Defaults are tested before the rules of their definition are known to be valid.
            below = ""
        path = path.child(below) if below else path
        message = self._message(value, old, budget)
        match self._rule.get("reason"):
            case "FieldValueRequired":
                return field.required(path, message)
            case "FieldValueForbidden":
                return field.forbidden(path, message)
            case "FieldValueDuplicate":
                return field.duplicate(path, self._type, message)
        return field.invalid(path, self._type, message)

    def fault(self, error: CelError, path: Path) -> FieldError:
        """For a rule that could not be evaluated. Programs match on these phrases."""
        if isinstance(error, BudgetSpent):
            detail = str(error)
        elif isinstance(error, TooCostly):
            detail = f"'{error}': no further validation rules will be run due to call cost exceeds limit for rule: "
        elif str(error).startswith("no such overload"):
            detail = f"'{error}': call arguments did not match a supported operator, function or macro signature"
            detail += " for rule: "
        else:
            detail = f"{error} evaluating rule: "
        title = "" if isinstance(error, BudgetSpent) else self.title
        return field.invalid(path, self._type, detail + title)

    def _message(self, value: Any, old: Any, budget: Budget) -> str:
        try:
            text: str = self._wording.evaluate(value, old, {}, budget).strip() if self._wording else ""
        except CelError:
            text = ""
        if text and "\n" not in text and len(text.encode()) <= MESSAGE_BYTES:
            return text
        return self.title if self._rule.get("message") else f"failed rule: {self.title}"


@dataclass(frozen=True, slots=True)
class _Node:
    """A place in a schema that has rules, at it or below it."""

    schema: Object
    rules: list[_Rule]
    properties: dict[str, "_Node"]
    members: "_Node | None"


def _plan(schema: Object) -> _Node | None:
    properties = {name: node for name, inner in (schema.get("properties") or {}).items() if (node := _plan(inner))}
    below = _plan(inner) if (inner := members(schema)) else None
    rules = [_Rule(rule, schema) for rule in schema.get(RULES) or ()]
    return _Node(schema, rules, properties, below) if rules or properties or below else None


class _Run:
    """One pass over one object, which ends early if the rules cost too much."""

    def __init__(self, change: Change | None = None, changes_only_metadata: Callable[[], bool] = bool) -> None:
        self._changes_only_metadata = (
            changes_only_metadata  # A rule that cannot run must not hold a finalizer in place.
        )
        self.tolerated: list[FieldError] = []
        self._change = change  # what an update leaves as it was may go on breaking a rule
        self._steps: list[Step] = []
        self._budget = Budget()
        self._stopped = False

    def errors(self, node: _Node, value: Any, old: Any, path: Path) -> list[FieldError]:
        return list(islice(self._visit(node, value, old, path), MOST_CAUSES))

    def _visit(self, node: _Node, value: Any, old: Any, path: Path) -> Iterator[FieldError]:
        if value is None:
            return
        spend(len(node.rules) + len(node.properties))
        has_old = old is not ABSENT and old is not None
        converted: _Converted = {}
        for rule in node.rules:
            applies = not self._stopped and (has_old or not rule.needs_old)
            if applies and (error := self._test(rule, value, old, converted, path)):
                yield error
        for step, inner, old_member, inner_path in _members(node, value, old, path):
            if self._stopped:
                return
            self._steps.append(step)
            yield from self._visit(inner, value[step], old_member, inner_path)
            self._steps.pop()

    def _test(self, rule: _Rule, value: Any, old: Any, converted: _Converted, path: Path) -> FieldError | None:
        try:
            if rule.test.evaluate(value, old, converted, self._budget):
                return None
        except CelError as error:
            self._stopped, fault_found = isinstance(error, TooCostly), rule.fault(error, path)
            if not self._changes_only_metadata():
                return fault_found
            self.tolerated += [fault_found] if len(self.tolerated) < MOST_CAUSES else []
            return None
        failure = rule.failure(value, old, path, self._budget)
        if rule.is_transition or self._change is None:
            return failure
        require_thread()  # Comparing with the old object has no price.
        fault = Fault(lambda _: failure)
        fault.steps = self._steps[::-1]
        if not self._change.excuses(fault):
            return failure
        if len(self.tolerated) < MOST_CAUSES:
            self.tolerated.append(failure)
        return None


def _members(node: _Node, value: Any, old: Any, path: Path) -> Iterator[tuple[Step, _Node, Any, Path]]:
    """Each field or item that has rules at or below it, with the value that it replaces."""
    if type(value) is dict:
        before = old if type(old) is dict else {}
        for name, inner in node.properties.items():
            if name in value:
                yield name, inner, before.get(name, ABSENT), path.child(name)
        if node.members:
            for name in value:
                yield name, node.members, before.get(name, ABSENT), path.key(name)
    elif type(value) is list and node.members:
        for at, old_item in enumerate(old_items(node.schema, value, old)):
            yield at, node.members, old_item, path.index(at)


@dataclass(frozen=True, slots=True)
class Rules:
    _root: _Node

    def validate(self, obj: Object, old: Object | None = None, warnings: list[str] | None = None) -> list[FieldError]:
        """A value that an update leaves as it was may go on breaking a rule. That is added to `warnings`."""
        run = _Run()
        if old is not None:
            bare = {"metadata": None}
            run = _Run(Change(self._root.schema, obj, old), cache(lambda: meta.same(obj | bare, old | bare)))
        errors = run.errors(self._root, obj, ABSENT if old is None else old, Path())
        if warnings is not None:
            warnings += map(str, run.tolerated)
        return errors


def compile_rules(schema: Object) -> Rules | None:
    """The rules of a version's schema, or None if it has none."""
    root = _plan(as_resource(schema))
    return Rules(root) if root else None


def validate_default(schema: Object, value: Any, path: Path) -> list[FieldError]:
    """A default, which is at `path`, must pass the rules of its schema both when it is kept and when it is new."""
    node = _plan(schema)
    if node is None:
        return []
    return _Run().errors(node, value, value, path) or _Run().errors(node, value, ABSENT, path)
