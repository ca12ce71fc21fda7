"""Keeps a deleted volume until it is no longer bound to a claim."""

from controlplane.controllers.protection import Protection
from controlplane.workqueue.controller import Controller
from resources.kinds.core.claim_references import VOLUME_PROTECTION
from resources.machinery.meta import Object, dig
from resources.machinery.names import PERSISTENT_VOLUMES


def is_bound(volume: Object) -> bool:
    return bool(dig(volume, "status", "phase") == "Bound")


VOLUMES = Protection(resource=PERSISTENT_VOLUMES, finalizer=VOLUME_PROTECTION, is_bound=is_bound)


def controllers() -> list[Controller]:
    return [
        Controller(
            name="pv-protection",
            reconcile=VOLUMES.reconcile,
            watches={PERSISTENT_VOLUMES: VOLUMES.keys_for_change},
            sweep=VOLUMES.sweep,
        )
    ]
