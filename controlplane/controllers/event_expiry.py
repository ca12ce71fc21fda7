"""Deletes each Event once its time to live has passed since its last write.

It watches nothing: an Event written after a pass cannot be due before the next one.
"""

import time

from controlplane.context import plane_of
from controlplane.workqueue.controller import Controller, single_key
from resources.client import Client
from resources.kinds.protection import Protected
from resources.machinery.errors import Conflict, NotFound, StatusError
from resources.machinery.names import EVENTS, ObjectKey
from resources.registry.options import DeleteOptions
from resources.storage import reads
from resources.storage.rows import Row

# A pass reads every Event, so one may outlive its time by this fraction of it and go with others.
MOST_PASSES_PER_TTL = 60
SHORTEST_PAUSE_SECONDS = 0.1


def expire(client: Client, key: ObjectKey) -> float:
    ttl: float = plane_of(client).config.event_ttl_seconds
    oldest_kept = now = time.time()
    refusal: StatusError | None = None
    events = reads.Snapshot(client.store, EVENTS.group_resource, client.store.revision(), namespace=None)
    for rows in events.chunks("", reads.CHUNK_ROWS):
        oldest_kept = min([oldest_kept, *(row.time for row in rows if row.time > now - ttl)])
        expired = [row for row in rows if row.time <= now - ttl and not row.deletion]
        for result in client.each(expired, _delete_if_unchanged):
            if isinstance(result, StatusError) and not isinstance(result, Conflict | NotFound | Protected):
                refusal = result
    if refusal:
        raise refusal
    return max(oldest_kept + ttl - time.time(), ttl / MOST_PASSES_PER_TTL, SHORTEST_PAUSE_SECONDS)


def _delete_if_unchanged(client: Client, row: Row) -> None:
    client.delete(EVENTS, row.key, DeleteOptions(resource_version=str(row.revision)))


def controllers() -> list[Controller]:
    return [Controller(name="event-expiry", reconcile=expire, sweep=single_key)]
