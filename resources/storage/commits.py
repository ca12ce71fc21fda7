"""The one primitive: commit a batch of writes under guards.

Concurrent batches share a transaction and its fsync, and each succeeds or fails alone. The first thread to arrive
commits for all that are waiting, and then hands the lead to the next.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from resources.machinery.errors import ServiceUnavailable
from resources.storage import database, reads
from resources.storage.query import Guard, Term
from resources.storage.rows import ChangeType, Row
from resources.storage.statements import indexable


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
    revision: int = 0  # set by the commit


# Each guard is checked against the objects as the writes before it left them.
Batch = Sequence[Guard | Write]


@dataclass(slots=True)
class _Ticket:
    batches: Sequence[Batch]
    turn: threading.Lock = field(default_factory=threading.Lock)
    outcome: list[Guard | None] | BaseException | None = None


class Committer:
    def __init__(self, write_lock: Callable[[], AbstractContextManager[None]], notify: Callable[[], None]) -> None:
        self._write_lock, self._notify = write_lock, notify
        self._mutex = threading.Lock()
        self._waiting: list[_Ticket] = []
        self._led = False

    def commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        """For each batch, None once it is durable, or else the guard that did not hold."""
        ticket = _Ticket(batches)
        ticket.turn.acquire()
        with self._mutex:
            self._waiting.append(ticket)
            follows, self._led = self._led, True
        if follows:
            ticket.turn.acquire()
        if ticket.outcome is None:
            self._lead(ticket)
        if isinstance(ticket.outcome, database.Error | OSError):
            raise ServiceUnavailable(f"the write could not be stored: {ticket.outcome}") from ticket.outcome
        if isinstance(ticket.outcome, BaseException):
            raise ticket.outcome
        assert ticket.outcome is not None
        return ticket.outcome

    def _lead(self, own: _Ticket) -> None:
        group: list[_Ticket] = []
        try:
            with self._write_lock():
                group = self._take_waiting()  # only now: more will have come while the lock was held elsewhere
                outcomes = _commit_group(group)
            for ticket, outcome in zip(group, outcomes, strict=True):
                ticket.outcome = outcome
        except BaseException as error:
            group = group or self._take_waiting()
            for ticket in group:
                ticket.outcome = error
        with self._mutex:
            successor = self._waiting[:1]
            self._led = bool(successor)
        for ticket in (*successor, *group):
            if ticket is not own:
                ticket.turn.release()
        self._notify()

    def _take_waiting(self) -> list[_Ticket]:
        with self._mutex:
            taken, self._waiting = self._waiting, []
        return taken


def _commit_group(group: list[_Ticket]) -> list[list[Guard | None]]:
    database.execute("BEGIN IMMEDIATE")
    try:
        log = _Appender(reads.revision())
        outcomes = [[log.apply(batch) for batch in ticket.batches] for ticket in group]
        log.finish()
        database.execute("COMMIT")
    except BaseException:
        database.roll_back()
        raise
    return outcomes


class _Appender:
    """Applies batches inside the open transaction."""

    def __init__(self, revision: int) -> None:
        self._first = self._revision = revision
        self._time = time.time()
        self._mirrored = False

    def apply(self, batch: Batch) -> Guard | None:
        start, saved = self._revision, False
        last_guard = max((position for position, step in enumerate(batch) if isinstance(step, Guard)), default=0)
        failed = None
        for position, step in enumerate(batch):
            if isinstance(step, Write):
                if position < last_guard and not saved:
                    database.execute("SAVEPOINT batch")
                    saved = True
                self._write(step)
            elif reads.exists(step.query) != step.exists:
                failed, self._revision = step, start
                break
        if saved:
            if failed:
                database.execute("ROLLBACK TO SAVEPOINT batch")
            database.execute("RELEASE SAVEPOINT batch")
        return failed

    def finish(self) -> None:
        if self._mirrored:
            database.execute("UPDATE counter SET revision = ?, mirrored = ?", (self._revision, self._revision))
        elif self._revision != self._first:
            database.execute("UPDATE counter SET revision = ?", (self._revision,))

    def _write(self, write: Write) -> None:
        write.revision = self._revision = self._revision + 1
        self._mirrored |= write.mirrored
        row, author, identity = write.row, write.author, write.row[:2]
        previous = write.follows.revision if write.follows else row.revision
        database.execute(
            "INSERT INTO log (revision, resource, path, uid, type, previous, time, username, request_id, cause,"
            " deletion, encoding, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(write.revision, *identity, write.uid, write.type.value),
                None if write.type is ChangeType.ADDED else previous,
                *(self._time, author.username, author.request_id, author.cause, row.deletion, row.encoding),
                None if write.type is ChangeType.DELETED else row.body,
            ),
        )
        if write.type is ChangeType.ADDED:
            database.execute(
                "INSERT INTO objects (resource, path, namespace, uid, revision, terminating) VALUES (?, ?, ?, ?, ?, ?)",
                (*identity, write.namespace, write.uid, write.revision, write.terminating),
            )
        elif write.type is ChangeType.MODIFIED:
            database.execute(
                "UPDATE objects SET revision = ?, terminating = ? WHERE resource = ? AND path = ?",
                (write.revision, write.terminating, *identity),
            )
        else:
            database.execute("DELETE FROM objects WHERE resource = ? AND path = ?", identity)
        reindexed = write.terms != write.old_terms
        if write.type is ChangeType.DELETED or (reindexed and write.type is ChangeType.MODIFIED):
            database.execute("DELETE FROM terms WHERE resource = ? AND path = ?", identity)
        if reindexed and write.terms:
            database.execute_many(
                "INSERT INTO terms (key, value, resource, path) VALUES (?, ?, ?, ?)",
                [(key, indexable(value), *identity) for key, value in write.terms],
            )
