"""ReplicationController, whose selector is a plain map of labels and may change."""

from dataclasses import replace

from resources.kinds import workloads
from resources.kinds.kind import Kind
from resources.kinds.workloads import SELECTOR, SPEC, TEMPLATE, WorkloadStrategy
from resources.machinery import field
from resources.machinery.meta import Object
from resources.machinery.names import REPLICATION_CONTROLLERS
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME, Column
from resources.registry.options import Propagation
from resources.registry.scale import Scale
from resources.registry.strategy import reads


class ReplicationControllerStrategy(WorkloadStrategy):
    options = replace(WorkloadStrategy.options, default_propagation=Propagation.ORPHAN)
    selectable_fields = {"status.replicas": reads("status.replicas", "0")}
    spec_defaults = {"replicas": 1}
    status_counts = {**workloads.REPLICA_COUNTS, "fullyLabeledReplicas": ("replicas",)}

    def default(self, obj: Object) -> None:
        super().default(obj)
        workloads.inherit_template_labels(obj)
        if labels := workloads.template_labels(obj["spec"]):
            obj["spec"].setdefault("selector", dict(labels))

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from workloads.validate_counts(spec, ("replicas", "minReadySeconds"), SPEC)
        if "selector" not in spec:
            yield field.required(SELECTOR)
        if "template" not in spec:
            yield field.required(TEMPLATE)
            return
        if not spec.get("selector", {}).items() <= workloads.template_labels(spec).items():
            yield workloads.unselected_template(spec)
        yield from workloads.validate_lasting_template(spec["template"])


def _selector(obj: Object) -> str:
    return workloads.show_labels(obj["spec"]["selector"])


COLUMNS = (
    NAME,
    *workloads.REPLICA_COLUMNS,
    AGE,
    *workloads.template_columns(),
    Column("Selector", _selector, "Which pods belong to it.", priority=1),
)

_SCALE = Scale("spec.replicas", "status.replicas", _selector)
KINDS = [Kind(REPLICATION_CONTROLLERS, ReplicationControllerStrategy(), COLUMNS, scale=_SCALE)]
