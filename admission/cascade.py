"""Follows deletions to their end, to tell whether they reach a protected object.

It starts from the objects in question and reads only what lies above them: owners, namespaces and definitions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from resources.kinds.protection import is_protected
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES, ObjectKey
from resources.registry.catalog import Catalog
from resources.registry.options import Propagation
from resources.storage.query import Guard, Identity, Query, any_of, owned_by
from resources.storage.transaction import Transaction

CONTAINERS = (NAMESPACES.group_resource, CUSTOM_RESOURCE_DEFINITIONS.group_resource)
_MOST_OWNERS_GUARDED = 16  # of one object, since each lengthens the guard's statement


class Place(NamedTuple):
    resource: str  # as stored
    key: ObjectKey

    @property
    def identity(self) -> Identity:
        return self.resource, str(self.key)


def containers_of(catalog: Catalog, place: Place) -> Iterator[Place]:
    """Its namespace and its definition."""
    if namespace := place.key.namespace:
        yield Place(NAMESPACES.group_resource, ObjectKey("", namespace))
    if (own := catalog.for_storage(place.resource)) and own.definition:
        yield Place(CUSTOM_RESOURCE_DEFINITIONS.group_resource, ObjectKey("", own.definition.name))


def owner_place(catalog: Catalog, reference: Object, namespace: str) -> Place | None:
    """For a dependent in this namespace. None if the garbage collector cannot look the owner up."""
    resource = catalog.for_kind(reference["apiVersion"], reference["kind"])
    if resource is None or resource.action or (resource.namespaced and not namespace):
        return None
    return Place(resource.storage_name, ObjectKey(namespace if resource.namespaced else "", reference["name"]))


@dataclass
class _Node:
    object: Object  # its metadata alone
    containers: list[Place] = field(default_factory=list)
    owners: list[Place] = field(default_factory=list)
    has_lost_owner: bool = False
    has_undecidable_owner: bool = False  # for which the collector keeps it

    @property
    def above(self) -> list[Place]:
        return self.containers + self.owners


class Cascade:
    """What becomes of the `subjects` once every deletion under way, and those in `deleting`, have run their course.

    `written` has objects as they are about to be stored.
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
        self._written = written or {}
        self._objects: dict[Place, Object | None] = dict(self._written)
        self._nodes: dict[Place, _Node] = {}
        self._below: dict[Place, list[Place]] = defaultdict(list)
        self.going: dict[Place, Propagation] = {}
        self._climb(list(subjects))
        self._descend()

    def goes_with_container(self, place: Place) -> bool:
        return any(container in self.going for container in self._nodes[place].containers)

    def protected_taken_by(self, places: Iterable[Place]) -> Iterator[Place]:
        """Among these and all that goes because of them."""

        def taken_by(place: Place) -> Iterator[Place]:
            for below in self._below[place]:
                taken = self.going[place] is not Propagation.ORPHAN or place in self._nodes[below].containers
                if taken and below in self.going:
                    yield below

        reached = _closure((place for place in places if place in self.going), taken_by)
        return (place for place in reached if is_protected(self._nodes[place].object))

    def protected_below(self, places: Iterable[Place]) -> dict[Place, str]:
        """The uid of each protected object among these and below them, whether it goes or stays."""
        reached = _closure((place for place in places if place in self._nodes), self._below.__getitem__)
        objects = ((place, self._nodes[place].object) for place in reached)
        return {place: obj["metadata"]["uid"] for place, obj in objects if is_protected(obj)}

    def guards_for(self, subjects: Iterable[Place]) -> Iterator[Guard]:
        """That these and all above them stay as alive as they were found, and that protected ones keep their owners."""
        for place in _closure(subjects, lambda place: self._nodes[place].above):
            if place not in self._written:
                obj = self._nodes[place].object
                references = meta.owner_references(obj)[:_MOST_OWNERS_GUARDED] if is_protected(obj) else ()
                alike = Query(place.resource, *place.key, terms=tuple(owned_by(each["uid"]) for each in references))
                yield any_of(alike._replace(uid=obj["metadata"]["uid"], terminating=meta.is_terminating(obj)))

    def _read(self, place: Place) -> Object | None:
        if place not in self._objects:
            row = self._transaction.get(*place)
            self._objects[place] = {"metadata": row.parse()["metadata"]} if row else None
        return self._objects[place]

    def _climb(self, pending: list[Place]) -> None:
        while pending:
            place = pending.pop()
            if place not in self._nodes and (obj := self._read(place)):
                node = self._nodes[place] = self._node(place, obj)
                for above in node.above:
                    self._below[above].append(place)
                    pending.append(above)

    def _node(self, place: Place, obj: Object) -> _Node:
        node = _Node(obj, containers=list(filter(self._read, containers_of(self._catalog, place))))
        for reference in meta.owner_references(obj):
            if (above := owner_place(self._catalog, reference, place.key.namespace)) is None:
                node.has_undecidable_owner = True
            elif (owner := self._read(above)) and owner["metadata"]["uid"] == reference["uid"]:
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


def _closure(start: Iterable[Place], neighbours: Callable[[Place], Iterable[Place]]) -> list[Place]:
    reached = list(start)
    seen = set(reached)
    for place in reached:
        for neighbour in neighbours(place):
            if neighbour not in seen:
                seen.add(neighbour)
                reached.append(neighbour)
    return reached


def _asked_by_finalizers(obj: Object) -> Propagation:
    if meta.ORPHAN_FINALIZER in meta.finalizers(obj):
        return Propagation.ORPHAN
    return Propagation.FOREGROUND if meta.FOREGROUND_FINALIZER in meta.finalizers(obj) else Propagation.BACKGROUND
