"""What claim and volume protection share: a finalizer that stays until a deleted object is no longer in use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from resources.client import Client
from resources.machinery import meta
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.storage.query import Query, none_of
from resources.storage.rows import Change, ChangeType


@dataclass(frozen=True, kw_only=True)
class Protection:
    resource: GroupVersionResource
    finalizer: str
    # An object is in use while it says so itself, or while any of these queries finds something.
    is_bound: Callable[[Object], bool] = lambda obj: False
    users: Callable[[Object], list[Query]] = lambda obj: []
    report_use: Callable[[Client, Object], None] = lambda client, obj: None  # of a deleted object

    def in_use(self, client: Client, obj: Object) -> bool:
        return self.is_bound(obj) or any(map(client.exists, self.users(obj)))

    def reconcile(self, client: Client, key: ObjectKey) -> None:
        obj = client.get_or_none(self.resource, key)
        if obj is None or not self._is_unsettled(client, obj):
            return
        if not meta.is_terminating(obj):
            meta.add_finalizer(obj, self.finalizer)
            client.update(self.resource, obj)
        elif self.in_use(client, obj):  # the change that ends its use brings this key back
            self.report_use(client, obj)
        else:
            meta.remove_finalizer(obj, self.finalizer)
            client = client.caused_by(client.deletion_of(self.resource, key, obj["metadata"]["uid"]))
            # Asked again at commit: a user may have arrived since the read above.
            client.update(self.resource, obj, guards=map(none_of, self.users(obj)))

    def keys_for_change(self, client: Client, change: Change) -> Iterator[ObjectKey]:
        if change.type is not ChangeType.DELETED and self._is_unsettled(client, change.object):
            yield change.key

    def sweep(self, client: Client) -> Iterator[ObjectKey]:
        return map(meta.key_of, filter(partial(self._is_unsettled, client), client.list(self.resource)))

    def _is_unsettled(self, client: Client, obj: Object) -> bool:
        """Whether the finalizer has yet to be added, or to be removed."""
        protected = self.finalizer in meta.finalizers(obj)
        if meta.is_terminating(obj):
            return protected
        return not protected and client.plane.gates.enabled(Gate.PVC_PROTECTION)
