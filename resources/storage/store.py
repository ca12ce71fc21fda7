"""This process's handle on the database: commits, wake-ups and the upkeep of the log."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

from django.db import connections, transaction
from django.db.models import F, Q

from resources.machinery.names import ObjectKey
from resources.models import Counter, LogEntry
from resources.storage import database, reads
from resources.storage.backends import Listener
from resources.storage.commits import Batch, Committer
from resources.storage.query import Guard
from resources.storage.rows import ChangeType

_COMPACTION_STEP = 2000  # revisions for each hold of the write lock
LEAST_GAP = 10**10  # revisions that loading a backup skips


class Store:
    @cached_property
    def _committer(self) -> Committer:
        return Committer(database.backend().writer())

    def listen(self) -> Listener:
        return database.backend().listen()

    def write_lock(self) -> AbstractContextManager[None]:
        """Hold it around any write through the ORM."""
        return database.backend().write_lock()

    def commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        return self._committer.commit(batches)

    @contextmanager
    def changing_mirrored(self) -> Iterator[None]:
        """An ORM transaction on other tables that processes cache, such as the users. It begins a new epoch."""
        with self.write_lock(), transaction.atomic():
            yield
            Counter.objects.update(mirrored=F("mirrored") + 1)
        database.backend().notify()

    def revision(self) -> int:
        return reads.revision()

    def revision_at(self, moment: float) -> int:
        """The last revision written by a time in seconds since the epoch, or the watch mark if that is later."""
        counter = Counter.objects.get()
        later = LogEntry.objects.filter(revision__gt=counter.watch_mark, time__gt=moment).order_by("revision")
        first_later = later.values_list("revision", flat=True).first()
        return counter.revision if first_later is None else min(first_later - 1, counter.revision)

    def compact(self, through: int) -> None:
        """Move the watch mark up, and drop the rows that only a watch or a page from below it could need."""
        while (mark := Counter.objects.get().watch_mark) < through:
            step = min(through, mark + _COMPACTION_STEP)
            # Loading a backup moves the mark over a gap, and leaves the history below it for the first step to drop.
            after_gap = not LogEntry.objects.filter(revision__gt=mark - LEAST_GAP, revision__lte=mark).exists()
            passed = LogEntry.objects.filter(revision__gt=0 if after_gap else mark, revision__lte=step)
            with self.write_lock(), transaction.atomic():
                Counter.objects.filter(watch_mark__lt=step).update(watch_mark=step)
                removals = passed.filter(type=ChangeType.DELETED).values("revision")
                LogEntry.objects.filter(Q(revision__in=passed.values("previous")) | Q(revision__in=removals)).delete()

    def deletion_of(self, resource: str, key: ObjectKey, uid: str) -> str:
        """The id of the request that began an object's deletion, or "" if none is on record."""
        row = reads.get(resource, key)
        if row and row.parse()["metadata"]["uid"] == uid:
            return row.deletion
        return reads.removal_cause(uid)

    def close(self) -> None:
        """Close the calling thread's connections. A process must do so before it forks."""
        connections.close_all()
        database.backend().close()
        self._committer.close()


store = Store()
