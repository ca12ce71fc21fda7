"""Steps that shorten the log. Each must run in a transaction, under the write lock, unless it says otherwise.

Above the compacted revision the log is complete. Below it, a row that was replaced or removed is history, and so is a
removal. History is dropped by the write that ended it, so the revision before each later write is kept.

By age it goes from all namespaces at once, up to the history mark. By size it goes from the namespace that holds most,
oldest first. To find that, writes are charged to their namespaces after compaction, so that no commit pays for it.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Greatest, Length

from resources.machinery.names import NAMESPACES, ObjectKey
from resources.models import Counter, HistoryCharge, HistoryUsage, LogEntry, PartialDeletion
from resources.storage.history import FLEETING
from resources.storage.rows import ChangeType

if TYPE_CHECKING:
    from resources.storage.store import Store

STEP_ROWS = 250  # for each hold of the write lock
STEP_BYTES = 8 << 20  # likewise, since a database takes time to free each page of a body
ROW_BYTES = 400  # roughly what a row takes beside its body, with its entries in the indexes
# A step may take this fraction of a namespace's history beyond its lead, or equals would take turns row by row.
_OVERSHOOT = 16
_FORGET_DELETIONS = (
    "DELETE FROM controlplane_partial_deletions WHERE deletion IN ({}) AND NOT EXISTS (SELECT 1 FROM controlplane_log l"
    " WHERE l.deletion > '' AND l.deletion = controlplane_partial_deletions.deletion"
    f" AND l.resource NOT IN {FLEETING})"
)


class Ending(NamedTuple):
    """A write, as what turns the row before it into history."""

    revision: int
    time: float
    type: str
    previous: int | None
    deletion: str
    cause: str
    resource: str
    path: str
    replaced_bytes: int | None  # None if there is no row before it, or no longer

    @property
    def size(self) -> int:
        return (self.replaced_bytes or 0) + (ROW_BYTES if self.type == ChangeType.DELETED else 0)


def compact(store: "Store", through: int) -> None:
    compacted = store.rows(Counter).get().compacted_revision
    if compacted < through:
        passed = _between(store, compacted, through)
        _ended_by(store, passed.filter(resource__in=FLEETING)).delete()
        store.rows(Counter).update(
            compacted_revision=through, history_bytes=F("history_bytes") + _size(_ended_by(store, passed))
        )


def charge(store: "Store") -> None:
    """Charge the next compacted writes to their namespaces. An upgraded or loaded store catches up this way too."""
    counter = store.rows(Counter).get()
    writes = _endings(store, _between(store, _charged(counter), counter.compacted_revision))
    charges = [(_payer(write.resource, write.path), write) for write in writes if write.size]
    store.rows(HistoryCharge).bulk_create(
        HistoryCharge(revision=write.revision, namespace=namespace) for namespace, write in charges
    )
    _add_usage(store, ((namespace, write.size) for namespace, write in charges))
    through = writes[-1].revision if len(writes) == STEP_ROWS else counter.compacted_revision
    store.rows(Counter).update(charged_revision=through)


def has_uncharged(store: "Store") -> bool:
    """It needs no lock."""
    counter = store.rows(Counter).get()
    return counter.charged_revision < counter.compacted_revision


def has_expired(store: "Store", before: float) -> bool:
    """It needs no lock."""
    oldest = _above_mark(store).order_by("revision").values_list("time", flat=True).first()
    return (oldest is not None and oldest < before) or _idle_usage(store, before).exists()


def expire(store: "Store", before: float) -> None:
    """Move the history mark towards a time."""
    writes = _first(_endings(store, _above_mark(store)), STEP_BYTES, before)
    if writes:
        _drop_ended(store, writes)
        _forget_deletions(store, _deletions(writes))
        store.rows(HistoryCharge).filter(revision__lte=writes[-1].revision).delete()
        store.rows(Counter).update(history_mark=writes[-1].revision)
    store.rows(HistoryUsage).filter(pk__in=list(_idle_usage(store, before).values_list("pk", flat=True))).delete()


def exceeds(store: "Store", most_bytes: int) -> bool:
    """It needs no lock."""
    return store.rows(Counter).get().history_bytes > most_bytes


def evict(store: "Store", most_bytes: int) -> bool:
    """Drop some of the oldest history of the namespace that holds most. Returns False if there is nothing to drop."""
    if has_uncharged(store):  # A purge has compacted more, and it is not yet known who holds that.
        charge(store)
        return True
    excess = store.rows(Counter).get().history_bytes - most_bytes
    largest = list(store.rows(HistoryUsage).filter(size__gt=0).order_by("-size")[:2])
    if excess <= 0 or not largest:
        return False
    usage, lead = largest[0], largest[0].size - sum(each.size for each in largest[1:])
    charges = store.rows(HistoryCharge).filter(namespace=usage.namespace)
    oldest = list(charges.order_by("revision").values_list("revision", flat=True)[:STEP_ROWS])
    if not oldest:
        return False
    wanted = min(excess, lead + usage.size // _OVERSHOOT, STEP_BYTES)
    writes = _first(_endings(store, store.rows(LogEntry).filter(revision__in=oldest)), wanted)
    through = writes[-1].revision if writes else oldest[-1]  # A purge leaves the charges of the rows that it drops.
    charges.filter(revision__lte=through).delete()
    if writes:
        _drop_ended(store, writes)
        deletions = _deletions(writes)
        store.rows(PartialDeletion).bulk_create(map(PartialDeletion, deletions), ignore_conflicts=True)
        _forget_deletions(store, deletions)
        store.rows(HistoryUsage).filter(pk=usage.pk).update(evicted_until=max(usage.evicted_until, writes[-1].time))
        store.rows(Counter).update(evicted_revision=Greatest("evicted_revision", through))
    return True


def drop(store: "Store", revisions: Sequence[int]) -> None:
    """They must be history that has been charged."""
    rows = store.rows(LogEntry).filter(revision__in=revisions)
    sizes = [
        (_payer(resource, path), -ROW_BYTES - (body or 0))
        for resource, path, body in rows.values_list("resource", "path", Length("body"))
    ]
    _add_usage(store, sizes)
    store.rows(Counter).update(history_bytes=F("history_bytes") + sum(size for _, size in sizes))
    rows.delete()


def window(store: "Store", namespace: str | None, most_seconds: float) -> float:
    """For how many seconds back history is whole in a namespace, or for None in all of them. It needs no lock."""
    usage = store.rows(HistoryUsage).all() if namespace is None else store.rows(HistoryUsage).filter(pk=namespace)
    evicted = usage.order_by("-evicted_until").values_list("evicted_until", flat=True).first()
    expired = store.rows(LogEntry).filter(revision__lte=store.rows(Counter).get().history_mark).order_by("-revision")
    since = max(evicted or 0, expired.values_list("time", flat=True).first() or 0)
    return min(most_seconds, max(0, time.time() - since))


def _payer(resource: str, path: str) -> str:
    """A Namespace's own history goes in turn with that of its contents.

    Its removal hides their past from the next namespace of that name, and so must not be dropped before that past.
    """
    return path if resource == NAMESPACES.group_resource else ObjectKey.parse(path).namespace


def _charged(counter: Counter) -> int:
    return max(counter.charged_revision, counter.history_mark)


def _above_mark(store: "Store") -> QuerySet[LogEntry]:
    counter = store.rows(Counter).get()
    return _between(store, counter.history_mark, counter.charged_revision)


def _between(store: "Store", after: int, through: int) -> QuerySet[LogEntry]:
    return store.rows(LogEntry).filter(revision__gt=after, revision__lte=through)


def _endings(store: "Store", writes: QuerySet[LogEntry]) -> list[Ending]:
    """The oldest, as many as one step may take."""
    replaced = store.rows(LogEntry).filter(revision=OuterRef("previous")).values(size=Length("body") + ROW_BYTES)
    columns = writes.order_by("revision").values_list(*Ending._fields[:-1], Subquery(replaced))
    return list(map(Ending._make, columns[:STEP_ROWS]))


def _first(writes: list[Ending], size: int, before: float = float("inf")) -> list[Ending]:
    """As many as it takes to free a size, but none from a time on."""
    freed = 0
    for count, write in enumerate(writes):
        if write.time >= before or (count and freed >= size):
            return writes[:count]
        freed += write.size
    return writes


def _drop_ended(store: "Store", writes: list[Ending]) -> None:
    removals = [write.revision for write in writes if write.type == ChangeType.DELETED]
    drop(store, removals + [write.previous for write in writes if write.previous])


def _deletions(writes: list[Ending]) -> list[str]:
    """Those that the writes may be part of. A write that orphans an object has the deletion only as its cause."""
    return sorted({each for write in writes if write.size for each in (write.deletion, write.cause) if each})


def _forget_deletions(store: "Store", deletions: list[str]) -> None:
    """Those of which nothing is left are no longer partial."""
    if deletions:
        with store.connection.cursor() as cursor:
            cursor.execute(_FORGET_DELETIONS.format(", ".join(["%s"] * len(deletions))), deletions)


def _add_usage(store: "Store", sizes: Iterable[tuple[str, int]]) -> None:
    totals: dict[str, int] = defaultdict(int)
    for namespace, size in sizes:
        totals[namespace] += size
    for namespace, size in store.rows(HistoryUsage).filter(pk__in=list(totals)).values_list("pk", "size"):
        totals[namespace] += size
    store.rows(HistoryUsage).bulk_create(
        (HistoryUsage(namespace=namespace, size=size) for namespace, size in totals.items()),
        update_conflicts=True,
        unique_fields=["namespace"],
        update_fields=["size"],
    )


def _idle_usage(store: "Store", before: float) -> QuerySet[HistoryUsage]:
    """Rows that tell nothing any more, such as those of namespaces that are long gone."""
    return store.rows(HistoryUsage).filter(size=0, evicted_until__lt=max(before, 1))[:STEP_ROWS]


def _ended_by(store: "Store", writes: QuerySet[LogEntry]) -> QuerySet[LogEntry]:
    """The rows that these writes replaced or removed, and the removals themselves."""
    removals = writes.filter(type=ChangeType.DELETED).values("revision")
    return store.rows(LogEntry).filter(revision__in=writes.values("previous").union(removals, all=True))


def _size(rows: QuerySet[LogEntry]) -> int:
    total = rows.aggregate(bodies=Sum(Length("body"), default=0), rest=Sum(ROW_BYTES, default=0))
    return int(total["bodies"] + total["rest"])
