"""PodDisruptionBudget. The disruption controller keeps its status."""

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.machinery.names import POD_DISRUPTION_BUDGETS
from resources.machinery.percent import validate_int_or_percent
from resources.machinery.validation import (
    Errors,
    validate_conditions,
    validate_label_selector,
    validate_non_negative,
    validate_one_of,
)
from resources.registry.call import Call
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

SPEC, STATUS = Path("spec"), Path("status")
EVICTION_POLICY = "unhealthyPodEvictionPolicy"


class PodDisruptionBudgetStrategy(Strategy):
    options = Options(
        namespaced=True, reset_fields=("status",), generation_fields=("spec",), allow_unconditional_update=False
    )

    def check_name(self, name: str) -> str | None:
        return syntax.path_segment(name)

    def prepare_for_user(self, obj: Object, old: Object | None, call: Call) -> None:
        enabled = call.context.plane.gates.enabled(Gate.PDB_UNHEALTHY_POD_EVICTION_POLICY)
        if not enabled and not (old and EVICTION_POLICY in old["spec"]):
            obj["spec"].pop(EVICTION_POLICY, None)

    def validate(self, obj: Object) -> Errors:
        return _validate_spec(obj["spec"], allow_invalid_values=False)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        # A budget that was stored with a bad label value must stay editable, or its finalizers could never go.
        already_invalid = any(validate_label_selector(old["spec"].get("selector"), SPEC))
        return _validate_spec(obj["spec"], allow_invalid_values=already_invalid)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        status = obj["status"]
        yield from validate_conditions(status.get("conditions"), STATUS.child("conditions"))
        for name in ("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"):
            yield from validate_non_negative(status.get(name), STATUS.child(name))


def _validate_spec(spec: Object, *, allow_invalid_values: bool) -> Errors:
    bounds = [name for name in ("minAvailable", "maxUnavailable") if name in spec]
    if len(bounds) > 1:
        yield field.invalid(SPEC, spec, "set minAvailable or maxUnavailable, not both")
    for name in bounds:
        yield from validate_int_or_percent(spec[name], SPEC.child(name))
    yield from validate_label_selector(
        spec.get("selector"), SPEC.child("selector"), allow_invalid_values=allow_invalid_values
    )
    if EVICTION_POLICY in spec:
        policies = ("AlwaysAllow", "IfHealthyBudget")
        yield from validate_one_of(spec[EVICTION_POLICY], policies, SPEC.child(EVICTION_POLICY))


COLUMNS = (
    NAME,
    Column("Min Available", reads("spec.minAvailable", "N/A"), "How many pods must stay available."),
    Column("Max Unavailable", reads("spec.maxUnavailable", "N/A"), "How many pods may be unavailable."),
    Column("Allowed Disruptions", value_at("status.disruptionsAllowed", 0), "How many may be evicted now.", "integer"),
    AGE,
)

KINDS = [Kind(POD_DISRUPTION_BUDGETS, PodDisruptionBudgetStrategy(), COLUMNS)]
