"""The one primitive: commit a batch of writes under guards.

Concurrent batches share a transaction and its fsync, and each succeeds or fails alone. The first caller to arrive
commits for all that are waiting, and then hands the lead to the next.
"""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from resources.machinery.blocking import wait
from resources.storage import encryption, reads
from resources.storage.backends import Writer
from resources.storage.query import Guard, Term
from resources.storage.rows import ChangeType, Row
from resources.storage.statements import indexable

logger = logging.getLogger(__name__)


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


@dataclass(slots=True)
class _Ticket:
    batches: Sequence[Batch]
    turn: Future[None] | None = None  # for one that has to wait: done once it has an outcome, or the lead
    outcome: list[Guard | None] | BaseException | None = None


class Committer:
    def __init__(self, connection: Writer) -> None:
        self._mutex = threading.Lock()
        self._waiting: list[_Ticket] = []
        self._led = False
        self._connection = connection

    def commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        """For each batch, None once it is durable, or else the guard that did not hold."""
        ticket = _Ticket(batches)
        with self._mutex:
            self._waiting.append(ticket)
            ticket.turn, self._led = Future() if self._led else None, True
        if ticket.turn:
            wait(ticket.turn)
        if ticket.outcome is None:
            self._lead(ticket)
        if isinstance(ticket.outcome, BaseException):
            raise ticket.outcome
        assert ticket.outcome is not None
        return ticket.outcome

    def close(self) -> None:
        self._connection.close()

    def _lead(self, own: _Ticket) -> None:
        group: list[_Ticket] = []
        try:
            self._connection.begin()
            group = self._take_waiting()  # only now: more will have come while the lock was held elsewhere
            log = _Appender(self._connection)
            outcomes = [[log.apply(batch) for batch in ticket.batches] for ticket in group]
            log.finish()
            self._connection.commit()
            for ticket, outcome in zip(group, outcomes, strict=True):
                ticket.outcome = outcome
        except BaseException as error:
            self._connection.close()
            logger.error("A write could not be stored: %s", error)
            group = group or self._take_waiting()
            for ticket in group:
                ticket.outcome = error
        with self._mutex:
            successor = self._waiting[:1]
            self._led = bool(successor)
        for ticket in (*group, *successor):
            if ticket.turn and ticket is not own:
                ticket.turn.set_result(None)

    def _take_waiting(self) -> list[_Ticket]:
        with self._mutex:
            taken, self._waiting = self._waiting, []
        return taken


class _Appender:
    """Applies batches inside the open transaction."""

    def __init__(self, connection: Writer) -> None:
        self._connection = connection
        self._first = self._revision = reads.revision(connection)
        self._time = time.time()
        self._mirrored = False
        # By resource, until the next write to it. The writes of a group mostly share a namespace and a definition.
        self._held: dict[str | None, set[Guard]] = {}

    def apply(self, batch: Batch) -> Guard | None:
        start, saved = self._revision, False
        last_guard = max((position for position, step in enumerate(batch) if isinstance(step, Guard)), default=0)
        failed = None
        for position, step in enumerate(batch):
            if isinstance(step, Write):
                if position < last_guard and not saved:
                    self._connection.execute("SAVEPOINT batch")
                    saved = True
                self._write(step)
            elif not self._holds(step):
                failed, self._revision = step, start
                break
        if saved:
            if failed:
                self._connection.execute("ROLLBACK TO SAVEPOINT batch")
                self._held.clear()
            self._connection.execute("RELEASE SAVEPOINT batch")
        return failed

    def _holds(self, guard: Guard) -> bool:
        held = self._held.setdefault(guard.query.resource, set())
        if guard not in held and reads.exists(guard.query, self._connection) == guard.exists:
            held.add(guard)
        return guard in held

    def finish(self) -> None:
        if self._mirrored:
            self._connection.execute("UPDATE counter SET revision = ?, mirrored = mirrored + 1", (self._revision,))
        elif self._revision != self._first:
            self._connection.execute("UPDATE counter SET revision = ?", (self._revision,))

    def _write(self, write: Write) -> None:
        write.revision = self._revision = self._revision + 1
        self._mirrored |= write.mirrored
        row, author, identity = write.row, write.author, write.row[:2]
        self._held.pop(row.resource, None)
        self._held.pop(None, None)
        # A rotation changes the key under the write lock, so the key that is present now is not about to be retired.
        body = encryption.keyring.seal(row, write.sealed) if write.sealed else row.body
        previous = write.follows.revision if write.follows else row.revision
        self._connection.execute(
            "INSERT INTO log (revision, resource, path, uid, type, previous, time, username, request_id, cause,"
            " deletion, encoding, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(write.revision, *identity, write.uid, write.type.value),
                None if write.type is ChangeType.ADDED else previous,
                *(self._time, author.username, author.request_id, author.cause, row.deletion, row.encoding),
                None if write.type is ChangeType.DELETED else body,
            ),
        )
        if write.type is ChangeType.ADDED:
            self._connection.execute(
                "INSERT INTO objects (resource, path, namespace, uid, revision, terminating) VALUES (?, ?, ?, ?, ?, ?)",
                (*identity, write.namespace, write.uid, write.revision, write.terminating),
            )
        elif write.type is ChangeType.MODIFIED:
            self._connection.execute(
                "UPDATE objects SET revision = ?, terminating = ? WHERE resource = ? AND path = ?",
                (write.revision, write.terminating, *identity),
            )
        else:
            self._connection.execute("DELETE FROM objects WHERE resource = ? AND path = ?", identity)
        reindexed = write.terms != write.old_terms
        if write.type is ChangeType.DELETED or (reindexed and write.type is ChangeType.MODIFIED):
            self._connection.execute("DELETE FROM terms WHERE resource = ? AND path = ?", identity)
        if reindexed and write.terms:
            self._connection.execute_many(
                "INSERT INTO terms (key, value, resource, path) VALUES (?, ?, ?, ?)",
                [(key, indexable(value), *identity) for key, value in write.terms],
            )
