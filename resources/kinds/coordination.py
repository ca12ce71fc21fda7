"""Lease. An update must name the version that it replaces, which is what makes leader election safe."""

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_non_negative
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy


class LeaseStrategy(Strategy):
    options = Options(namespaced=True, allow_create_on_update=True, allow_unconditional_update=False)

    def default(self, obj: Object) -> None:
        for name in ("strategy", "preferredHolder"):  # coordinated leader election is off in 1.34
            obj["spec"].pop(name, None)

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        if (duration := spec.get("leaseDurationSeconds", 1)) <= 0:
            yield field.invalid(Path("spec.leaseDurationSeconds"), duration, "must be greater than 0")
        yield from validate_non_negative(spec.get("leaseTransitions"), Path("spec.leaseTransitions"))


COLUMNS = (NAME, Column("Holder", value_at("spec.holderIdentity"), "Who holds the lease."), AGE)

KINDS = [Kind(GroupVersionResource("coordination.k8s.io", "v1", "leases"), LeaseStrategy(), COLUMNS)]
