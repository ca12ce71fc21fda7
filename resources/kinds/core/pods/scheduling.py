"""Where a pod may run: affinity, topology spread, tolerations and scheduling gates."""

from collections.abc import Iterator
from functools import partial

from resources.kinds.core import rules
from resources.kinds.core.node_selectors import validate_node_selector, validate_node_selector_term
from resources.kinds.core.pods.spec import PREFERRED_TERMS, REQUIRED_TERMS, pod_affinity_terms
from resources.kinds.core.rules import between, each, fields, one_of
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_label_selector, validate_one_of

_LABEL_KEY_OPERATORS = {"matchLabelKeys": "In", "mismatchLabelKeys": "NotIn"}

_preference = partial(validate_node_selector_term, allow_invalid_values=True)
_weight = between(1, 100)
_inclusion_policy = one_of("Honor", "Ignore")
_spread_constraint = fields(
    "topologyKey",
    maxSkew=rules.positive,
    minDomains=rules.positive,
    whenUnsatisfiable=one_of("DoNotSchedule", "ScheduleAnyway"),
    nodeAffinityPolicy=_inclusion_policy,
    nodeTaintsPolicy=_inclusion_policy,
    labelSelector=validate_label_selector,
)
_toleration = fields(key=rules.qualified_name, effect=one_of("NoExecute", "NoSchedule", "PreferNoSchedule"))


def merge_label_keys(pod: Object) -> None:
    """Turn `matchLabelKeys` and `mismatchLabelKeys` into requirements on the values that this pod's labels have."""
    labels = meta.labels(pod)
    for selector, key, operator in _label_keys(pod["spec"]):
        if key in labels:
            requirement = {"key": key, "operator": operator, "values": [labels[key]]}
            selector.setdefault("matchExpressions", []).append(requirement)


def unmerge_label_keys(pod: Object) -> None:
    """Take those requirements out of a stored pod, so that it can be created again."""
    for selector, key, operator in _label_keys(pod["spec"]):
        requirements = selector.get("matchExpressions", [])
        if merged := [each for each in requirements if (each["key"], each["operator"]) == (key, operator)]:
            requirements.remove(merged[-1])


def _label_keys(spec: Object) -> Iterator[tuple[Object, str, str]]:
    for term in (*(term for term, _ in pod_affinity_terms(spec)), *spec.get("topologySpreadConstraints", ())):
        if "labelSelector" in term:
            for name, operator in _LABEL_KEY_OPERATORS.items():
                for key in term.get(name, ()):
                    yield term["labelSelector"], key, operator


def _validate_label_keys(term: Object, path: Path) -> Errors:
    selector = term.get("labelSelector")
    for name in _LABEL_KEY_OPERATORS:
        if name in term and selector is None:
            yield field.forbidden(path.child(name), "needs a labelSelector")
        elif name in term:
            yield from each(rules.qualified_name)(term[name], path.child(name))
    positions = {key: position for position, key in enumerate(term.get("matchLabelKeys", ()))}
    if selector:
        # The merge adds one requirement for each key, so only a second one shows that the author wrote it too.
        keys = [*selector.get("matchLabels", ()), *(item["key"] for item in selector.get("matchExpressions", ()))]
        for _, key in rules.repeats(keys):
            if key in positions:
                yield field.invalid(path.index(positions[key]), key, "is in both matchLabelKeys and labelSelector")
    mismatched = set(term.get("mismatchLabelKeys", ()))
    for position, key in enumerate(term.get("matchLabelKeys", ())):
        if key in mismatched:
            yield field.invalid(path.child("matchLabelKeys").index(position), key, "is in mismatchLabelKeys too")


def _validate_pod_affinity_term(term: Object, path: Path) -> Errors:
    for name in ("labelSelector", "namespaceSelector"):
        yield from validate_label_selector(term.get(name), path.child(name))
    yield from each(rules.dns_label, indexed=False)(term.get("namespaces", ()), path.child("namespace"))
    yield from _validate_label_keys(term, path)
    if not term["topologyKey"]:
        yield field.required(path.child("topologyKey"))
    yield from rules.qualified_name(term["topologyKey"], path.child("topologyKey"))


_pod_affinity = fields(
    **{
        REQUIRED_TERMS: each(_validate_pod_affinity_term),
        PREFERRED_TERMS: each(fields(weight=_weight, podAffinityTerm=_validate_pod_affinity_term)),
    }
)
_node_affinity = fields(
    **{
        REQUIRED_TERMS: validate_node_selector,
        PREFERRED_TERMS: each(fields(weight=_weight, preference=_preference)),
    }
)
validate_affinity = fields(nodeAffinity=_node_affinity, podAffinity=_pod_affinity, podAntiAffinity=_pod_affinity)


def validate_topology_spread(constraints: list[Object], path: Path) -> Errors:
    pairs = [(constraint["topologyKey"], constraint["whenUnsatisfiable"]) for constraint in constraints]
    last = {pair: position for position, pair in enumerate(pairs)}
    for position, (constraint, pair) in enumerate(zip(constraints, pairs, strict=True)):
        here = path.index(position)
        yield from _spread_constraint(constraint, here)
        yield from _validate_label_keys(constraint, here)
        if last[pair] != position:
            yield field.duplicate(here.child("{topologyKey, whenUnsatisfiable}"), pair)
        if "minDomains" in constraint and constraint["whenUnsatisfiable"] != "DoNotSchedule":
            yield field.invalid(here.child("minDomains"), constraint["minDomains"], "needs DoNotSchedule")


def validate_toleration(toleration: Object, path: Path) -> Errors:
    yield from _toleration(toleration, path)
    operator, value, here = toleration.get("operator", "Equal"), toleration.get("value", ""), path.child("operator")
    yield from validate_one_of(operator, ("Equal", "Exists"), here)
    if "key" not in toleration and operator != "Exists":
        yield field.invalid(here, operator, "must be Exists when there is no key")
    if operator == "Equal" and (fault := syntax.label_value(value)):
        yield field.invalid(here, value, fault)
    if operator == "Exists" and value:
        yield field.invalid(here, value, "Exists takes no value")
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        yield field.invalid(path.child("effect"), toleration.get("effect", ""), "tolerationSeconds needs NoExecute")


def validate_scheduling_gates(gates: list[Object], path: Path) -> Errors:
    names = [gate["name"] for gate in gates]
    yield from each(rules.qualified_name)(names, path)
    for position, name in rules.repeats(names):
        yield field.duplicate(path.index(position), name)
