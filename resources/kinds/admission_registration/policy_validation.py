"""What makes a policy, or a binding of one, valid."""

from resources.kinds.admission_registration.matching import (
    FAILURE_POLICIES,
    MATCH_POLICIES,
    validate_expression,
    validate_match_conditions,
    validate_rule,
)
from resources.kinds.admission_registration.policy_expressions import compile_policy, inputs_of
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_label_selector, validate_one_of, validate_syntax
from resources.schema.cel.admission import Expression

SPEC = Path("spec")
MOST_ANNOTATIONS = 20
VALUE_EXPRESSION_BYTES = 5 * 1024

_REASONS = ("Forbidden", "Invalid", "RequestEntityTooLarge")
_ACTIONS = ("Audit", "Deny", "Warn")
_RESERVED_WORDS = (
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void"
    "|while"
)
_identifier = syntax.matching(
    rf"(?!(?:{_RESERVED_WORDS})\Z)[A-Za-z_][A-Za-z0-9_]*", 100_000, "must be a CEL identifier, and not a reserved word"
)


def validate_policy(policy: Object) -> Errors:
    spec = policy["spec"]
    compiled = compile_policy(spec)
    yield from validate_one_of(spec["failurePolicy"], FAILURE_POLICIES, SPEC.child("failurePolicy"))
    if "paramKind" in spec:
        yield from _validate_parameter_kind(spec["paramKind"], SPEC.child("paramKind"))
    if (constraints := spec.get("matchConstraints")) is None:
        yield field.required(SPEC.child("matchConstraints"))
    else:
        yield from _validate_match_resources(constraints, SPEC.child("matchConstraints"))
        if not constraints.get("resourceRules"):
            yield field.required(SPEC.child("matchConstraints", "resourceRules"))
    yield from validate_match_conditions(spec.get("matchConditions"), SPEC.child("matchConditions"), inputs_of(spec))
    for position, variable in enumerate(spec.get("variables", ())):
        path = SPEC.child("variables").index(position)
        yield from _validate_required(_identifier, variable.get("name", ""), path.child("name"), blank_is_empty=True)
        yield from validate_expression(variable, "expression", compiled.variables[position], path)
    if not spec.get("validations") and not spec.get("auditAnnotations"):
        for name in ("validations", "auditAnnotations"):
            yield field.required(SPEC.child(name), "a policy needs a validation or an audit annotation")
    for position, validation in enumerate(spec.get("validations", ())):
        path = SPEC.child("validations").index(position)
        yield from validate_expression(validation, "expression", compiled.validations[position], path)
        yield from _validate_failure(validation, compiled.messages[position], path)
    yield from _validate_annotations(policy, compiled.annotations, SPEC.child("auditAnnotations"))


def _validate_required(check: syntax.Check, value: str, path: Path, *, blank_is_empty: bool = False) -> Errors:
    if value.strip() if blank_is_empty else value:
        yield from validate_syntax(check, value, path)
    else:
        yield field.required(path)


def _validate_parameter_kind(kind: Object, path: Path) -> Errors:
    at = path.child("apiVersion")
    group, _, version = (api_version := kind.get("apiVersion", "")).rpartition("/")
    if not api_version:
        yield field.required(at)
    elif "/" in group:
        yield field.invalid(at, api_version, "must be a version, or a group and a version with one '/' between them")
    else:
        if group:
            yield from validate_syntax(syntax.dns_subdomain, group, at)
        yield from validate_syntax(syntax.dns_1035_label, version, at)
    yield from _validate_required(syntax.dns_1035_label, kind.get("kind", "").lower(), path.child("kind"))


def _validate_match_resources(match: Object, path: Path) -> Errors:
    yield from validate_one_of(match["matchPolicy"], MATCH_POLICIES, path.child("matchPolicy"))
    for name in ("namespaceSelector", "objectSelector"):
        yield from validate_label_selector(match[name], path.child(name))
    for name in ("resourceRules", "excludeResourceRules"):
        for position, rule in enumerate(match.get(name, ())):
            here, seen = path.child(name).index(position), set()
            for index, resource_name in enumerate(rule.get("resourceNames", ())):
                at = here.child("resourceNames").index(index)
                yield from validate_syntax(syntax.path_segment, resource_name, at)
                if resource_name in seen:
                    yield field.duplicate(at, resource_name)
                seen.add(resource_name)
            yield from validate_rule(rule, here)


def _validate_failure(validation: Object, wording: Expression | None, path: Path) -> Errors:
    """The fields that say how a failed validation is reported."""
    if wording and wording.fault:
        yield field.invalid(path.child("messageExpression"), validation["messageExpression"], wording.fault)
    if (message := validation.get("message")) and (not message.strip() or has_line_break(message.strip())):
        yield field.invalid(path.child("message"), message, "must be one line that is not blank")
    if "reason" in validation:
        yield from validate_one_of(validation["reason"], _REASONS, path.child("reason"))


def has_line_break(text: str) -> bool:
    return "\n" in text or "\r" in text


def _validate_annotations(policy: Object, compiled: list[Expression], path: Path) -> Errors:
    annotations, name, seen = policy["spec"].get("auditAnnotations", ()), policy["metadata"].get("name", ""), set()
    if len(annotations) > MOST_ANNOTATIONS:
        yield field.invalid(path, field.OMITTED, f"must have at most {MOST_ANNOTATIONS} items")
    for position, annotation in enumerate(annotations):
        here, key = path.index(position), annotation.get("key", "")
        yield from validate_syntax(syntax.qualified_name, f"{name}/{key}", here.child("key"))
        if len(annotation.get("valueExpression", "").strip().encode()) > VALUE_EXPRESSION_BYTES:
            yield field.required(here.child("valueExpression"), f"must be at most {VALUE_EXPRESSION_BYTES} bytes")
        else:
            yield from validate_expression(annotation, "valueExpression", compiled[position], here)
        if key in seen:
            yield field.duplicate(here.child("key"), key)
        seen.add(key)


def validate_binding(binding: Object) -> Errors:
    spec = binding["spec"]
    yield from _validate_required(syntax.dns_subdomain, spec.get("policyName", ""), SPEC.child("policyName"))
    if "paramRef" in spec:
        yield from _validate_parameter_reference(spec["paramRef"], SPEC.child("paramRef"))
    if "matchResources" in spec:
        yield from _validate_match_resources(spec["matchResources"], SPEC.child("matchResources"))
    actions, path, seen = spec.get("validationActions", ()), SPEC.child("validationActions"), set()
    for position, action in enumerate(actions):
        yield from validate_one_of(action, _ACTIONS, path.index(position))
        if action in seen:
            yield field.duplicate(path.index(position), action)
        seen.add(action)
    if {"Deny", "Warn"} <= seen:
        yield field.invalid(path, actions, "Deny and Warn would report a failure twice; choose one")
    if not actions:
        yield field.required(path)


def _validate_parameter_reference(reference: Object, path: Path) -> Errors:
    if name := reference.get("name"):
        yield from validate_syntax(syntax.path_segment, name, path.child("name"))
    yield from validate_label_selector(reference.get("selector"), path.child("selector"))
    if name and "selector" in reference:
        for each in ("name", "selector"):
            yield field.forbidden(path.child(each), "give a name or a selector, not both")
    elif not name and "selector" not in reference:
        yield field.required(path, "give a name or a selector")
    if action := reference.get("parameterNotFoundAction"):
        yield from validate_one_of(action, ("Deny", "Allow"), path.child("parameterNotFoundAction"))
    else:
        yield field.required(path.child("parameterNotFoundAction"))
