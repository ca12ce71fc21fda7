"""A private copy of the objects that a rehearsal touches. Each is read once, and changed in memory only."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from controlplane.controllers.ownership import Owner, Owners, OwnerState, state_of
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.kinds.core.claim_references import claim_references, pods_holding
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.resource import Resource
from resources.storage.query import Query, Term, owned_by
from resources.storage.transaction import Transaction

_MOST_SINGLE_QUERIES = 200  # after these, one query for the whole namespace is cheaper

_OWNER = owned_by("").key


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


class World(Owners):
    """It answers for owners as they would be by now. What has gone is found by nothing but `copy_of`."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._by_path: dict[tuple[str, str], Copy] = {}
        self._by_uid: dict[str, Copy] = {}
        self._found: dict[tuple[Term, str], list[Copy]] = {}
        self._indexes: dict[tuple[str, str], dict[str, list[Copy]]] = {}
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

    def dependents(self, owner: Copy) -> list[Copy]:
        if not (found := self._having(_OWNER, owner.uid, owner.namespace)):
            return found
        still_owned = [
            copy
            for copy in found
            if not copy.gone
            for each in meta.owner_references(copy.object)
            if each["uid"] == owner.uid
        ]
        return list(dict.fromkeys(still_owned))

    def blockers(self, owner: Copy) -> list[Copy]:
        return [
            copy
            for copy in self._having(_OWNER, owner.uid, owner.namespace)
            if not copy.gone
            for each in meta.owner_references(copy.object)
            if each["uid"] == owner.uid and each.get("blockOwnerDeletion")
        ]

    def pods_holding(self, claim: Copy) -> list[Copy]:
        return [
            pod
            for query in pods_holding(claim.object)
            for pod in self._having(*query.terms[0], claim.namespace)
            if not pod.gone and query.uid in (None, pod.uid) and query.terms[0] in claim_references(pod.object)
        ]

    def _known(self, owner: Owner | None) -> Copy | None:
        copy = self._by_uid.get(owner.uid) if owner else None
        return copy if copy and owner == (copy.resource.storage_name, copy.namespace, copy.name, copy.uid) else None

    def _having(self, key: str, value: str, namespace: str) -> list[Copy]:
        """Those that were stored with this index entry, in one namespace or else anywhere."""
        scope = (key, namespace)
        if (index := self._indexes.get(scope)) is not None:
            return index.get(value, [])
        term = Term(key, value)
        if (term, namespace) not in self._found:
            self._found[term, namespace] = self.select(Query(namespace=namespace or None, terms=(term,)))
            self._queries[scope] += 1
            if self._queries[scope] > _MOST_SINGLE_QUERIES:
                self._indexes[scope] = _index(key, self.select(Query(namespace=namespace or None, having=key)))
        return self._found[term, namespace]


def _index(key: str, copies: Iterable[Copy]) -> dict[str, list[Copy]]:
    index = defaultdict(list)
    for copy in copies:
        if key == _OWNER:
            values = {each["uid"] for each in meta.owner_references(copy.object)}
        else:
            values = {term.value for term in claim_references(copy.object) if term.key == key}
        for value in values:
            index[value].append(copy)
    return index
