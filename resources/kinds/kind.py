"""How a module in this package describes a built-in kind. Names, verbs and schemas come from the facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from resources.machinery.names import GroupVersionResource
from resources.registry.columns import CREATED_AT, NAME, Column
from resources.registry.resource import Action, Conversion, Projection
from resources.registry.strategy import StatusStrategy, Strategy

_USER_METADATA = ("metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences")


@dataclass(frozen=True)
class Kind:
    name: GroupVersionResource
    strategy: Strategy
    columns: Sequence[Column] = (NAME, CREATED_AT)
    # `status` needs no entry unless it differs from `StatusStrategy(strategy)`.
    subresources: Mapping[str, Strategy] = field(default_factory=dict)
    scale: Projection | None = None
    # Create-only subresources. The key "" makes the resource itself one that stores nothing.
    actions: Mapping[str, Action] = field(default_factory=dict)
    name_checked_by: tuple[str, ...] = ()  # the actions that have their own answer to a wrong or missing name
    stored_as: GroupVersionResource | None = None
    conversion: Conversion | None = None
    warning: str = ""  # sent with every reply


def status_alone(main: Strategy) -> dict[str, Strategy]:
    """The subresources of a kind whose status writes change neither the spec nor the metadata."""
    return {"status": StatusStrategy(main, ("spec", *_USER_METADATA))}
