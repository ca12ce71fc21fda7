"""Makes a controller give way to the stock controller manager for as long as that holds its lease."""

from collections.abc import Iterable
from dataclasses import replace

from controlplane.extensions import Change, Controller, ObjectKey
from controlplane.simulation.pods import term_of
from controlplane.workqueue.pacing import paced
from resources.client import Client
from resources.machinery.meta import dig
from resources.machinery.names import LEASES

_STOCK = "kube-controller-manager"


def standing_by(controller: Controller) -> Controller:
    def reconcile(client: Client, key: ObjectKey) -> float | None:
        return term_of(client, _STOCK) or controller.reconcile(client, key)

    def keys_for_lease(client: Client, change: Change) -> Iterable[ObjectKey]:
        """Each key's timer notices a lease that runs out. This is for one that is cut short or deleted."""
        if change.key != ("kube-system", _STOCK):
            return ()
        new, old = (dig(each, "spec", "leaseDurationSeconds") for each in (change.object, change.old))
        return controller.all_keys(client) if new != old or not term_of(client, _STOCK) else ()

    return replace(controller, reconcile=paced(reconcile), watches={**controller.watches, LEASES: keys_for_lease})
