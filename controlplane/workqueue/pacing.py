"""Rest between costly runs of one key, and between costly sweeps.

A reconciler that reads n objects whenever one of them changes does n² work over a burst. With a rest in proportion
to its cost, the changes of that time share one run, and its work is a fixed share of the burst's length.
"""

import time

from controlplane.workqueue.controller import Reconciler, Sweep
from resources.client import Client
from resources.machinery.names import ObjectKey

COSTLY_SECONDS = 0.01  # of the processor's time
REST_PER_SECOND_OF_WORK = 4
LONGEST_REST_SECONDS = 2.0


class Rest(float):
    """A delay that puts off work which is already due, so the controllers have not settled until it is over."""


def paced(reconcile: Reconciler) -> Reconciler:
    resting_until: dict[ObjectKey, float] = {}

    def run(client: Client, key: ObjectKey) -> float | None:
        if (rest := resting_until.get(key, 0) - time.monotonic()) > 0:
            return Rest(rest)
        resting_until.pop(key, None)
        began = time.thread_time()
        again_after = reconcile(client, key)
        if (cost := time.thread_time() - began) > COSTLY_SECONDS:
            now = time.monotonic()
            for other, until in resting_until.copy().items():
                if until < now:
                    resting_until.pop(other, None)
            resting_until[key] = now + min(cost * REST_PER_SECOND_OF_WORK, LONGEST_REST_SECONDS)
        return again_after

    return run


def unless_idle(sweep: Sweep) -> Sweep:
    """For a sweep that looks only at the objects: once it has found nothing, it can find nothing until one changes."""
    clean_at = 0

    def run(client: Client) -> list[ObjectKey]:
        nonlocal clean_at
        revision = client.store.revision()
        keys = [] if revision == clean_at else list(sweep(client))
        if not keys:
            clean_at = revision
        return keys

    return run
