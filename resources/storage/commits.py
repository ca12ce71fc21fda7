"""The one primitive: commit a batch of writes under guards.

Concurrent batches share a transaction and its fsync, and each succeeds or fails alone. A commit that has begun to wait
is carried through even if its request is cancelled, because the others depend on it.
"""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from resources.concurrency.event_loop import CHEAP_BYTES, Lane, uninterrupted
from resources.concurrency.groups import Groups
from resources.storage.appender import Appender
from resources.storage.batches import Batch, Write
from resources.storage.query import Guard

if TYPE_CHECKING:
    from resources.storage.store import Store

_STEP_BYTES = 32  # A guard or an index entry costs about as much to commit as this much of a body.
_CHEAP_TICKET_BYTES = 2 * CHEAP_BYTES  # so that what a cheap verb has staged is cheap too

logger = logging.getLogger(__name__)


class _Ticket(NamedTuple):
    batches: Sequence[Batch]
    is_cheap: bool  # If not, a leader on the event loop leaves the statements to a thread.


class Committer:
    def __init__(self, store: "Store") -> None:
        self._store, self._connection = store, store.backend.writer()
        self._groups, self._lane = Groups(self._commit), Lane("append")

    def commit(self, batches: Sequence[Batch]) -> list[Guard | None]:
        """For each batch, None once it is durable, or else the guard that did not hold."""
        return uninterrupted(self._groups.join, _Ticket(batches, _is_cheap(batches)))

    def close(self) -> None:
        self._connection.close()

    def _commit(self, close_group: Callable[[], list[_Ticket]]) -> list[list[Guard | None]]:
        outcomes: list[list[Guard | None]] = []

        def append() -> None:
            log = Appender(self._store, self._connection, revision, [each for one in group for each in one.batches])
            outcomes.extend([log.apply(batch) for batch in ticket.batches] for ticket in group)
            log.finish()
            self._connection.commit()

        try:
            revision = self._connection.begin()
            group = close_group()  # only now: more will have come while the lock was held elsewhere
            if all(ticket.is_cheap for ticket in group):
                append()
            else:
                self._lane.run(append)
        except BaseException as error:
            self._connection.close()
            logger.error("A write could not be stored: %s", error)
            raise
        return outcomes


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
