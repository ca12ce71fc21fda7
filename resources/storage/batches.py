"""What a commit is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from resources.machinery.meta import Object
from resources.storage.query import Guard, Query, Term, any_of
from resources.storage.rows import ChangeType, Row


@dataclass(frozen=True, slots=True)
class Author:
    username: str
    request_id: str
    cause: str


@dataclass(kw_only=True, slots=True)
class Write:
    type: ChangeType
    row: Row  # its revision is the one that this write replaces, or 0
    namespace: str
    uid: str
    terminating: bool
    terms: frozenset[Term]
    old_terms: frozenset[Term]
    author: Author
    cached: bool
    follows: "Write | None" = None  # an earlier write to the same object in the same batch
    sealed: bytes = b""  # stored in place of the body of a Secret
    revision: int = 0  # set by the commit


def unchanged(row: Row) -> Guard:
    return any_of(Query(row.resource, *row.key, revision=row.revision))


# Given an object as it was read, as the batch leaves it, and as it is now: what to store, or None for a conflict.
# It runs under the write lock, so it only computes. It may change its arguments, but nothing that the index holds.
Merge = Callable[[Object, Object, Object], Object | None]


@dataclass(slots=True)
class Rebase:
    """Stands for the guard on an object's revision, and its write if any. A change since `base` is merged in."""

    base: Row
    merge: Merge
    write: Write | None = None


# Each guard is checked against the objects as the writes before it left them.
Batch = Sequence[Guard | Write | Rebase]
