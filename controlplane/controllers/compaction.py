"""Moves the compacted revision, below which watches and list pages get 410, and thins the history behind it."""

import time

from controlplane.context import plane_of
from controlplane.workqueue.controller import Controller, single_key
from resources.client import Client
from resources.machinery.names import ObjectKey

# Small steps keep each hold on the write lock short, and the log close to its retention.
STEPS_PER_RETENTION = 10
SHORTEST_STEP_SECONDS = 0.1


def compact(client: Client, key: ObjectKey) -> float:
    retention: float = plane_of(client).config.watch_retention_seconds
    client.store.compact(client.store.revision_at(time.time() - retention))
    client.store.thin(time.time() - plane_of(client).config.history_seconds, plane_of(client).config.history_bytes)
    client.store.shrink()
    return max(retention / STEPS_PER_RETENTION, SHORTEST_STEP_SECONDS)


def controllers() -> list[Controller]:
    return [Controller(name="compaction", reconcile=compact, sweep=single_key)]
