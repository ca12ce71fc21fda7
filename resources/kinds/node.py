"""RuntimeClass."""

from collections.abc import Iterator

from resources.kinds.cells import value_at
from resources.kinds.core import rules
from resources.kinds.core.node_selectors import SUCCESSOR_LABELS
from resources.kinds.core.pods.compute import validate_overhead
from resources.kinds.core.pods.scheduling import validate_toleration
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_immutable, validate_labels
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options


class RuntimeClassStrategy(RatchetingStrategy):
    options = Options(namespaced=False, allow_create_on_update=True, allow_unconditional_update=False)

    def validate(self, obj: Object) -> Errors:
        yield from rules.dns_label(obj["handler"], Path("handler"))
        yield from validate_overhead(dig(obj, "overhead", "podFixed") or {}, Path("overhead"))
        yield from validate_labels(dig(obj, "scheduling", "nodeSelector"), Path("scheduling.nodeSelector"))
        tolerations, path = dig(obj, "scheduling", "tolerations") or [], Path("scheduling.tolerations")
        yield from rules.each(validate_toleration)(tolerations, path.child("tolerations"))  # as Kubernetes has it
        meanings = (tuple(map(each.get, ("key", "operator", "value", "effect"))) for each in tolerations)
        for position, _ in rules.repeats(meanings):
            yield field.duplicate(path.index(position), tolerations[position])

    def validate_change(self, obj: Object, old: Object) -> Errors:
        return validate_immutable(obj["handler"], old["handler"], Path("handler"))

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        for key in dig(obj, "scheduling", "nodeSelector") or ():
            if successor := SUCCESSOR_LABELS.get(key):
                yield f"scheduling.nodeSelector: {key} is deprecated; use {successor}"

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


KINDS = [
    Kind(
        GroupVersionResource("node.k8s.io", "v1", "runtimeclasses"),
        RuntimeClassStrategy(),
        (NAME, Column("Handler", value_at("handler"), "The runtime configuration that its pods get."), AGE),
    )
]
