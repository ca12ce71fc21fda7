"""Checks the rules of a schema when it is defined."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from resources.machinery import field
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.schema.cel.engine import CelError, WrongResult, check_expression
from resources.schema.cel.entries import REASONS, is_transition, resolve_field_path, source
from resources.schema.cel.references import names_in
from resources.schema.cel.shapes import as_resource, is_visible
from resources.schema.structural import LIST_TYPE, RULES, Place

if TYPE_CHECKING:
    from resources.schema.cel.types import Declaration

# The phrases of this module are Kubernetes', since programs match on them.
_UNTYPED = "Internal error: internal error: failed to construct type information for x-kubernetes-validations rules"
_BLANK = "must be non-empty if specified"
_SEVERAL_LINES = "must not contain line breaks"


def validate_rules(places: list[Place]) -> Iterator[FieldError]:
    """The faults of every rule in a version's structural schema. Rules are not compiled around a malformed entry."""
    malformed: set[Place] = set()
    for place in _innermost_first([place for place in places if place.schema.get(RULES)]):
        schema = place.schema if place.parent else as_resource(place.schema)
        rules, path = schema[RULES], place.path.child(RULES)
        faults = [fault for at, rule in enumerate(rules) for fault in _validate_entry(rule, schema, path.index(at))]
        yield from faults
        if faults or place in malformed:
            malformed.update(parent for _, parent in place.ancestry())
        elif is_visible(schema):
            uncorrelated = _outermost_plain_list(place)
            for at, rule in enumerate(rules):
                yield from _validate_expressions(rule, schema, path.index(at), uncorrelated)
        else:
            yield FieldError("InternalError", path, _UNTYPED)


def _innermost_first(places: list[Place]) -> Iterator[Place]:
    waiting: list[Place] = []
    for place in places:
        around = {parent for _, parent in place.ancestry()}
        while waiting and waiting[-1] not in around:
            yield waiting.pop()
        waiting.append(place)
    yield from reversed(waiting)


def _outermost_plain_list(place: Place) -> Place | None:
    """The items of such a list have no old counterparts."""
    lists = [parent for _, parent in place.ancestry() if parent.schema.get("type") == "array"]
    return next((each for each in reversed(lists) if each.schema.get(LIST_TYPE) != "map"), None)


def _validate_entry(rule: Object, schema: Object, path: Path) -> Iterator[FieldError]:
    text, message = rule.get("rule", "").strip(), rule.get("message", "")
    if not text:
        yield field.required(path.child("rule"), "rule is not specified")
    elif message and (not message.strip() or _has_line_break(message.strip())):
        yield field.invalid(path.child("message"), message, _SEVERAL_LINES if message.strip() else _BLANK)
    elif _has_line_break(text) and not message:
        yield field.required(path.child("message"), "message must be specified if rule contains line breaks")
    if rule.get("messageExpression", "").isspace():
        yield field.required(path.child("messageExpression"), f"messageExpression {_BLANK}")
    if rule.get("reason") not in (None, *REASONS):
        yield field.not_supported(path.child("reason"), rule["reason"], REASONS)
    if field_path := rule.get("fieldPath"):
        if field_path.isspace():
            yield field.invalid(path.child("fieldPath"), field_path, _BLANK)
        if _has_line_break(field_path):
            yield field.invalid(path.child("fieldPath"), field_path, _SEVERAL_LINES)
        try:
            resolve_field_path(field_path, schema)
        except ValueError as error:
            yield field.invalid(path.child("fieldPath"), field_path, f"must be a valid path: {error}")


def _has_line_break(text: str) -> bool:
    return "\n" in text or "\r" in text


def _validate_expressions(rule: Object, schema: Object, path: Path, uncorrelated: Place | None) -> Iterator[FieldError]:
    fault = _fault(rule, "rule", schema, bool)
    if fault:
        yield field.invalid(path.child("rule"), rule["rule"], fault)
    elif rule.get("messageExpression") and (message_fault := _fault(rule, "messageExpression", schema, str)):
        yield field.invalid(path.child("messageExpression"), rule["messageExpression"], message_fault)
    if not fault and is_transition(rule):
        if uncorrelated:
            detail = f"oldSelf cannot be used on the uncorrelatable portion of the schema within {uncorrelated.path}"
            yield field.invalid(path.child("rule"), rule["rule"], detail)
    elif rule.get("optionalOldSelf") is not None:
        detail = "may not be set if oldSelf is not used in rule"
        yield field.invalid(path.child("optionalOldSelf"), rule["optionalOldSelf"], detail)


def _fault(rule: Object, key: str, schema: Object, result: type) -> str | None:
    from resources.schema.cel.types import declare

    text = source(rule, key)
    return _check(text, declare(schema, names_in(text)), bool(rule.get("optionalOldSelf")), key, result)


@lru_cache(maxsize=1024)  # Definitions repeat a rule in many places and versions, and are checked on every update.
def _check(text: str, declaration: "Declaration", optional_old: bool, key: str, result: type) -> str | None:
    from cel_expr_python import cel

    own = declaration.cel_type()
    variables = {"self": own, "oldSelf": cel.Type.List(own) if optional_old else own}
    try:
        check_expression(text, variables, declaration.descriptor_pool(), result)
    except WrongResult:
        return (
            "cel expression must evaluate to a bool"
            if result is bool
            else "messageExpression must evaluate to a string"
        )
    except CelError as error:
        return f"compilation failed: {error}" if result is bool else f"{key} compilation failed: {error}"
    return None
