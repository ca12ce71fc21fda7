"""Node selectors, as a pod's and a volume's node affinity hold them."""

from collections.abc import Iterator

from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_syntax

# Each deprecated node label, and the one that replaces it.
SUCCESSOR_LABELS = {
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "node-role.kubernetes.io/master": "node-role.kubernetes.io/control-plane",
}


def label_warnings(term: Object, list_name: str, path: Path) -> Iterator[str]:
    """For the deprecated labels that the expressions in one list of a term select by."""
    for position, expression in enumerate(term.get(list_name, ())):
        if successor := SUCCESSOR_LABELS.get(key := expression.get("key", "")):
            yield f"{path.child(list_name).index(position)}.key: {key} is deprecated; use {successor}"


def validate_node_selector(selector: Object, path: Path, *, allow_invalid_values: bool = False) -> Errors:
    path = path.child("nodeSelectorTerms")
    if not (terms := selector.get("nodeSelectorTerms") or ()):
        yield field.required(path, "at least one term is needed")
    for position, term in enumerate(terms):
        yield from validate_node_selector_term(term, path.index(position), allow_invalid_values=allow_invalid_values)


def validate_node_selector_term(term: Object, path: Path, *, allow_invalid_values: bool = False) -> Errors:
    for position, expression in enumerate(term.get("matchExpressions", ())):
        here = path.child("matchExpressions").index(position)
        yield from _validate_expression(expression, here)
        for index, value in enumerate(() if allow_invalid_values else expression.get("values", ())):
            yield from validate_syntax(syntax.label_value, value, here.child("values").index(index))
    for position, requirement in enumerate(term.get("matchFields", ())):
        yield from _validate_field_requirement(requirement, path.child("matchFields").index(position))


def _validate_expression(expression: Object, path: Path) -> Errors:
    operator, values = expression.get("operator", ""), expression.get("values", ())
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"):
        yield field.invalid(path.child("operator"), operator, "must be In, NotIn, Exists, DoesNotExist, Gt or Lt")
    elif operator in ("In", "NotIn") and not values:
        yield field.required(path.child("values"), f"the operator {operator} needs at least one value")
    elif operator in ("Exists", "DoesNotExist") and values:
        yield field.forbidden(path.child("values"), f"the operator {operator} takes no values")
    elif operator in ("Gt", "Lt") and len(values) != 1:
        yield field.required(path.child("values"), f"the operator {operator} needs exactly one value")
    yield from validate_syntax(syntax.qualified_name, expression.get("key", ""), path.child("key"))


def _validate_field_requirement(requirement: Object, path: Path) -> Errors:
    operator, values = requirement.get("operator", ""), requirement.get("values", ())
    if operator not in ("In", "NotIn"):
        yield field.invalid(path.child("operator"), operator, "must be In or NotIn")
    elif len(values) != 1:
        yield field.required(path.child("values"), f"the operator {operator} needs exactly one value here")
    if (key := requirement.get("key", "")) != "metadata.name":
        yield field.invalid(path.child("key"), key, "the only field that selects a node is metadata.name")
        return
    for index, value in enumerate(values):
        yield from validate_syntax(syntax.dns_subdomain, value, path.child("values").index(index))
