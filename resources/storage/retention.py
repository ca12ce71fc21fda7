"""Steps that shorten the log. Each must run in a transaction, under the write lock.

Above the compacted revision the log is complete. Below it, a row that was replaced or removed is history, and so is a
removal. The counter holds their size. The history mark is a second, lower revision, up to which history has been
dropped. So the revision before each write above that mark is kept, and so is every current one.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Length

from resources.models import Counter, LogEntry
from resources.storage.history import FLEETING
from resources.storage.rows import ChangeType

if TYPE_CHECKING:
    from resources.storage.store import Store

STEP_ROWS = 1000  # for each hold of the write lock
ROW_BYTES = 400  # roughly what a row takes beside its body, with its entries in the indexes


def compact(store: "Store", through: int) -> None:
    compacted = store.rows(Counter).get().compacted_revision
    if compacted < through:
        passed = _between(store, compacted, through)
        _ended_by(store, passed.filter(resource__in=FLEETING)).delete()
        store.rows(Counter).update(
            compacted_revision=through, history_bytes=F("history_bytes") + _size(_ended_by(store, passed))
        )


def excess(store: "Store", before: float, most_bytes: int) -> int | None:
    """Where the history mark must go next, if history is older than a time or too large. It needs no lock."""
    counter = store.rows(Counter).get()
    replaced = store.rows(LogEntry).filter(revision=OuterRef("previous")).values(size=Length("body") + ROW_BYTES)
    oldest = _between(store, counter.history_mark, counter.compacted_revision).order_by("revision")
    through, size = None, counter.history_bytes
    for revision, time, kind, freed in oldest.values_list("revision", "time", "type", Subquery(replaced))[:STEP_ROWS]:
        if time >= before and size <= most_bytes:
            break
        through = revision
        size -= (freed or 0) + (ROW_BYTES if kind == ChangeType.DELETED else 0)
    return through


def pass_history_mark(store: "Store", through: int) -> None:
    mark = store.rows(Counter).get().history_mark
    if mark < through:
        _drop(store, _ended_by(store, _between(store, mark, through)))
        store.rows(Counter).update(history_mark=through)


def drop(store: "Store", revisions: Sequence[int]) -> None:
    """They must be history."""
    _drop(store, store.rows(LogEntry).filter(revision__in=revisions))


def _between(store: "Store", after: int, through: int) -> QuerySet[LogEntry]:
    return store.rows(LogEntry).filter(revision__gt=after, revision__lte=through)


def _ended_by(store: "Store", writes: QuerySet[LogEntry]) -> QuerySet[LogEntry]:
    """The rows that these writes replaced or removed, and the removals themselves."""
    removals = writes.filter(type=ChangeType.DELETED).values("revision")
    return store.rows(LogEntry).filter(revision__in=writes.values("previous").union(removals, all=True))


def _size(rows: QuerySet[LogEntry]) -> int:
    total = rows.aggregate(bodies=Sum(Length("body"), default=0), rest=Sum(ROW_BYTES, default=0))
    return int(total["bodies"] + total["rest"])


def _drop(store: "Store", rows: QuerySet[LogEntry]) -> None:
    store.rows(Counter).update(history_bytes=F("history_bytes") - _size(rows))
    rows.delete()
