"""Indexed questions about the stored objects, and guards: questions whose answer must hold at commit."""

from collections.abc import Iterator
from typing import NamedTuple

from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS


class Term(NamedTuple):
    """One entry of the index: a label, a selectable field, or a reference to something else."""

    key: str
    value: str


PROTECTION_ANNOTATION = "controlplane.internal/protected"
PROTECTED = Term("protected", "true")


def label(key: str, value: str) -> Term:
    return Term(f"label:{key}", value)


def field_value(name: str, value: str) -> Term:
    return Term(f"field:{name}", value)


def owned_by(uid: str) -> Term:
    return Term("owner", uid)


def blocking(uid: str) -> Term:
    """Dependents whose reference to this owner has `blockOwnerDeletion`."""
    return Term("blocks", uid)


def indexed_owners(resource: str, obj: Object) -> list[Object]:
    """An Event expires by age. It is no dependent, so it neither goes with its owners nor holds them."""
    return [] if resource == EVENTS.group_resource else meta.owner_references(obj)


def metadata_terms(resource: str, obj: Object) -> Iterator[Term]:
    for key, value in meta.labels(obj).items():
        yield label(key, value)
    for reference in indexed_owners(resource, obj):
        yield owned_by(reference["uid"])
        if reference.get("blockOwnerDeletion"):
            yield blocking(reference["uid"])
    if (obj["metadata"].get("annotations") or {}).get(PROTECTION_ANNOTATION) == "true":
        yield PROTECTED


Identity = tuple[str, str]  # of an object: its resource and its path
State = tuple[bool, str, int]  # of an object: whether it is terminating, its uid and its revision


class Query(NamedTuple):
    """Objects that satisfy every part that is given. Give at least a resource, a namespace, a term or `terminating`."""

    resource: str | None = None  # a group resource, such as `deployments.apps`
    namespace: str | None = None  # "" selects cluster-scoped objects
    name: str | None = None  # needs the resource and the namespace
    terms: tuple[Term, ...] = ()  # the first drives the search, so put the rarest first
    having: str | None = None  # the key of a term, whatever its value
    terminating: bool | None = None
    uid: str | None = None
    revision: int | None = None
    newer_than: int | None = None  # a revision
    other_than: tuple[str, ...] = ()  # uids
    # These objects and all that a delete of them could reach: dependents and contents, however far down.
    # Only the database follows those links, so a transaction counts each of its staged objects as below.
    below: tuple[Identity, ...] | None = None

    @property
    def identity(self) -> Identity | None:
        """Of the one object that it names, if that object's `State` is enough to answer it."""
        resource, namespace, name, terms, having = self[:5]
        if resource is None or name is None or terms or having or self.newer_than is not None:
            return None
        if self.other_than or self.below is not None:
            return None
        return resource, f"{namespace}/{name}" if namespace else name

    def accepts(self, state: State | None) -> bool:
        return (
            state is not None
            and self.terminating in (None, state[0])
            and self.uid in (None, state[1])
            and self.revision in (None, state[2])
        )


class Guard(NamedTuple):
    query: Query
    exists: bool


def none_of(query: Query) -> Guard:
    return Guard(query, exists=False)


def any_of(query: Query) -> Guard:
    return Guard(query, exists=True)
