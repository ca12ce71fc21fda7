"""Keeps each quota's status: `hard` follows the spec, and `used` is what the namespace really holds.

A count is taken at one revision and brought up to date from the log just before it is written, under a guard on the
quota. Admission commits each charge together with its object, so no charge is ever lost or counted twice.
"""

import math
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from controlplane.workqueue.controller import Controller
from controlplane.workqueue.pacing import paced
from resources.client import Client
from resources.kinds.core.pods.compute import Amounts
from resources.kinds.core.quotas.usage import (
    ZERO,
    is_countable,
    is_limited_by,
    is_measured,
    release_time,
    resource_of,
    usage,
)
from resources.kinds.core.resource_lists import amounts
from resources.machinery import meta
from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, PODS, RESOURCE_QUOTAS, ObjectKey
from resources.machinery.quantity import Quantity
from resources.registry import codec
from resources.registry.resource import Resource
from resources.storage import reads
from resources.storage.query import Query, any_of
from resources.storage.rows import Change, ChangeType, Row


class _Tally:
    """What the objects of a namespace use of one quota, as of `revision`."""

    def __init__(self, client: Client, namespace: str, spec: Object) -> None:
        self.spec, self._namespace, self._store = spec, namespace, client.store
        self.revision, self._now = reads.revision(client.store), meta.now()
        self.next_release = math.inf
        names, catalog = spec.get("hard", ()), client.catalog
        candidates = {catalog.for_storage(resource_of(name) or "") for name in names}
        if None in candidates:
            candidates.update(each for each in catalog if each.usage and each.stored is each)
        countable = [each for each in candidates if each and is_countable(each)]
        self.used: Amounts = {name: ZERO for name in names if any(is_limited_by(each, name) for each in countable)}
        self._resources = [each for each in countable if any(is_limited_by(each, name) for name in names)]
        for resource in self._resources:
            snapshot = reads.Snapshot(client.store, resource.storage_name, self.revision, namespace)
            if is_measured(resource):
                for rows in snapshot.chunks("", reads.CHUNK_ROWS):
                    for row in rows:
                        self._add_row(resource, row, 1)
            else:
                self._add(resource, {}, snapshot.count(""))

    def catch_up(self) -> None:
        latest = reads.revision(self._store)
        for resource in self._resources:
            after = self.revision
            while changes := reads.changes_of(self._store, resource.storage_name, self._namespace, after, latest):
                for change in changes:
                    if change.previous:
                        self._add_row(resource, change.previous, -1)
                    if change.type is not ChangeType.DELETED:
                        self._add_row(resource, change.row, 1)
                after = changes[-1].revision
        self.revision = latest

    def _add_row(self, resource: Resource, row: Row, times: int) -> None:
        obj = codec.decode(resource, row) if is_measured(resource) else {}
        self._add(resource, obj, times)
        if row.resource == PODS.resource and (release := release_time(obj)) >= self._now.timestamp():
            self.next_release = min(self.next_release, release)

    def _add(self, resource: Resource, obj: Object, times: int) -> None:
        for name, amount in usage(self.spec, resource, obj, self._now).items():
            if name in self.used:
                self.used[name] += Quantity(amount.nanos * times, amount.format)


def reconcile(client: Client, key: ObjectKey) -> float | None:
    with suppress(NotFound):
        tally = _Tally(client, key.namespace, client.get(RESOURCE_QUOTAS, key)["spec"])
        client.atomically(partial(_publish, key, tally))
        if tally.next_release < math.inf:
            return max(tally.next_release - time.time(), 0) + 0.1
    return None


