"""Admission policies and their bindings.

A policy's messages can show its parameters, so whoever points one at parameters must be able to read them.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from resources.concurrency.event_loop import off_loop
from resources.kinds.admission_registration.matching import default_rule
from resources.kinds.admission_registration.policy_validation import SPEC, validate_binding, validate_policy
from resources.kinds.cells import length_at, show_selector, value_at
from resources.kinds.kind import Kind, status_alone
from resources.machinery import field
from resources.machinery.errors import Invalid
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import (
    ADMISSION_POLICIES,
    ADMISSION_POLICY_BINDINGS,
    GroupVersionResource,
    ObjectKey,
    split_api_version,
)
from resources.machinery.validation import validate_conditions
from resources.registry.access import Access
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

if TYPE_CHECKING:
    from resources.registry.call import Call

_OPTIONS = Options(namespaced=False, generation_fields=("spec",), allow_unconditional_update=False, cached=True)


class PolicyStrategy(Strategy):
    options = replace(_OPTIONS, reset_fields=("status",))

    def default(self, obj: Object) -> None:
        spec = obj.setdefault("spec", {})
        spec.setdefault("failurePolicy", "Fail")
        _default_match_resources(spec.get("matchConstraints"))

    def prepare_for_user(self, obj: Object, old: Object | None, call: "Call") -> None:
        kind = obj["spec"].get("paramKind")
        if kind is not None and kind != dig(old, "spec", "paramKind"):
            access = Access("get", *_parameter_resource(kind, call), namespace="*", name="*")
            _require(access, "paramKind", obj, call)

    def validate(self, obj: Object) -> Iterable[FieldError]:
        return off_loop(list, validate_policy(obj))

    def validate_status(self, obj: Object, old: Object) -> Iterable[FieldError]:
        status = Path("status")
        for position, warning in enumerate(dig(obj, "status", "typeChecking", "expressionWarnings") or ()):
            here = status.child("typeChecking", "expressionWarnings").index(position)
            yield from (field.required(here.child(name)) for name in ("warning", "fieldRef") if not warning.get(name))
        yield from validate_conditions(dig(obj, "status", "conditions"), status.child("conditions"))


class BindingStrategy(Strategy):
    options = _OPTIONS

    def default(self, obj: Object) -> None:
        _default_match_resources(obj.setdefault("spec", {}).get("matchResources"))

    def prepare_for_user(self, obj: Object, old: Object | None, call: "Call") -> None:
        spec = obj["spec"]
        if "paramRef" not in spec or all(spec.get(key) == dig(old, "spec", key) for key in ("paramRef", "policyName")):
            return
        # Until the policy exists, the parameters may turn out to be of any kind.
        policy = call.sibling(ADMISSION_POLICIES, ObjectKey("", spec.get("policyName", ""))).find()
        resource = _parameter_resource(policy.object["spec"].get("paramKind") if policy else None, call)
        namespace, name = (spec["paramRef"].get(key, "") for key in ("namespace", "name"))
        _require(Access("get" if name else "list", *resource, namespace=namespace, name=name), "paramRef", obj, call)

    def validate(self, obj: Object) -> Iterable[FieldError]:
        return validate_binding(obj)


def _default_match_resources(match: Object | None) -> None:
    if match is not None:
        match.setdefault("matchPolicy", "Equivalent")
        match.setdefault("namespaceSelector", {})
        match.setdefault("objectSelector", {})
        for rule in (*match.get("resourceRules", ()), *match.get("excludeResourceRules", ())):
            default_rule(rule)


def _parameter_resource(kind: Object | None, call: "Call") -> GroupVersionResource:
    """With `*` for what is not known."""
    if kind is None or kind.get("apiVersion", "").count("/") > 1:
        return GroupVersionResource("*", "*", "*")
    api_version = kind.get("apiVersion", "")
    resource = call.context.catalog.for_kind(api_version, kind.get("kind", ""))
    return resource.name if resource else GroupVersionResource(*split_api_version(api_version), "*")


def _require(access: Access, name: str, obj: Object, call: "Call") -> None:
    """The refusal is a fault in the spec's field `name`, and is reported only if the object has no other."""
    if not call.context.allows(access):
        refusal = field.forbidden(SPEC.child(name), access.refusal(call.context.user).message)
        errors = list(call.strategy.validate(obj)) or [refusal]
        raise Invalid.of(call.resource.kind, obj["metadata"].get("name", ""), errors)


def _parameter_kind(policy: Object) -> str:
    kind = policy["spec"].get("paramKind")
    return "<unset>" if kind is None else f"{kind.get('apiVersion', '')}/{kind.get('kind', '')}"


def _parameters(binding: Object) -> str:
    reference = binding["spec"].get("paramRef", {})
    if "name" in reference:
        return f"{reference.get('namespace', '*')}/{reference['name']}"
    return show_selector(reference["selector"]) if "selector" in reference else "<unset>"


POLICY_COLUMNS = (
    NAME,
    Column("Validations", length_at("spec.validations"), "How many rules it holds.", "integer"),
    Column("ParamKind", _parameter_kind, "The kind of its parameters."),
    AGE,
)
BINDING_COLUMNS = (
    NAME,
    Column("PolicyName", value_at("spec.policyName"), "The policy that it applies."),
    Column("ParamRef", _parameters, "The parameters that it gives the policy."),
    AGE,
)

_POLICY = PolicyStrategy()
KINDS = [
    Kind(ADMISSION_POLICIES, _POLICY, POLICY_COLUMNS, status_alone(_POLICY)),
    Kind(ADMISSION_POLICY_BINDINGS, BindingStrategy(), BINDING_COLUMNS),
]
