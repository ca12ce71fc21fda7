"""Moves the watch mark, below which watches and later pages of a list get 410, and thins the history behind it."""

import time

from django.conf import settings

from controlplane.controllers.base import Controller, single_key
from resources.client import Client
from resources.machinery.names import ObjectKey
from resources.storage.store import store

# Small steps keep each hold on the write lock short, and the log close to its retention.
STEPS_PER_RETENTION = 10
SHORTEST_STEP_SECONDS = 0.1


def compact(client: Client, key: ObjectKey) -> float:
    retention: float = settings.WATCH_RETENTION_SECONDS
    store.compact(store.revision_at(time.time() - retention))
    store.thin(time.time() - settings.HISTORY_SECONDS, settings.HISTORY_BYTES)
    store.shrink()
    return max(retention / STEPS_PER_RETENTION, SHORTEST_STEP_SECONDS)


CONTROLLERS = [Controller(name="compaction", reconcile=compact, sweep=single_key)]