def _publish(key: ObjectKey, tally: _Tally, client: Client) -> None:
    quota = client.get(RESOURCE_QUOTAS, key)
    if quota["spec"] != tally.spec:
        return  # That change brings the key back.
    tally.catch_up()  # after the read, so that it covers every charge in the quota
    status, hard = quota["status"], tally.spec.get("hard", {})
    stored = amounts(status.get("used"))
    used = {name: amount for name, amount in stored.items() if name in hard} | tally.used
    if used == stored and amounts(hard) == amounts(status.get("hard")):
        return
    quota["status"] = {"hard": hard, "used": {name: str(amount) for name, amount in used.items()}}
    # As a guard and not a precondition, a charge in the meantime repeats only this step, and not the whole count.
    revision = int(quota["metadata"].pop("resourceVersion"))
    assert client.transaction
    client.transaction.guard(any_of(Query(RESOURCE_QUOTAS.group_resource, *key, revision=revision)))
    client.update(RESOURCE_QUOTAS, quota, subresource="status")


class _Interests:
    """Which quotas limit which resource, so that mapping a change to its quotas takes no query."""

    def __init__(self) -> None:
        # Held from each read to its result, or a slow sweep could undo what a later change has told.
        self._lock = threading.Lock()
        self._specs: dict[str, dict[str | None, dict[ObjectKey, Object]]] = {}  # by namespace, resource and quota

    def sweep(self, client: Client) -> Iterable[ObjectKey]:
        return self._load(client, "")

    def keys_for_quota(self, client: Client, change: Change) -> Iterable[ObjectKey]:
        if change.type is not ChangeType.MODIFIED or not change.old or change.old["spec"] != change.object["spec"]:
            self._load(client, change.key.namespace)
        return () if change.type is ChangeType.DELETED else (change.key,)

    def keys_for_object(self, client: Client, change: Change) -> Iterable[ObjectKey]:
        if not self._specs:
            return ()
        by_resource = self._specs.get(change.key.namespace, {})
        specs, of_extensions = by_resource.get(change.resource, {}), by_resource.get(None, {})
        if not (specs or of_extensions) or not (resource := client.catalog.for_storage(change.resource)):
            return list(specs)
        if resource.usage:  # An extension's code may be slow, and must not run on the dispatcher's thread.
            return list(specs | of_extensions)
        return [key for key, spec in specs.items() if _may_change_usage(spec, resource, change)]

    def keys_for_definition(self, client: Client, change: Change) -> Iterable[ObjectKey]:
        """A quota may name a kind before it is defined."""
        with self._lock:
            return [
                key
                for by_resource in self._specs.values()
                for key in (*by_resource.get(change.key.name, ()), *by_resource.get(None, ()))
            ]

    def _load(self, client: Client, namespace: str) -> list[ObjectKey]:
        with self._lock:
            quotas = client.list(RESOURCE_QUOTAS, namespace)
            found: dict[str, dict[str | None, dict[ObjectKey, Object]]] = {}
            for quota in quotas:
                key, spec = meta.key_of(quota), quota["spec"]
                for name in spec.get("hard", ()):
                    found.setdefault(key.namespace, {}).setdefault(resource_of(name), {})[key] = spec
            if not namespace:
                self._specs = found
            elif found:
                self._specs.update(found)
            else:
                self._specs.pop(namespace, None)
        return list(map(meta.key_of, quotas))


def _may_change_usage(spec: Object, resource: Resource, change: Change) -> bool:
    if change.type is not ChangeType.MODIFIED:
        return True
    if not is_measured(resource):
        return False
    if change.deletion or not change.old:  # a pod's deletion sets the time of its release
        return True
    now = meta.now()
    return usage(spec, resource, change.old, now) != usage(spec, resource, change.object, now)


def controllers() -> list[Controller]:
    interests = _Interests()
    return [
        Controller(
            name="resourcequota",
            reconcile=paced(reconcile),
            watches={
                RESOURCE_QUOTAS: interests.keys_for_quota,
                CUSTOM_RESOURCE_DEFINITIONS: interests.keys_for_definition,
            },
            watches_all=interests.keys_for_object,
            sweep=interests.sweep,
        )
    ]
