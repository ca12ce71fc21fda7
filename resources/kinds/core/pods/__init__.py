"""Pods, PodTemplates and Bindings."""

from typing import TYPE_CHECKING

from resources.kinds.core.pods.binding import bind
from resources.kinds.core.pods.columns import POD_COLUMNS, TEMPLATE_COLUMNS
from resources.kinds.core.pods.strategies import (
    EphemeralContainersStrategy,
    PodStrategy,
    PodTemplateStrategy,
    ResizeStrategy,
)
from resources.kinds.kind import Kind
from resources.machinery.meta import Object
from resources.machinery.names import PODS, GroupVersionResource
from resources.registry.strategy import StatusStrategy, Strategy

if TYPE_CHECKING:
    from resources.registry.call import Call


def _evict(call: "Call", eviction: Object) -> Object:
    # It uses the delete verb, which needs Django set up. Kinds must be importable before that.
    from resources.kinds.core.pods.eviction import evict

    return evict(call, eviction)


KINDS = [
    Kind(
        PODS,
        PodStrategy(),
        POD_COLUMNS,
        subresources={
            # A node reports on a pod, and has no say in who owns it.
            "status": StatusStrategy(PodStrategy(), reset_fields=("spec", "metadata.ownerReferences")),
            "ephemeralcontainers": EphemeralContainersStrategy(),
            "resize": ResizeStrategy(),
        },
        actions={"binding": bind, "eviction": _evict},
    ),
    Kind(GroupVersionResource("", "v1", "podtemplates"), PodTemplateStrategy(), TEMPLATE_COLUMNS),
    Kind(GroupVersionResource("", "v1", "bindings"), Strategy(), actions={"": bind}),
]
