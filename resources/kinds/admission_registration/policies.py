"""Admission policies and their bindings. They are stored as they are sent, and not enforced."""

from dataclasses import replace

from resources.kinds.cells import length_at, show_selector, value_at
from resources.kinds.kind import Kind
from resources.kinds.stored import StoredStrategy, status_alone
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options

_OPTIONS = Options(namespaced=False, generation_fields=("spec",), allow_unconditional_update=False)


def _parameter_kind(policy: Object) -> str:
    kind = policy["spec"].get("paramKind")
    return "<unset>" if kind is None else f"{kind.get('apiVersion', '')}/{kind.get('kind', '')}"


def _parameters(binding: Object) -> str:
    reference = binding["spec"].get("paramRef", {})
    if "name" in reference:
        return f"{reference.get('namespace', '*')}/{reference['name']}"
    return show_selector(reference["selector"]) if "selector" in reference else "<unset>"


def _named(resource: str) -> GroupVersionResource:
    return GroupVersionResource("admissionregistration.k8s.io", "v1", resource)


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

_POLICY = StoredStrategy(replace(_OPTIONS, reset_fields=("status",)))
KINDS = [
    Kind(_named("validatingadmissionpolicies"), _POLICY, POLICY_COLUMNS, status_alone(_POLICY)),
    Kind(_named("validatingadmissionpolicybindings"), StoredStrategy(_OPTIONS), BINDING_COLUMNS),
]
