"""ReplicaSet."""

from resources.kinds import workloads
from resources.kinds.kind import Kind
from resources.kinds.workloads import SPEC, FixedSelectorStrategy
from resources.machinery.meta import Object
from resources.machinery.names import REPLICA_SETS
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME


class ReplicaSetStrategy(FixedSelectorStrategy):
    spec_defaults = {"replicas": 1}
    status_counts = {**workloads.REPLICA_COUNTS, "fullyLabeledReplicas": ("replicas",)}

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from workloads.validate_counts(spec, ("replicas", "minReadySeconds"), SPEC)
        yield from workloads.validate_selected_pods(spec, workloads.validate_lasting_template(spec["template"]))

    def prepare_status(self, obj: Object, old: Object) -> None:
        obj["status"].pop("terminatingReplicas", None)  # alpha in 1.34


COLUMNS = (NAME, *workloads.REPLICA_COLUMNS, AGE, *workloads.template_columns(), workloads.selector_column())

KINDS = [Kind(REPLICA_SETS, ReplicaSetStrategy(), COLUMNS, scale=workloads.REPLICAS)]
