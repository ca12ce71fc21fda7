"""The garbage collector's decisions: what an owner reference points to, and what becomes of a dependent.

To ask what would happen after a delete, give `fate_of` the states that the owners would then have.
"""

from collections.abc import Collection, Container, Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from resources.deletion.containers import StoredKey
from resources.deletion.propagation import Propagation, recorded_policy
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey, split_api_version
from resources.storage import inventory
from resources.storage.query import Query, blocking, owned_by

if TYPE_CHECKING:
    from resources.registry.catalog import Catalog
    from resources.storage.store import Store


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
    def stored_key(self) -> StoredKey:
        return StoredKey(self.resource, ObjectKey(self.namespace, self.name))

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
    DISOWN = auto()  # it stays for another owner, and loses its references to those that are leaving
    DELETE = auto()


LEAVING = frozenset({OwnerState.WAITING, OwnerState.ABSENT})
UNDECIDABLE = frozenset({OwnerState.UNKNOWN_KIND, OwnerState.OUT_OF_SCOPE})
# The state in which the dependents of an owner are judged, by the policy with which it is deleted.
STATE_UNDER = {
    Propagation.ORPHAN: OwnerState.ORPHANING,
    Propagation.FOREGROUND: OwnerState.WAITING,
    Propagation.BACKGROUND: OwnerState.ABSENT,
}


def owner_named_by(catalog: "Catalog", store: "Store", reference: Object, namespace: str) -> Owner | None:
    """For a dependent in this namespace. None if the owner's kind is unknown."""
    resource, uid = catalog.for_owner(reference["apiVersion"], reference["kind"]), reference["uid"]
    if resource:
        owner = Owner(resource.storage_name, namespace if resource.namespaced else "", reference["name"], uid)
        return None if resource.action else owner
    # A definition can go before the dependents of its objects are collected. The log still says what the owner was.
    removed = inventory.removed(store, uid)
    if removed is None or catalog.for_storage(removed[0]) or not could_name(reference, namespace, StoredKey(*removed)):
        return None
    return Owner(removed[0], *removed[1], uid)


def could_name(reference: Object, namespace: str, owner: StoredKey) -> bool:
    """Whether a reference of an unknown kind, in a dependent of this namespace, fits the object that has its uid."""
    same_group = owner.resource.partition(".")[2] == split_api_version(reference["apiVersion"])[0]
    return same_group and owner.key.name == reference["name"] and owner.key.namespace in ("", namespace)


def why_undecidable(catalog: "Catalog", owner: Owner | None) -> OwnerState | None:
    """The state of an owner that cannot be looked up, or None if it can be."""
    if owner is None:
        return OwnerState.UNKNOWN_KIND
    resource = catalog.for_storage(owner.resource)
    return OwnerState.OUT_OF_SCOPE if resource and resource.namespaced and not owner.namespace else None


def state_of(owner: Object | None) -> OwnerState:
    if owner is None:
        return OwnerState.ABSENT
    if meta.is_terminating(owner) and (policy := recorded_policy(owner)) is not Propagation.BACKGROUND:
        return STATE_UNDER[policy]
    return OwnerState.PRESENT


def fate_of(dependent: Object, states: Collection[OwnerState]) -> Fate:
    """`states` are those of its owners."""
    if meta.is_terminating(dependent) or LEAVING.isdisjoint(states) or not UNDECIDABLE.isdisjoint(states):
        return Fate.KEEP
    return Fate.DELETE if LEAVING.issuperset(states) else Fate.DISOWN


def collection_policy(dependent: Object, states: Container[OwnerState], *, has_dependents: bool) -> Propagation:
    """The policy with which the garbage collector deletes an object. The default of its kind plays no part."""
    return Propagation.FOREGROUND if has_dependents and OwnerState.WAITING in states else recorded_policy(dependent)


def drop_references(dependent: Object, uids: Container[str]) -> None:
    kept = [reference for reference in meta.owner_references(dependent) if reference["uid"] not in uids]
    meta.put(dependent["metadata"], "ownerReferences", kept or None)


def disown(dependent: Object, states: Sequence[OwnerState]) -> None:
    """Drop the references to owners that are leaving. `states` has one entry for each reference."""
    references = zip(meta.owner_references(dependent), states, strict=True)
    drop_references(dependent, {reference["uid"] for reference, state in references if state in LEAVING})


def break_cycle(dependent: Object, its_dependents: Iterable[Object]) -> bool:
    """Call it before a foreground delete of an object whose owner waits for it. Returns whether the object changed.

    If one of its own dependents waits too, each may be waiting for the next, so it stops blocking its owners.
    """
    blocking_references = [each for each in meta.owner_references(dependent) if each.get("blockOwnerDeletion")]
    if not (blocking_references and any(state_of(each) is OwnerState.WAITING for each in its_dependents)):
        return False
    for reference in blocking_references:
        reference["blockOwnerDeletion"] = False
    return True


def dependents_of(uid: str) -> Query:
    return Query(terms=(owned_by(uid),))


def blockers_of(uid: str) -> Query:
    """The dependents that a foreground delete waits for."""
    return Query(terms=(blocking(uid),))
