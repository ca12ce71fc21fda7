"""The one primitive: commit a batch of writes under guards.

Concurrent batches share a transaction and its fsync, and each succeeds or fails alone. The first caller to arrive
commits for all that are waiting, and then hands the lead to the next. A commit that has begun to wait is carried
through even if its request is cancelled, because the others depend on it.
"""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from resources.concurrency.event_loop import CHEAP_BYTES, Lane, Signal, uninterrupted
from resources.storage.appender import Appender
from resources.storage.batches import Batch, Write
from resources.storage.query import Guard

if TYPE_CHECKING:
    from resources.storage.store import Store

_STEP_BYTES = 32  # A guard or an index entry costs about as much to commit as this much of a body.
_CHEAP_TICKET_BYTES = 2 * CHEAP_BYTES  # so that what a cheap verb has staged is cheap too

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Ticket:
    batches: Sequence[Batch]
    is_cheap: bool  # If not, a leader on the event loop leaves the statements to a thread.
    wake_up: Signal | None = None  # for a caller that waits: set once it has an outcome, or must lead the next commit
    outcome: list[Guard | None] | BaseException | None = None


class Committer:
    def __init__(self, store: "Store") -> None:
        self._mutex = threading.Lock()
        self._waiting: list[_Ticket] = []
        self._led = False
        self._store, self._connection = store, store.backend.writer()
        self._lane = Lane("append")

    def commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        """For each batch, None once it is durable, or else the guard that did not hold."""
        return uninterrupted(self._commit, _Ticket(batches, _is_cheap(batches)))

    def close(self) -> None:
        self._connection.close()

    def _commit(self, ticket: _Ticket) -> list[Guard | None]:
        with self._mutex:
            self._waiting.append(ticket)
            ticket.wake_up, self._led = Signal() if self._led else None, True
        if ticket.wake_up:
            ticket.wake_up.wait()
        if ticket.outcome is None:
            self._lead(ticket)
        if isinstance(ticket.outcome, BaseException):
            raise ticket.outcome
        assert ticket.outcome is not None
        return ticket.outcome

    def _lead(self, own: _Ticket) -> None:
        group: list[_Ticket] = []
        try:
            self._connection.begin()
            group = self._take_waiting()  # only now: more will have come while the lock was held elsewhere
            if all(ticket.is_cheap for ticket in group):
                self._append(group)
            else:
                self._lane.run(partial(self._append, group))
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
            if ticket.wake_up and ticket is not own:
                ticket.wake_up.set()

    def _append(self, group: list[_Ticket]) -> None:
        log = Appender(self._store, self._connection, [batch for ticket in group for batch in ticket.batches])
        outcomes = [[log.apply(batch) for batch in ticket.batches] for ticket in group]
        log.finish()
        self._connection.commit()
        for ticket, outcome in zip(group, outcomes, strict=True):
            ticket.outcome = outcome

    def _take_waiting(self) -> list[_Ticket]:
        with self._mutex:
            taken, self._waiting = self._waiting, []
        return taken


def _is_cheap(batches: Sequence[Batch]) -> bool:
    size = 0
    for batch in batches:
        for step in batch:
            size += _STEP_BYTES
            if isinstance(step, Write):
                size += len(step.row.body) + _STEP_BYTES * (len(step.terms) + len(step.old_terms))
            if size > _CHEAP_TICKET_BYTES:
                return False
    return True
