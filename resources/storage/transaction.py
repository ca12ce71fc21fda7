"""Writes and guards that are staged without any lock, and then commit together or not at all."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import TYPE_CHECKING

from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.storage import encryption, reads
from resources.storage.batches import Batch, Merge, Rebase, Write
from resources.storage.query import Guard, Identity, Query, any_of, none_of
from resources.storage.rows import ChangeType, Row

if TYPE_CHECKING:
    from resources.storage.store import Store

_MOST_SCANNED = 16  # staged writes, beyond which an index pays for itself


class Seen:
    """What transactions that are about to commit together have read, so that each need not ask again."""

    def __init__(self) -> None:
        self.held: set[Guard] = set()
        self.rows: dict[Identity, Row] = {}
        self.size = 0  # of all the bodies that it has read

    def read_ahead(self, store: "Store", wanted: Sequence[Identity]) -> None:
        try:
            self.rows = reads.get_many(store, wanted)
        except StatusError:  # such as for a damaged Secret. Each then reads its own row, and fails alone.
            self.rows = {}
        self.size += sum(len(row.body) for row in self.rows.values())


class Transaction:
    """Its reads see the committed objects with its own writes laid over them."""

    # The objects that may be staged under each resource, namespace and term, as of the first `_indexed` steps.
    _index: dict[object, dict[tuple[str, str], None]] | None = None
    _indexed = 0
    _put_first = 0  # guards, each of which has moved the other steps along

    def __init__(self, store: "Store", seen: Seen | None = None) -> None:
        self.store, self._seen = store, seen
        self._steps: list[Guard | Write | Rebase] = []
        self._rebases = False  # whether any step may be a Rebase
        self._latest: dict[tuple[str, str], Write] = {}
        self._replies: list[tuple[Write, Object]] = []
        self._pinned: dict[Identity, Row | None] = {}

    def fork(self) -> "Transaction":
        """A transaction that starts from this one's state, and whose further steps do not reach it."""
        other = Transaction(self.store)
        other.__dict__ |= {name: copy.copy(value) for name, value in self.__dict__.items() if name != "store"}
        return other

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, its writes and guards are taken back."""
        steps, replies, put_first = len(self._steps), len(self._replies), self._put_first
        try:
            yield
        except BaseException:
            del self._steps[: self._put_first - put_first]
            self._put_first = put_first
            for step in reversed(self._steps[steps:]):
                if isinstance(step, Write) and step.follows:
                    self._latest[step.row[:2]] = step.follows
                elif isinstance(step, Write):
                    del self._latest[step.row[:2]]
            del self._steps[steps:], self._replies[replies:]
            self._indexed = min(self._indexed, steps)
            raise

    def get(self, resource: str, key: ObjectKey) -> Row | None:
        if self._latest and (write := self._latest.get((resource, str(key)))):
            return None if write.type is ChangeType.DELETED else write.row
        if self._pinned and (resource, str(key)) in self._pinned:
            return self._pinned[resource, str(key)]
        return (self._seen and self._seen.rows.get((resource, str(key)))) or reads.get(self.store, resource, key)

    def pin(self, resource: str, key: ObjectKey) -> None:
        """From now on `get` shows no change by others to this object, so a write to it would fail its guard."""
        if (identity := (resource, str(key))) not in self._latest:
            self._pinned[identity] = self.get(resource, key)

    def latest_write(self, resource: str, key: ObjectKey) -> Write | None:
        return self._latest.get((resource, str(key)))

    def select(self, query: Query, limit: int | None = None) -> list[Row]:
        if not self._latest:
            return reads.select(self.store, query, limit)
        committed = (row for row in reads.select(self.store, query, self._widen(limit)) if row[:2] not in self._latest)
        return [*self._staged(query), *committed][:limit]

    def paths(self, query: Query, limit: int | None = None) -> list[tuple[str, str]]:
        if not self._latest:
            return reads.paths(self.store, query, limit)
        committed = (path for path in reads.paths(self.store, query, self._widen(limit)) if path not in self._latest)
        return [*(row[:2] for row in self._staged(query)), *committed][:limit]

    def exists(self, query: Query) -> bool:
        return bool(self.paths(query, 1)) if self._latest else reads.exists(self.store, query)

    def guard(self, guard: Guard) -> None:
        """Commit only if the guard still holds then. The caller has seen that it holds now."""
        self._steps.append(guard)

    def guard_first(self, guard: Guard) -> None:
        """As `guard`, but judged before any of this transaction's own writes."""
        self._steps.insert(0, guard)
        self._put_first += 1

    def holds(self, guard: Guard) -> bool:
        """Whether the guard holds now. If so, it must still hold at commit."""
        seen = self._seen.held if self._seen and not self._latest else None
        if self._latest:
            if self.exists(guard.query) != guard.exists:
                return False
        elif not (seen and guard in seen) and not self.store.holds(guard):
            return False
        if seen is not None:
            seen.add(guard)
        self.guard(guard)
        return True

    def stage(self, write: Write) -> None:
        """The write commits only if its object is still at the revision that it replaces."""
        resource, path, revision = write.row[:3]
        if resource == encryption.RESOURCE and write.type is not ChangeType.DELETED:
            write.sealed = self.store.keyring.seal(write.row)
        write.follows = self._latest.get((resource, path))
        if write.follows is None:
            query = Query(resource, *ObjectKey.parse(path), revision=revision or None)
            self.guard(any_of(query) if revision else none_of(query))
        self._steps.append(write)
        self._latest[resource, path] = write

    def merge_on_conflict(self, row: Row, merge: Merge) -> None:
        """Commit even if others change this object meanwhile, provided that `merge` can join their change with ours.

        It is for an object that many write to, which would otherwise keep a long transaction from ever committing.
        Call it before the first write to the object. After that, it only replaces an earlier `merge`.
        """
        self._steps.append(Rebase(row, merge))
        self._rebases = True

    @property
    def is_large(self) -> bool:
        return len(self._latest) > _MOST_SCANNED

    def stamp(self, resource: str, key: ObjectKey, reply: Object) -> None:
        """At commit, give a reply the resourceVersion of the latest write to this object, if there is one."""
        if write := self._latest.get((resource, str(key))):
            self._replies.append((write, reply))

    def _batch(self) -> Batch:
        """Each object that may be merged gets one step, which stands for its guard and for all the writes to it."""
        if not self._rebases:
            return self._steps
        steps: list[Guard | Write | Rebase] = []
        rebases: dict[Identity, Rebase] = {}
        written: set[Identity] = set()
        for step in self._steps:
            if isinstance(step, Rebase):
                identity = step.base[:2]
                if identity in rebases:
                    rebases[identity].merge = step.merge
                elif identity not in written:
                    steps.append(step)
                    if (latest := self._latest.get(identity)) and _only_modifies(latest, step.base):
                        step.write, rebases[identity] = latest, step
            elif isinstance(step, Write) and (identity := step.row[:2]) in rebases:
                if step.follows is None:
                    steps.pop()  # the guard that `stage` put before it
                    self._latest[identity].old_terms = step.old_terms
            else:
                steps.append(step)
                if isinstance(step, Write):
                    written.add(step.row[:2])
        for identity in rebases:
            self._latest[identity].follows = None
        self._replies = [
            (self._latest[write.row[:2]] if write.row[:2] in rebases else write, reply)
            for write, reply in self._replies
        ]
        return steps

    def _widen(self, limit: int | None) -> int | None:
        return None if limit is None else limit + len(self._latest)

    def _staged(self, query: Query) -> list[Row]:
        writes = self._latest.values() if len(self._latest) <= _MOST_SCANNED else self._candidates(query)
        return [write.row for write in writes if _selects(query, write)]

    def _candidates(self, query: Query) -> Iterable[Write]:
        if query.resource and query.namespace is not None and query.name is not None:
            return filter(None, [self._latest.get((query.resource, str(ObjectKey(query.namespace, query.name))))])
        index = self._index = self._index or {}
        for step in self._steps[self._indexed :]:
            if isinstance(step, Write):
                places = product((step.row.resource, None), (step.namespace, None))
                for entry in (*places, *step.terms):
                    index.setdefault(entry, {})[step.row[:2]] = None
        self._indexed = len(self._steps)
        fewest = min((index.get(entry, {}) for entry in (query[:2], *query.terms)), key=len)
        return filter(None, map(self._latest.get, fewest))


