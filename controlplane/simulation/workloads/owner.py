"""What a controller does on behalf of the object that it reconciles: claim, create and delete dependents, and report.

A run counts what there is, and then takes one step. The step changes a dependent, which brings the next run.
This module keeps what the public client lacks, so that the controllers need no more: indexed queries, guards, Events.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import cast

from controlplane import extensions
from controlplane.extensions import Change, Conflict, GroupVersionResource, NotFound, Object, ObjectKey, StatusError
from controlplane.workqueue import events
from controlplane.workqueue.controller import KeysForChange, Reconciler
from resources.client import Client
from resources.machinery import meta, selectors
from resources.machinery.names import PODS
from resources.registry.options import DeleteOptions
from resources.storage.query import Query, any_of, owned_by

BURST = 100  # the most pods that one run creates, so that it soon sees a change of mind
RETRY_SECONDS = 2


class Refused(Exception):
    """A dependent could not be created: a quota is full, say. That is the object's state, and no controller's fault."""


class Owner:
    def __init__(self, client: Client, resource: GroupVersionResource, obj: Object) -> None:
        self._client = client
        self.client: extensions.Client = client
        self.object, self.spec, self.status = obj, obj["spec"], obj.setdefault("status", {})
        self.namespace, self.name = meta.key_of(obj)
        self.uid: str = obj["metadata"]["uid"]
        self.reference = blocking_reference(obj)
        self.is_terminating = meta.is_terminating(obj)
        self.again_after: float | None = None
        # Otherwise a run that overlaps a deletion could adopt again what that deletion has just orphaned.
        self._lives = any_of(Query(resource.group_resource, self.namespace, self.name, uid=self.uid, terminating=False))
        self._resource, self._stored = resource, meta.clone(obj)

    def key(self, name: str) -> ObjectKey:
        return ObjectKey(self.namespace, name)

    def controls(self, obj: Object) -> bool:
        return bool(meta.dig(meta.controller_of(obj), "uid") == self.uid)

    def claim(self, resource: GroupVersionResource, fits: Callable[[Object], bool] = bool) -> list[Object]:
        """Its dependents, oldest first, after adopting the orphans that it selects and releasing what it does not."""
        selector = selectors.from_label_selector(self.spec["selector"])
        claimed = []
        for obj in filter(fits, self._client.list(resource, self.namespace, labels=selector)):
            if not (meta.controller_of(obj) or meta.is_terminating(obj) or self.is_terminating):
                obj["metadata"]["ownerReferences"] = [*self._other_owners(obj), self.reference]
                with suppress(NotFound):
                    claimed.append(self._client.update(resource, obj, guards=[self._lives]))
            elif self.controls(obj):
                claimed.append(obj)
        owned = self._client.keys(Query(resource.group_resource, self.namespace, terms=(owned_by(self.uid),)))
        for key in {key for _, key in owned} - set(map(meta.key_of, claimed)):
            stray = self._client.get_or_none(resource, key)
            if stray and self.controls(stray) and not self.is_terminating:
                if fits(stray) and selector.matches(meta.labels(stray)):
                    raise Conflict.of(resource, key.name, "it appeared while its owner was reconciled")
                stray["metadata"]["ownerReferences"] = self._other_owners(stray)
                with suppress(NotFound):
                    self._client.update(resource, stray)
        return sorted(claimed, key=lambda obj: obj["metadata"]["creationTimestamp"])

    def create(self, resource: GroupVersionResource, obj: Object) -> Object:
        """It is this owner's, unless it has `ownerReferences` of its own. Raises Refused."""
        metadata = {"namespace": self.namespace, "ownerReferences": [self.reference], **obj["metadata"]}
        try:
            created = self._client.create(resource, obj | {"metadata": metadata}, guards=[self._lives])
        except Conflict:
            raise
        except StatusError as error:
            message = error.message
            if prefix := metadata.get("generateName", "")[:58]:  # With the random name, no two refusals would be alike.
                message = re.sub(rf"{re.escape(prefix)}[a-z0-9]{{5}}", prefix, message)
            raise Refused(message) from error
        if resource == PODS:
            self.event("SuccessfulCreate", f"Created pod: {created['metadata']['name']}")
        return created

    def delete(self, resource: GroupVersionResource, obj: Object, *, at_once: bool = False) -> None:
        if meta.is_terminating(obj) and not (at_once and obj["metadata"].get("deletionGracePeriodSeconds")):
            return
        uid, grace = obj["metadata"]["uid"], 0 if at_once else None
        options = DeleteOptions(uid=uid, grace_period_seconds=grace, propagation_policy="Background")
        with suppress(NotFound):
            self._client.delete(resource, meta.key_of(obj), options)
            if resource == PODS:
                self.event("SuccessfulDelete", f"Deleted pod: {obj['metadata']['name']}")

    def report(self, **counts: int) -> None:
        """Put numbers in the status. A zero is stored as nothing, and must not look like a change."""
        self.status.update({name: count for name, count in counts.items() if count or name in self.status})

    def save(self) -> None:
        """Write the status, if it has changed. It happens by itself after a run."""
        if self.object != self._stored:
            saved = self._client.update(self._resource, self.object, subresource="status")
            self.object["metadata"] = saved["metadata"]
            self._stored = meta.clone(self.object)

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        kind = events.EventType.WARNING if warning else events.EventType.NORMAL
        component = f"{self.object['kind'].lower()}-controller"
        events.record(self._client, component, self.object, kind, reason, message, once=warning)

    def wake_in(self, seconds: float) -> None:
        self.again_after = min(seconds, self.again_after or seconds)

    def has_passed(self, seconds: float, since: str) -> bool:
        """If not, there is another run when they have."""
        left = seconds - (meta.now() - meta.parse_timestamp(since)).total_seconds()
        if left > 0:
            self.wake_in(left)
        return left <= 0

    def _other_owners(self, obj: Object) -> list[Object]:
        return [each for each in meta.owner_references(obj) if each["uid"] != self.uid]


def blocking_reference(owner: Object) -> Object:
    return extensions.owner_reference(owner) | {"blockOwnerDeletion": True}


def labelled(
    client: extensions.Client, resource: GroupVersionResource, namespace: str, labels: dict[str, str]
) -> list[Object]:
    return cast(Client, client).list(resource, namespace, labels=selectors.from_labels(labels))


def reconciler(resource: GroupVersionResource, sync: Callable[[Owner], None]) -> Reconciler:
    def reconcile(client: Client, key: ObjectKey) -> float | None:
        if (obj := client.get_or_none(resource, key)) is None:
            return None
        owner = Owner(client, resource, obj)
        try:
            sync(owner)
        except Refused as refusal:
            owner.event("FailedCreate", str(refusal), warning=True)
            owner.wake_in(RETRY_SECONDS)
        except NotFound:  # A dependent was deleted meanwhile.
            return RETRY_SECONDS
        owner.save()
        return owner.again_after

    return reconcile


def adopters(resource: GroupVersionResource) -> KeysForChange:
    """For `watches`: the objects of this resource that select an orphan, when it appears or its labels change."""

    def keys(client: Client, change: Change) -> Iterator[ObjectKey]:
        new, old, namespace = change.object, change.old, change.key.namespace
        if meta.controller_of(new) or (old and not meta.controller_of(old) and meta.labels(old) == meta.labels(new)):
            return
        if client.exists(Query(resource.group_resource, namespace)):
            for each in client.list(resource, namespace):
                if selectors.from_label_selector(each["spec"]["selector"]).matches(meta.labels(new)):
                    yield meta.key_of(each)

    return keys
