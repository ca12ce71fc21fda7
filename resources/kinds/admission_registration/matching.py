"""The fields by which webhooks and policies say which requests they are for."""

from collections.abc import Collection

from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_one_of, validate_syntax
from resources.schema.cel.admission import Expression, Scope

FAILURE_POLICIES = ("Fail", "Ignore")
MATCH_POLICIES = ("Equivalent", "Exact")
MOST_CONDITIONS = 64
_OPERATIONS = ("*", "CONNECT", "CREATE", "DELETE", "UPDATE")
_SCOPES = ("*", "Cluster", "Namespaced")


def default_rule(rule: Object) -> None:
    rule.setdefault("scope", "*")


def validate_rule(rule: Object, path: Path) -> Errors:
    """For a RuleWithOperations."""
    for name in ("operations", "apiGroups", "apiVersions"):
        if not (values := rule.get(name)):
            yield field.required(path.child(name))
        elif len(values) > 1 and "*" in values:
            yield field.invalid(path.child(name), values, "'*' must stand alone")
        for position, value in enumerate(values or ()):
            if name == "operations":
                yield from validate_one_of(value, _OPERATIONS, path.child(name).index(position))
            elif name == "apiVersions" and not value:
                yield field.required(path.child(name).index(position))
    yield from _validate_resources(rule.get("resources") or [], path.child("resources"))
    yield from validate_one_of(rule.get("scope", "*"), _SCOPES, path.child("scope"))


def _validate_resources(resources: list[str], path: Path) -> Errors:
    """As in Kubernetes, an entry is only checked against the wildcards that come before it."""
    if not resources:
        yield field.required(path)
    earlier: set[str] = set()
    for position, entry in enumerate(resources):
        resource, slash, subresource = entry.partition("/")
        if not entry:
            yield field.required(path.index(position))
        for wildcard in (f"{resource}/*", f"*/{subresource}") if slash else ():
            if wildcard in earlier:
                yield field.invalid(path.index(position), entry, f"{field.show(wildcard)} already covers it")
        earlier.add(entry)
    if len(resources) > 1 and "*/*" in earlier:
        yield field.invalid(path, resources, "'*/*' must stand alone")
    if "*" in earlier and [entry for entry in resources if entry and "/" not in entry][-1] != "*":
        yield field.invalid(path, resources, "beside '*', only subresources may be named")


def validate_match_conditions(conditions: list[Object] | None, path: Path, variables: Collection[str]) -> Errors:
    """`variables` are those that the expressions may use."""
    conditions, names = conditions or [], set()
    if len(conditions) > MOST_CONDITIONS:
        yield field.too_many(path, len(conditions), MOST_CONDITIONS)
    for position, condition in enumerate(conditions):
        here = path.index(position)
        if position <= MOST_CONDITIONS:  # a list that is far too long must be refused quickly
            compiled = Scope(tuple(variables)).compile(condition.get("expression", ""), bool)
            yield from validate_expression(condition, "expression", compiled, here)
        if not (name := condition.get("name")):
            yield field.required(here.child("name"))
            continue
        yield from validate_syntax(syntax.qualified_name, name, here.child("name"))
        if name in names:
            yield field.duplicate(here.child("name"), name)
        names.add(name)


def validate_expression(holder: Object, name: str, compiled: Expression, path: Path) -> Errors:
    """For the required field `name` of an object that is at `path`."""
    if not (text := holder.get(name, "").strip()):
        yield field.required(path.child(name))
    elif compiled.fault:
        yield field.invalid(path.child(name), text, f"compilation failed: {compiled.fault}")
