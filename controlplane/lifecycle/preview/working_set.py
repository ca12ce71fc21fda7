"""A private copy of the objects that a rehearsal touches. Each is read once, and changed in memory only."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from controlplane.controllers.ownership import Owners
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.deletion.claims import claim_references
from resources.deletion.owners import Owner, OwnerState, state_of
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import PODS
from resources.registry.resource import Resource
from resources.storage.query import Query, Term, metadata_terms
from resources.storage.transaction import Transaction

_MOST_SINGLE_QUERIES = 200  # after these, one query for the whole namespace is cheaper


@dataclass(eq=False, slots=True)
class Copy:
    resource: Resource
    object: Object  # as stored: only built-in kinds are read beyond their metadata, so none is converted
    uid: str
    namespace: str
    name: str
    gone: bool = False

    @property
    def target(self) -> Target:
        return Target(self.resource, meta.key_of(self.object))


class WorkingSet(Owners):
    """It answers queries as the store would after the changes made so far. Only `copy_of` finds what has gone."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._by_path: dict[tuple[str, str], Copy] = {}
        self._by_uid: dict[str, Copy] = {}
        self._found: dict[Query, list[Copy]] = {}
        self._indexes: dict[tuple[str, str], dict[Term, list[Copy]]] = {}
        self._named: dict[tuple[str, ...], Owner | None] = {}
        self._queries: Counter[tuple[str, str]] = Counter()

    def named_by(self, reference: Object, namespace: str) -> Owner | None:
        key = (reference["apiVersion"], reference["kind"], reference["name"], reference["uid"], namespace)
        if key not in self._named:
            self._named[key] = super().named_by(reference, namespace)
        return self._named[key]

    def state(self, owner: Owner | None) -> OwnerState:
        if copy := self._known(owner):
            return state_of(None if copy.gone else copy.object)
        return super().state(owner)

    def copy_of(self, owner: Owner | None) -> Copy | None:
        return self._known(owner) or (next(iter(self.select(owner.query)), None) if owner else None)

    def select(self, query: Query) -> list[Copy]:
        copies = []
        for row in Transaction(self._client.store).select(query):
            if (copy := self._by_path.get(row[:2])) is None:
                if (resource := self._catalog.for_storage(row.resource)) is None:
                    continue
                obj = row.parse()
                metadata = obj["metadata"]
                copy = Copy(resource, obj, metadata["uid"], metadata.get("namespace", ""), metadata["name"])
                self._by_path[row[:2]] = self._by_uid[copy.uid] = copy
            if not copy.gone:
                copies.append(copy)
        return copies

    def find(self, query: Query, namespace: str = "") -> list[Copy]:
        """As `select`, for a query that may be repeated. `namespace` is that of the object that it is about."""
        if not query.terms:
            return [copy for copy in self._stored(query) if not copy.gone]
        [term] = query.terms
        return [
            copy
            for copy in self._stored_with(query, namespace)
            if not copy.gone and query.uid in (None, copy.uid) and term in _terms(copy)
        ]

    def _known(self, owner: Owner | None) -> Copy | None:
        copy = self._by_uid.get(owner.uid) if owner else None
        return copy if copy and owner == (copy.resource.storage_name, copy.namespace, copy.name, copy.uid) else None

    def _stored(self, query: Query) -> list[Copy]:
        if query not in self._found:
            self._found[query] = self.select(query)
        return self._found[query]

    def _stored_with(self, query: Query, namespace: str) -> list[Copy]:
        """The objects that were stored with the query's index entry."""
        [term] = query.terms
        scope = (term.key, namespace)
        if scope not in self._indexes:
            self._queries[scope] += query not in self._found
            if self._queries[scope] <= _MOST_SINGLE_QUERIES:
                return self._stored(query)
            # A cluster-scoped object may name a namespaced owner, and then blocks it and is orphaned by it.
            index = self._indexes[scope] = defaultdict[Term, list[Copy]](list)
            for where in (namespace, "") if namespace else (None,):
                for copy in self.select(Query(namespace=where, having=term.key)):
                    for each in set(_terms(copy)):
                        index[each].append(copy)
        return self._indexes[scope].get(term, [])


def _terms(copy: Copy) -> Iterator[Term]:
    yield from metadata_terms(copy.resource.storage_name, copy.object)
    if copy.resource.name == PODS:
        yield from claim_references(copy.object)
