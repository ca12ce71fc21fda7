"""What one explanation reads, and the terms in which it answers.

Objects are read as stored, so that a conversion webhook that is down cannot stop an explanation.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES, ObjectKey
from resources.registry.context import Context
from resources.storage import reads
from resources.storage.query import PROTECTED, Query


class Release(NamedTuple):
    advice: str
    command: str = ""


class Cause(NamedTuple):
    reason: str
    message: str
    release: Release  # for a cause that waits for objects: the last resort, shown if they wait for it in turn
    waits_for: Sequence[Query] = ()
    hidden: int = 0  # other objects that play a part, and that the caller may not read


class Subject(NamedTuple):
    target: Target
    object: Object

    @property
    def uid(self) -> str:
        uid: str = self.object["metadata"]["uid"]
        return uid

    @property
    def stored_as(self) -> str:
        return self.target.resource.storage_name


class Survey(NamedTuple):
    readable: list[Target]  # the likeliest to be stuck first, with kinds taking turns
    hidden: int


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Inquiry:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.client = Client.of(context)
        self._surveys: dict[tuple[Query, ...], Survey] = {}

    def read(self, target: Target) -> Subject | None:
        row = reads.get(self.context.store, target.resource.storage_name, target.key)
        return Subject(target, row.parse()) if row else None

    def readable(self, stored_as: str, key: ObjectKey) -> Target | None:
        """If the caller may read an object of this name, whether or not there is one."""
        resource = self.context.catalog.for_storage(stored_as)
        return target if resource and (target := Target(resource, key)).readable_by(self.context) else None

    def survey(self, queries: Sequence[Query]) -> Survey:
        """It reads the indexes, and no object."""
        if (asked := tuple(queries)) not in self._surveys:
            self._surveys[asked] = self._survey(asked)
        return self._surveys[asked]

    def _survey(self, queries: Sequence[Query]) -> Survey:
        everything = {path for query in queries for path in reads.paths(self.context.store, query)}
        ranks = [everything]
        if len(everything) > 1:
            protected = {
                path
                for query in queries
                for path in reads.paths(self.context.store, query._replace(terms=(*query.terms, PROTECTED)))
            }
            terminating = {
                path for query in queries for path in reads.paths(self.context.store, query._replace(terminating=True))
            }
            ranks = [everything & protected, everything & terminating - protected, everything - terminating - protected]
        readable = [target for rank in ranks for target in self._readable_among(rank)]
        return Survey(readable, len(everything) - len(readable))

    def _readable_among(self, paths: set[tuple[str, str]]) -> list[Target]:
        groups: defaultdict[tuple[str, str], list[ObjectKey]] = defaultdict(list)
        for stored_as, path in sorted(paths):
            key = ObjectKey.parse(path)
            groups[stored_as, key.namespace].append(key)
        columns = [self._readable_in(*group, keys) for group, keys in groups.items()]
        return list(filter(None, chain.from_iterable(zip_longest(*columns))))

    def _readable_in(self, stored_as: str, namespace: str, keys: list[ObjectKey]) -> list[Target]:
        if whole := self.readable(stored_as, ObjectKey(namespace, "")):
            return [Target(whole.resource, key) for key in keys]
        if stored_as != NAMESPACES.group_resource:  # each of which has roles of its own
            # Only a rule that names an object can still grant it, which spares a check for each of the others.
            rules = self.context.authorizer.rules_for(self.context.user, namespace)
            named = {name for rule in rules for name in rule.get("resourceNames") or ()}
            keys = [key for key in keys if key.name in named]
        return [target for key in keys if (target := self.readable(stored_as, key))]
