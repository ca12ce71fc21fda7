"""Follows deletions to their end, to tell whether they reach a protected object.

It starts from the objects in question and reads only what lies above them: owners, namespaces and definitions. Where
the order of the garbage collector's work decides whether an object goes, the object counts as going.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from resources.deletion.containers import StoredKey, containers_of
from resources.deletion.owners import (
    STATE_UNDER,
    Fate,
    OwnerState,
    collection_policy,
    fate_of,
    owner_named_by,
    why_undecidable,
)
from resources.deletion.propagation import Propagation, recorded_policy
from resources.kinds.protection import is_protected
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.catalog import Catalog
from resources.storage.query import Guard, Query, any_of, indexed_owners, owned_by
from resources.storage.transaction import Transaction

_MOST_OWNERS_GUARDED = 16  # of one object, since each lengthens the guard's statement


@dataclass
class _Node:
    object: Object  # its metadata alone
    containers: list[StoredKey] = field(default_factory=list)
    owners: list[StoredKey] = field(default_factory=list)  # those that exist
    other_owners: set[OwnerState] = field(default_factory=set)  # the states of those that are gone or undecidable

    @property
    def above(self) -> list[StoredKey]:
        return self.containers + self.owners


class Cascade:
    """What becomes of the `subjects` once every deletion under way, and those in `deleting`, have run their course.

    `written` has objects as they are about to be stored. `going` has the result: each object that goes, and its policy.
    """

    def __init__(
        self,
        catalog: Catalog,
        transaction: Transaction,
        subjects: Iterable[StoredKey],
        *,
        deleting: Mapping[StoredKey, Propagation] | None = None,
        written: Mapping[StoredKey, Object] | None = None,
    ) -> None:
        self._catalog, self._transaction = catalog, transaction
        self._deleting = deleting or {}
        self._written = written or {}
        self._objects: dict[StoredKey, Object | None] = dict(self._written)
        self._nodes: dict[StoredKey, _Node] = {}
        self._below: dict[StoredKey, list[StoredKey]] = defaultdict(list)
        self.going: dict[StoredKey, Propagation] = {}
        self._read_upwards(list(subjects))
        self._propagate()

    def goes_with_container(self, key: StoredKey) -> bool:
        return any(container in self.going for container in self._nodes[key].containers)

    def protected_taken_by(self, keys: Iterable[StoredKey]) -> Iterator[StoredKey]:
        """The protected objects among these, and among all that goes because of them."""

        def taken_by(key: StoredKey) -> Iterator[StoredKey]:
            for below in self._below[key]:
                taken = self.going[key] is not Propagation.ORPHAN or key in self._nodes[below].containers
                if taken and below in self.going:
                    yield below

        reached = _reachable((key for key in keys if key in self.going), taken_by)
        return (key for key in reached if is_protected(self._nodes[key].object))

    def protected_below(self, keys: Iterable[StoredKey]) -> dict[StoredKey, str]:
        """The uid of each protected object among these and below them, whether it goes or stays."""
        reached = _reachable((key for key in keys if key in self._nodes), self._below.__getitem__)
        objects = ((key, self._nodes[key].object) for key in reached)
        return {key: obj["metadata"]["uid"] for key, obj in objects if is_protected(obj)}

    def guards_for(self, subjects: Iterable[StoredKey]) -> Iterator[Guard]:
        """They fail if a deletion begins or ends at or above the subjects, or a protected one loses an owner."""
        for key in _reachable(subjects, lambda key: self._nodes[key].above):
            if key not in self._written:
                obj = self._nodes[key].object
                references = indexed_owners(key.resource, obj)[:_MOST_OWNERS_GUARDED] if is_protected(obj) else ()
                alike = Query(key.resource, *key.key, terms=tuple(owned_by(each["uid"]) for each in references))
                yield any_of(alike._replace(uid=obj["metadata"]["uid"], terminating=meta.is_terminating(obj)))

    def _read(self, key: StoredKey) -> Object | None:
        if key not in self._objects:
            row = self._transaction.get(*key)
            self._objects[key] = {"metadata": row.parse()["metadata"]} if row else None
        return self._objects[key]

    def _read_upwards(self, pending: list[StoredKey]) -> None:
        while pending:
            key = pending.pop()
            if key not in self._nodes and (obj := self._read(key)):
                node = self._nodes[key] = self._node(key, obj)
                for above in node.above:
                    self._below[above].append(key)
                    pending.append(above)

    def _node(self, key: StoredKey, obj: Object) -> _Node:
        node = _Node(obj, containers=list(filter(self._read, containers_of(self._catalog, key))))
        for reference in meta.owner_references(obj):
            owner = owner_named_by(self._catalog, self._transaction.store, reference, key.key.namespace)
            if undecidable := why_undecidable(self._catalog, owner):
                node.other_owners.add(undecidable)
            elif owner and (found := self._read(owner.stored_key)) and found["metadata"]["uid"] == owner.uid:
                node.owners.append(owner.stored_key)
            else:
                node.other_owners.add(OwnerState.ABSENT)
        return node

    def _propagate(self) -> None:
        """An object's policy is only ever replaced by one that deletes more, so this ends even in a cycle."""
        strength = [None, Propagation.ORPHAN, Propagation.BACKGROUND, Propagation.FOREGROUND].index
        pending = list(self._nodes)
        while pending:
            key = pending.pop()
            if (policy := self._policy(key)) and strength(policy) > strength(self.going.get(key)):
                self.going[key] = policy
                pending += self._below[key]

    def _policy(self, key: StoredKey) -> Propagation | None:
        """How it is deleted, or None if it stays."""
        if key in self._deleting:
            return self._deleting[key]
        node = self._nodes[key]
        owners = {STATE_UNDER[self.going[each]] if each in self.going else OwnerState.PRESENT for each in node.owners}
        # An owner that orphans it takes its reference away, and so leaves the decision to the other owners.
        states = (owners | node.other_owners) - {OwnerState.ORPHANING}
        if fate_of(node.object, states) is Fate.DELETE:
            return collection_policy(node.object, states, has_dependents=True)  # Without any, no policy matters.
        if meta.is_terminating(node.object) or self.goes_with_container(key):
            return recorded_policy(node.object)
        return None


def _reachable(start: Iterable[StoredKey], neighbours: Callable[[StoredKey], Iterable[StoredKey]]) -> list[StoredKey]:
    reached = list(start)
    seen = set(reached)
    for key in reached:
        for neighbour in neighbours(key):
            if neighbour not in seen:
                seen.add(neighbour)
                reached.append(neighbour)
    return reached