def _only_modifies(write: Write | None, base: Row) -> bool:
    """Whether this write and those that it follows all modify that revision of the object."""
    while write and write.type is ChangeType.MODIFIED and write.row.revision == base.revision:
        write = write.follows
    return write is None


def _selects(query: Query, write: Write) -> bool:
    return (
        write.type is not ChangeType.DELETED
        and query.resource in (None, write.row.resource)
        and query.namespace in (None, write.namespace)
        and (query.name is None or query.name == write.row.key.name)
        and write.terms.issuperset(query.terms)
        and (query.having is None or any(term.key == query.having for term in write.terms))
        and query.terminating in (None, write.terminating)
        and query.uid in (None, write.uid)
        and query.revision is None
    )


def commit(transactions: Sequence[Transaction]) -> list[Guard | None]:
    """For each transaction, None once it is durable, or else the guard that did not hold."""
    writing = [transaction for transaction in transactions if transaction._latest]
    outcomes = writing[0].store.commit([transaction._batch() for transaction in writing]) if writing else []
    failed = dict(zip(writing, outcomes, strict=True))
    for transaction, guard in failed.items():
        for write, reply in () if guard else transaction._replies:
            reply["metadata"]["resourceVersion"] = str(write.revision)
    return [failed.get(transaction) for transaction in transactions]
