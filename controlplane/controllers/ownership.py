"""The garbage collector's decisions: what an owner reference stands for, and what becomes of a dependent.

Nothing here writes. To ask what would happen after a delete, give `fate_of` other states for the owners.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from resources.client import Client
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.options import Propagation
from resources.storage import inventory
from resources.storage.query import Query, blocking, owned_by


class Owner(NamedTuple):
    """The object that a reference points to, whether or not it exists."""

    resource: str  # as stored
    namespace: str
    name: str
    uid: str

    @classmethod
    def of(cls, resource: str, obj: Object) -> "Owner":
        return cls(resource, *meta.key_of(obj), obj["metadata"]["uid"])

    @property
    def query(self) -> Query:
        return Query(self.resource, self.namespace, self.name, uid=self.uid)


class OwnerState(Enum):
    PRESENT = auto()  # a finalizer or a grace period may be all that keeps it
    ORPHANING = auto()
    WAITING = auto()  # for its dependents, in a foreground delete
    ABSENT = auto()
    UNKNOWN_KIND = auto()
    OUT_OF_SCOPE = auto()  # of a namespaced kind, while the dependent has no namespace to find it in


class Fate(Enum):
    KEEP = auto()
    DISOWN = auto()  # it stays for another owner, and loses its references to those that have left
    DELETE = auto()
    DELETE_FOR_WAITING_OWNER = auto()


LEAVING = frozenset({OwnerState.WAITING, OwnerState.ABSENT})
UNDECIDABLE = frozenset({OwnerState.UNKNOWN_KIND, OwnerState.OUT_OF_SCOPE})


def state_of(owner: Object | None) -> OwnerState:
    if owner is None:
        return OwnerState.ABSENT
    if meta.is_terminating(owner):
        if meta.ORPHAN_FINALIZER in meta.finalizers(owner):
            return OwnerState.ORPHANING
        if meta.FOREGROUND_FINALIZER in meta.finalizers(owner):
            return OwnerState.WAITING
    return OwnerState.PRESENT


def fate_of(dependent: Object, owners: Sequence[OwnerState]) -> Fate:
    """`owners` has the state of each of its references."""
    if meta.is_terminating(dependent) or LEAVING.isdisjoint(owners) or not UNDECIDABLE.isdisjoint(owners):
        return Fate.KEEP
    if not LEAVING.issuperset(owners):
        return Fate.DISOWN
    return Fate.DELETE_FOR_WAITING_OWNER if OwnerState.WAITING in owners else Fate.DELETE


def propagation_for(dependent: Object, has_dependents_to_wait_for: bool) -> Propagation:
    """How a collected object is deleted. The default of its kind plays no part."""
    if has_dependents_to_wait_for:
        return Propagation.FOREGROUND
    if meta.ORPHAN_FINALIZER in meta.finalizers(dependent):
        return Propagation.ORPHAN
    return Propagation.FOREGROUND if meta.FOREGROUND_FINALIZER in meta.finalizers(dependent) else Propagation.BACKGROUND


def dependents_of(uid: str) -> Query:
    return Query(terms=(owned_by(uid),))


def blockers_of(uid: str) -> Query:
    """The dependents that a foreground delete waits for."""
    return Query(terms=(blocking(uid),))


class Owners:
    """Looks each owner up once, so it serves for one pass."""

    def __init__(self, client: Client) -> None:
        self._client, self._catalog = client, client.catalog
        self._states: dict[Owner, OwnerState] = {}

    def named_by(self, reference: Object, namespace: str) -> Owner | None:
        """For a dependent in this namespace. None if no kind that is stored goes by that name."""
        resource = self._catalog.for_kind(reference["apiVersion"], reference["kind"])
        if resource is None:
            return self._gone_with_its_kind(reference["uid"])
        if resource.action:
            return None
        return Owner(
            resource.storage_name, namespace if resource.namespaced else "", reference["name"], reference["uid"]
        )

    def _gone_with_its_kind(self, uid: str) -> Owner | None:
        """A definition may go before the dependents of its objects have had their turn."""
        if (removed := inventory.removed(self._client.store, uid)) is None or self._catalog.for_storage(removed[0]):
            return None
        return Owner(removed[0], *removed[1], uid)

    def states(self, dependent: Object) -> list[OwnerState]:
        namespace = meta.key_of(dependent).namespace
        return [self.state(self.named_by(reference, namespace)) for reference in meta.owner_references(dependent)]

    def state(self, owner: Owner | None) -> OwnerState:
        if owner is None:
            return OwnerState.UNKNOWN_KIND
        if owner not in self._states:
            self._states[owner] = self._look_up(owner)
        return self._states[owner]

    def _look_up(self, owner: Owner) -> OwnerState:
        resource = self._catalog.for_storage(owner.resource)
        if resource and resource.namespaced and not owner.namespace:
            return OwnerState.OUT_OF_SCOPE
        if self._client.exists(owner.query._replace(terminating=False)):
            return OwnerState.PRESENT
        return state_of(next((found.object for found in self._client.select(owner.query)), None))
