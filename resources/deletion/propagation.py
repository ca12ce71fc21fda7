"""How a deletion begins: its propagation policy is chosen, and recorded on the object as a finalizer."""

from enum import StrEnum
from typing import TYPE_CHECKING

from resources.machinery import meta
from resources.machinery.meta import Object

if TYPE_CHECKING:
    from resources.registry.options import DeleteOptions
    from resources.registry.strategy import Strategy


class Propagation(StrEnum):
    FOREGROUND = "Foreground"
    BACKGROUND = "Background"
    ORPHAN = "Orphan"


_FINALIZERS = {Propagation.ORPHAN: meta.ORPHAN_FINALIZER, Propagation.FOREGROUND: meta.FOREGROUND_FINALIZER}


def recorded_policy(obj: Object, default: Propagation = Propagation.BACKGROUND) -> Propagation:
    """The policy that the object's finalizers ask for."""
    if finalizers := meta.finalizers(obj):
        return next((policy for policy, name in _FINALIZERS.items() if name in finalizers), default)
    return default


def requested_policy(strategy: "Strategy", obj: Object, options: "DeleteOptions") -> Propagation:
    """The request decides, then a finalizer that is already set, then the kind."""
    if not strategy.options.garbage_collected:
        return recorded_policy(obj)
    if options.orphan_dependents is not None:
        return Propagation.ORPHAN if options.orphan_dependents else Propagation.BACKGROUND
    if options.propagation_policy:
        return Propagation(options.propagation_policy)
    return recorded_policy(obj, strategy.options.default_propagation)


def begin_deletion(strategy: "Strategy", obj: Object, options: "DeleteOptions", *, records_policy: bool = True) -> bool:
    """Give the object the finalizers of this delete. Returns whether any finalizer holds it."""
    if not meta.is_terminating(obj):
        strategy.prepare_for_delete(obj)
    if records_policy:
        chosen = requested_policy(strategy, obj, options)
        for policy, finalizer in _FINALIZERS.items():
            (meta.add_finalizer if policy is chosen else meta.remove_finalizer)(obj, finalizer)
    return bool(meta.finalizers(obj)) or strategy.is_held(obj)
