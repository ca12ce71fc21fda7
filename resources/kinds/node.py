"""RuntimeClass. It is stored, unvalidated."""

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.kinds.stored import StoredStrategy
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options

KINDS = [
    Kind(
        GroupVersionResource("node.k8s.io", "v1", "runtimeclasses"),
        StoredStrategy(Options(namespaced=False, allow_create_on_update=True, allow_unconditional_update=False)),
        (NAME, Column("Handler", value_at("handler"), "The runtime configuration that its pods get."), AGE),
    )
]
