"""Follows deletions to their end, to tell whether they reach a protected object.

It starts from the protected objects and reads only what lies above them: owners, namespaces and definitions. So its
cost does not grow with the number of dependents that a deletion has.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from resources.kinds.protection import is_protected
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES, ObjectKey
from resources.registry.catalog import Catalog
from resources.registry.options import Propagation
from resources.storage.query import Query, any_of
from resources.storage.transaction import Transaction

CONTAINERS = (NAMESPACES.group_resource, CUSTOM_RESOURCE_DEFINITIONS.group_resource)


class Place(NamedTuple):
    resource: str  # as stored
    key: ObjectKey


@dataclass
class _Node:
    object: Object  # its metadata alone
    containers: list[Place] = field(default_factory=list)
    owners: list[Place] = field(default_factory=list)
    has_lost_owner: bool = False
    has_undecidable_owner: bool = False  # for which the collector keeps it


class Cascade:
    """What becomes of the `subjects` once every deletion under way, and those in `deleting`, have run their course.

    `written` has objects as they are about to be stored. The transaction commits only while the others stay as alive
    as they were found.
    """

    def __init__(
        self,
        catalog: Catalog,
        transaction: Transaction,
        subjects: Iterable[Place],
        *,
        deleting: Mapping[Place, Propagation] | None = None,
        written: Mapping[Place, Object] | None = None,
    ) -> None:
        self._catalog, self._transaction = catalog, transaction
        self._deleting = deleting or {}
        self._objects: dict[Place, Object | None] = dict(written or {})
        self._nodes: dict[Place, _Node] = {}
        self._below: dict[Place, list[Place]] = defaultdict(list)
        self.going: dict[Place, Propagation] = {}
        self._climb(list(subjects))
        self._descend()

    def goes_with_container(self, place: Place) -> bool:
        return any(container in self.going for container in self._nodes[place].containers)

    def protected_taken_by(self, places: Iterable[Place]) -> Iterator[Place]:
        """Among these and all that goes because of them."""
        reached = [place for place in places if place in self.going]
        seen = set(reached)
        for place in reached:
            if is_protected(self._nodes[place].object):
                yield place
            for below in self._below[place]:
                taken = self.going[place] is not Propagation.ORPHAN or place in self._nodes[below].containers
                if taken and below in self.going and below not in seen:
                    seen.add(below)
                    reached.append(below)

    def _read(self, place: Place) -> Object | None:
        if place not in self._objects:
            self._objects[place] = None
            if row := self._transaction.get(*place):
                obj = self._objects[place] = {"metadata": row.parse()["metadata"]}
                alike = Query(
                    place.resource, *place.key, uid=obj["metadata"]["uid"], terminating=meta.is_terminating(obj)
                )
                self._transaction.guard(any_of(alike))
        return self._objects[place]

    def _climb(self, pending: list[Place]) -> None:
        while pending:
            place = pending.pop()
            if place not in self._nodes and (obj := self._read(place)):
                node = self._nodes[place] = self._node(place, obj)
                for above in (*node.containers, *node.owners):
                    self._below[above].append(place)
                    pending.append(above)

    def _node(self, place: Place, obj: Object) -> _Node:
        node, namespace = _Node(obj), place.key.namespace
        if namespace:
            node.containers.append(Place(NAMESPACES.group_resource, ObjectKey("", namespace)))
        if (own := self._catalog.for_storage(place.resource)) and own.definition:
            definition = ObjectKey("", own.definition.name)
            node.containers.append(Place(CUSTOM_RESOURCE_DEFINITIONS.group_resource, definition))
        for reference in meta.owner_references(obj):
            resource = self._catalog.for_kind(reference["apiVersion"], reference["kind"])
            if resource is None or resource.action or (resource.namespaced and not namespace):
                node.has_undecidable_owner = True
                continue
            above = Place(resource.storage_name, ObjectKey(namespace if resource.namespaced else "", reference["name"]))
            if (owner := self._read(above)) and owner["metadata"]["uid"] == reference["uid"]:
                node.owners.append(above)
            else:
                node.has_lost_owner = True
        return node

    def _descend(self) -> None:
        """A policy only ever gives way to one that takes more, so this ends, in a cycle too."""
        strength = [None, Propagation.ORPHAN, Propagation.BACKGROUND, Propagation.FOREGROUND].index
        pending = list(self._nodes)
        while pending:
            place = pending.pop()
            if (policy := self._policy(place)) and strength(policy) > strength(self.going.get(place)):
                self.going[place] = policy
                pending += self._below[place]

    def _policy(self, place: Place) -> Propagation | None:
        """How it is deleted, or None if it stays."""
        if place in self._deleting:
            return self._deleting[place]
        node = self._nodes[place]
        if meta.is_terminating(node.object) or self.goes_with_container(place):
            return _asked_by_finalizers(node.object)
        # An owner that orphans it takes its reference away, and so leaves the decision to the other owners.
        owners = {self.going.get(owner) for owner in node.owners} - {Propagation.ORPHAN}
        if node.has_undecidable_owner or None in owners or not (owners or node.has_lost_owner):
            return None
        return Propagation.FOREGROUND if Propagation.FOREGROUND in owners else _asked_by_finalizers(node.object)


def _asked_by_finalizers(obj: Object) -> Propagation:
    if meta.ORPHAN_FINALIZER in meta.finalizers(obj):
        return Propagation.ORPHAN
    return Propagation.FOREGROUND if meta.FOREGROUND_FINALIZER in meta.finalizers(obj) else Propagation.BACKGROUND
