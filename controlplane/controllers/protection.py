"""What claim and volume protection share: a finalizer that stays until a deleted object is no longer in use."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from controlplane.workqueue.controller import Controller, KeysForChange
from resources.client import Client
from resources.deletion.finalizers import Finalizer
from resources.machinery import meta
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.storage.query import none_of
from resources.storage.rows import Change, ChangeType


@dataclass(frozen=True, kw_only=True)
class Protection:
    resource: GroupVersionResource
    finalizer: Finalizer
    report_use: Callable[[Client, Object], None] = lambda client, obj: None  # of a deleted object

    def controller(self, watches: Mapping[GroupVersionResource, KeysForChange]) -> Controller:
        watches = {self.resource: self.keys_for_change, **watches}
        return Controller(name=self.finalizer.controller, reconcile=self.reconcile, watches=watches, sweep=self.sweep)

    def reconcile(self, client: Client, key: ObjectKey) -> None:
        obj = client.get_or_none(self.resource, key)
        if obj is None or not self._is_unsettled(client, obj):
            return
        users = self.finalizer.waits_for(client.catalog, obj)
        if not meta.is_terminating(obj):
            meta.add_finalizer(obj, self.finalizer.name)
            client.update(self.resource, obj)
        elif self.finalizer.held_by_status(obj) or any(map(client.exists, users)):
            self.report_use(client, obj)  # The change that ends its use brings this key back.
        else:
            meta.remove_finalizer(obj, self.finalizer.name)
            client = client.caused_by(client.deletion_of(self.resource, key, obj["metadata"]["uid"]))
            # Asked again at commit: a user may have arrived since the read above.
            client.update(self.resource, obj, guards=map(none_of, users))

    def keys_for_change(self, client: Client, change: Change) -> Iterator[ObjectKey]:
        if change.type is not ChangeType.DELETED and self._is_unsettled(client, change.object):
            yield change.key

    def sweep(self, client: Client) -> Iterator[ObjectKey]:
        return map(meta.key_of, filter(partial(self._is_unsettled, client), client.list(self.resource)))

    def _is_unsettled(self, client: Client, obj: Object) -> bool:
        """Whether the finalizer has yet to be added, or to be removed."""
        protected = self.finalizer.name in meta.finalizers(obj)
        if meta.is_terminating(obj):
            return protected
        return not protected and client.plane.gates.enabled(Gate.PVC_PROTECTION)
