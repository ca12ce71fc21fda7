"""What a controller is: a function that brings one key up to date, and the ways in which keys come to it.

A reconciler gets a key, never an event, and reads the present state, so a repeated, late or merged run does no
harm. One key of one controller never runs twice at once. If a reconciler raises, its key is tried again: at once
after a `Conflict`, otherwise with backoff.
"""

import inspect
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from controlplane.workqueue.queue import SLOTS_PER_CONTROLLER
from resources.machinery import meta, syntax
from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, GroupVersionResource, ObjectKey, split_api_version
from resources.storage.query import Query
from resources.storage.rows import Change

if TYPE_CHECKING:  # Controllers can be declared before Django is set up.
    from resources.client import Client

Reconciler = Callable[["Client", ObjectKey], float | None]
CleanUp = Callable[["Client", Object], float | None]
KeysForChange = Callable[["Client", Change], Iterable[ObjectKey]]
Sweep = Callable[["Client"], Iterable[ObjectKey]]

LONGEST_NAME = 128  # that of a field manager


@dataclass(frozen=True, kw_only=True, eq=False)
class Controller:
    name: str
    # Returns the seconds after which to run this key again, or None to wait for a change.
    reconcile: Reconciler
    # What its keys name. Each of these objects is reconciled when it changes, is swept, and gets Events for failures.
    resource: GroupVersionResource | None = None
    # A change to one of these brings the keys of its owners.
    owns: Collection[GroupVersionResource] = ()
    # The keys that a change to each resource concerns. These share one thread, so they only read, and briefly.
    watches: Mapping[GroupVersionResource, KeysForChange] = field(default_factory=dict)
    # It is added before an object is first reconciled, and holds the deleted object until `clean_up` returns None.
    finalizer: str = ""
    clean_up: CleanUp | None = None
    concurrency: int = SLOTS_PER_CONTROLLER  # how many of its keys may run at once
    # The keys for a change to `resource`. By default every change brings the object's own key.
    own_keys: KeysForChange | None = None
    # The keys for a change to any resource. It runs for every write.
    watches_all: KeysForChange | None = None
    # Every key that may have work left: by default, every object of `resource`. It runs at start-up and on a timer,
    # and makes up for any lost message.
    sweep: Sweep | None = None
    manager: str = "kube-controller-manager"  # of the fields that it writes

    def __post_init__(self) -> None:
        if fault := next(self._faults(), None):
            raise ValueError(f"the controller {self.name!r} {fault}")

    def _faults(self) -> Iterator[str]:
        if not (0 < len(self.name.encode()) <= LONGEST_NAME and self.name.isprintable()):
            yield f"needs a name of 1 to {LONGEST_NAME} printable characters"
        if not self.resource and (self.owns or self.finalizer or not self.sweep):
            yield "needs a resource"
        if not all(isinstance(each, GroupVersionResource) for each in self.resources):
            yield "needs a GroupVersionResource for its resource, and for each that it owns or watches"
        if bool(self.finalizer) != bool(self.clean_up):
            yield "needs both a finalizer and a clean_up, or neither"
        if self.finalizer and ("/" not in self.finalizer or syntax.qualified_name(self.finalizer)):
            yield f"needs a finalizer like example.com/name, not {self.finalizer!r}"
        if type(self.concurrency) is not int or self.concurrency < 1:
            yield f"needs a concurrency of 1 or more, not {self.concurrency!r}"
        functions = (self.reconcile, self.clean_up or self.reconcile, *self.watches.values())
        if not all(callable(each) and not inspect.iscoroutinefunction(each) for each in functions):
            yield "needs plain functions, with no `async`"

    @property
    def resources(self) -> list[GroupVersionResource]:
        """All that it names."""
        return [*([self.resource] if self.resource else ()), *self.owns, *self.watches]

    def triggers(self) -> Iterator[tuple[GroupVersionResource, KeysForChange]]:
        yield from self.watches.items()
        if self.resource:
            yield from ((owned, partial(owner_keys, self.resource)) for owned in self.owns)
            yield self.resource, self.own_keys or own_key
            yield CUSTOM_RESOURCE_DEFINITIONS, self._keys_for_definition

    def all_keys(self, client: "Client") -> Iterable[ObjectKey]:
        if self.sweep or not self.resource:
            return self.sweep(client) if self.sweep else ()
        return [key for _, key in client.keys(Query(self.resource.group_resource))]

    def run(self, client: "Client", key: ObjectKey) -> float | None:
        """One turn of a key."""
        if not self.resource:
            return checked_delay(self.reconcile(client, key))
        itself = Query(self.resource.group_resource, *key)
        existed = client.exists(itself)
        try:
            return checked_delay(self._finalizing(client, self.resource, key))
        except Exception as error:
            if (existed or isinstance(error, NotFound)) and not client.exists(itself):
                return None
            raise

    def _finalizing(self, client: "Client", resource: GroupVersionResource, key: ObjectKey) -> float | None:
        if not self.clean_up:
            return self.reconcile(client, key)
        obj = client.get(resource, key)
        if not meta.is_terminating(obj):
            if meta.add_finalizer(obj, self.finalizer):
                client.update(resource, obj)
            return self.reconcile(client, key)
        if self.finalizer not in meta.finalizers(obj):
            return None
        uid = obj["metadata"]["uid"]
        client = client.caused_by(client.deletion_of(resource, key, uid))
        if (again_after := self.clean_up(client, obj)) is None:
            obj = client.get(resource, key)  # The clean-up may have written to it.
            if obj["metadata"]["uid"] == uid and meta.remove_finalizer(obj, self.finalizer):
                client.update(resource, obj)
        return again_after

    def _keys_for_definition(self, client: "Client", change: Change) -> Iterable[ObjectKey]:
        """What could not be done without a kind, or without one of its versions, may be possible now."""
        concerned = any(each.group_resource == change.key.name for each in self.resources)
        return self.all_keys(client) if concerned else ()


def checked_delay(returned: object) -> float | None:
    if returned is None:
        return None
    if isinstance(returned, bool) or not isinstance(returned, int | float) or not math.isfinite(returned):
        raise TypeError(f"a controller returns None or a finite number of seconds, not this {type(returned).__name__}")
    return returned


def owner_reference(owner: Object) -> Object:
    """The entry for `metadata.ownerReferences` that makes an object this one's dependent."""
    identity = {name: owner["metadata"][name] for name in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}


def owner_keys(resource: GroupVersionResource, client: "Client", change: Change) -> Iterator[ObjectKey]:
    """The owners in this resource of the object that changed. The former ones too, since they have lost something."""
    references = [each for obj in (change.object, change.old) if obj for each in meta.owner_references(obj)]
    if references and (owner := client.catalog.for_storage(resource.group_resource)):
        for each in references:
            if (split_api_version(each["apiVersion"])[0], each["kind"]) == (owner.kind.group, owner.kind.kind):
                yield ObjectKey(change.key.namespace if owner.namespaced else "", each["name"])


def own_key(client: "Client", change: Change) -> Iterable[ObjectKey]:
    """The key of the object that changed."""
    return (change.key,)


def single_key(client: "Client") -> Iterable[ObjectKey]:
    """The sweep of a controller that runs on its own timer and not for any object."""
    return (ObjectKey("", ""),)
