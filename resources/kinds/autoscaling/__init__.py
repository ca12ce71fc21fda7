"""HorizontalPodAutoscaler. It is stored as v2, and nothing here scales by it."""

from dataclasses import replace

from resources.kinds.autoscaling import v1, v2
from resources.kinds.kind import Kind
from resources.machinery import meta
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column

V1, V2 = (GroupVersionResource("autoscaling", version, "horizontalpodautoscalers") for version in ("v1", "v2"))


def _through_v2(column: Column) -> Column:
    return replace(column, cell=lambda obj: column.cell(v1.to_v2(meta.clone(obj))))


KINDS = [
    Kind(V2, v2.AutoscalerStrategy(), (NAME, *v2.COLUMNS, AGE)),
    Kind(
        V1,
        v1.AutoscalerStrategy(),
        (NAME, *map(_through_v2, v2.COLUMNS), AGE),
        stored_as=V2,
        conversion=v1.AutoscalerConversion(),
    ),
]
