"""This process's handle on the database: commits, wake-ups and the upkeep of the log."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from django.db import connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F

from resources.concurrency.slots import RetryLocks
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES, ObjectKey
from resources.models import Counter, LogEntry
from resources.storage import reads, retention
from resources.storage.backends import Backend, DiskFull, Unavailable
from resources.storage.batches import Batch, Write
from resources.storage.commits import Committer
from resources.storage.encryption import Keyring
from resources.storage.follower import Follower
from resources.storage.query import Guard
from resources.storage.rows import ChangeType

Model = TypeVar("Model", bound=models.Model)

# Every create checks that its namespace and its definition exist. A write to either raises the cache generation.
_CONTAINERS = (NAMESPACES.group_resource, CUSTOM_RESOURCE_DEFINITIONS.group_resource)


class Store:
    def __init__(self, backend: Backend, keyring: Keyring) -> None:
        self.backend, self.keyring, self.alias, self.fetch = backend, keyring, backend.alias, backend.fetch
        self.follower, self.retry_locks = Follower(self), RetryLocks()
        self.generation = 0  # of the object caches, as of the last `refresh`
        self.known_totals: dict[tuple[str, str | None], tuple[int, int]] = {}  # a revision, and the total at it
        self._containers: set[Guard] = set()  # guards on `_CONTAINERS` that have held in this generation
        self._committer = Committer(self)
        self._refreshing = threading.Lock()
        self._failing = False  # whether the latest commit failed

    @property
    def connection(self) -> BaseDatabaseWrapper:
        """The ORM's, for the calling thread."""
        return connections[self.alias]

    def rows(self, model: type[Model]) -> models.QuerySet[Model]:
        """A table of ours in this store's database, whatever the project's routers say."""
        return model._default_manager.using(self.alias)

    def write_lock(self) -> AbstractContextManager[None]:
        """A transaction for any write through the ORM. It keeps every commit out."""
        return self.backend.write_lock()

    def refresh(self) -> int:
        """From now on, every object cache shows at least what has been committed by now. Returns their generation."""
        if (latest := self.fetch("SELECT cache_generation FROM controlplane_counter")[0][0]) > self.generation:
            with self._refreshing:
                self._containers = set()
                self.generation = max(self.generation, latest)
        return self.generation

    def holds(self, guard: Guard) -> bool:
        """Whether it holds now. For a namespace or a definition that exists, as of the last `refresh`."""
        query, known = guard.query, self._containers
        if guard in known:
            return True
        holds = reads.exists(self, query) == guard.exists
        if holds and guard.exists and query.resource in _CONTAINERS and query.identity and self.generation:
            known.add(guard)
        return holds

    def commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        if not self.backend.has_room(look=False) and not all(map(_helps_to_delete, batches)):
            raise DiskFull
        try:
            return self._commit(batches)
        except DiskFull:
            if not all(map(_helps_to_delete, batches)):
                raise
        return self._commit(batches)  # in the space that the backend had in reserve

    def _commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        try:
            outcomes = self._committer.commit(batches)
        except Unavailable:
            self._failing = True
            raise
        self._failing = False
        if any(outcomes):  # The verb runs again with no `refresh`, and must see why it failed.
            self._containers = set()
        return outcomes

    def has_room(self) -> bool:
        return self.backend.has_room(look=True)

    def serves_reads(self) -> bool:
        """To this thread and to the event loop, which may lose its connection alone. Raises Unavailable."""
        self.backend.retry_reads()
        return self.revision() > 0

    def takes_writes(self) -> bool:
        """After a commit has failed, each call tries an empty one until that succeeds. Raises Unavailable."""
        if self._failing:
            self._commit([])
        return True

    def shrink(self) -> None:
        self.backend.shrink()

    @contextmanager
    def changing_cached(self) -> Iterator[None]:
        """An ORM transaction on other tables that processes cache, such as the users. It raises the generation."""
        with self.write_lock():
            yield
            self.rows(Counter).update(cache_generation=F("cache_generation") + 1)
        self.backend.notify()

    def revision(self) -> int:
        return reads.revision(self)

    def revision_at(self, moment: float) -> int:
        """The last revision written by a Unix time, or the compacted revision if that is later."""
        counter = self.rows(Counter).get()
        later = (
            self.rows(LogEntry).filter(revision__gt=counter.compacted_revision, time__gt=moment).order_by("revision")
        )
        first_later = later.values_list("revision", flat=True).first()
        return counter.revision if first_later is None else min(first_later - 1, counter.revision)

    def compact(self, through: int) -> None:
        """Raise the compacted revision. A watch or a page of a list from below it gets 410 from then on."""
        while (compacted := self.rows(Counter).get().compacted_revision) < through:
            with self.write_lock():
                retention.compact(self, min(through, compacted + retention.STEP_ROWS))

    def thin(self, before: float, most_bytes: int) -> None:
        """Drop history from before a time, and then from the namespaces that hold most until the rest fits a size."""
        self._charge()
        while retention.has_expired(self, before):
            with self.write_lock():
                retention.expire(self, before)
        while retention.exceeds(self, most_bytes):
            with self.write_lock():
                if not retention.evict(self, most_bytes):
                    break

    def _charge(self) -> None:
        while retention.has_uncharged(self):
            with self.write_lock():
                retention.charge(self)

    def purge(self, resource: str, key: ObjectKey) -> int | None:
        """Drop every body written under this name but the current one. Returns how many, or None if it is unknown.

        The log is compacted past them first, so a watch that still needed one gets 410 and skips nothing. Removals
        stay, without a body, since they tell where one namespace ended and the next of its name began.
        """
        rows = self.rows(LogEntry).filter(resource=resource, path=str(key)).order_by("revision")
        writes = list(rows.values_list("revision", "type"))
        if not writes:
            return None
        past = [revision for revision, kind in writes[:-1] if kind != ChangeType.DELETED]
        if past:
            self.compact(writes[-1][0])
            self._charge()
        for start in range(0, len(past), retention.STEP_ROWS):
            with self.write_lock():
                retention.drop(self, past[start : start + retention.STEP_ROWS])
        return len(past)

    def deletion_of(self, resource: str, key: ObjectKey, uid: str) -> str:
        """The id of the request that began an object's deletion, or "" if none is on record."""
        row = reads.get(self, resource, key)
        if row and row.parse()["metadata"]["uid"] == uid:
            return row.deletion
        return reads.removal_cause(self, uid)

    def close(self) -> None:
        """Close the calling thread's connections. A process must do so before it forks."""
        connections.close_all()
        self.backend.close()
        self._committer.close()


def _helps_to_delete(batch: Batch) -> bool:
    """Whether it removes an object, changes one that is being deleted, or takes off an owner or a protection."""
    writes = (step for step in batch if isinstance(step, Write))
    return any(write.row.deletion or write.terms < write.old_terms for write in writes)
