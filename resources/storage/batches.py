"""What a commit is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from resources.storage.query import Guard, Term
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
    mirrored: bool
    follows: "Write | None" = None  # an earlier write to the same object in the same batch
    sealed: bytes = b""  # stored in place of the body of a Secret
    revision: int = 0  # set by the commit


# Each guard is checked against the objects as the writes before it left them.
Batch = Sequence[Guard | Write]
