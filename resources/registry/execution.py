"""Runs a verb to its commit.

A verb reads, decides and stages with no lock held. If a guard then fails, the verb runs again from the start, sees
what changed, and either succeeds or raises the error that now fits. So guards need no errors of their own.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from resources.machinery.errors import Conflict, InternalError, NotFound, StatusError
from resources.registry.context import Context
from resources.storage.query import Guard, Identity
from resources.storage.store import Store
from resources.storage.transaction import Seen, Transaction, commit

T = TypeVar("T")
Item = TypeVar("Item")

_MOST_ATTEMPTS = 1000
_READ_TOGETHER = 64
_COMMITTED_TOGETHER = 1024
_COMMITTED_BYTES = 16 * 1024 * 1024
_LONGEST_GROUP_SECONDS = 0.5


class ExtensionFailure(InternalError):
    """An extension's hook raised. `report` records that, and is called here, where a dry run can be told apart."""

    def __init__(self, why: str, report: Callable[[], None]) -> None:
        error = InternalError.of(why)
        super().__init__(error.message, error.details)
        self.report = report


def execute(context: Context, work: Callable[[Transaction], T], *, dry_run: bool = False) -> T:
    warned = len(context.warnings)

    def attempt() -> tuple[T, Guard | None]:
        del context.warnings[warned:]
        transaction = Transaction(context.store)
        try:
            result = work(transaction)
        except ExtensionFailure as failure:
            if not dry_run:
                failure.report()
            raise
        context.check_deadline()
        failed = None if dry_run else commit([transaction])[0]
        context.finished("storage")
        return result, failed

    result, failed = attempt()
    return result if failed is None else _retry(context, attempt, failed)


def _retry(context: Context, attempt: Callable[[], tuple[T, Guard | None]], failed: Guard) -> T:
    for _ in range(_MOST_ATTEMPTS):
        # Callers that lost a race for one object take turns, or each commit would send all the others round again.
        with context.store.retry_locks.hold(failed.query[:3]):
            result, failed_again = attempt()
        if failed_again is None:
            return result
        failed = failed_again
    raise Conflict("the objects that this write depends on keep changing; please try again")


def execute_each(
    context: Context,
    items: Iterable[Item],
    work: Callable[[Item, Transaction], T],
    *,
    reads: Callable[[Item], Identity] | None = None,
    dry_run: bool = False,
) -> list[T | StatusError]:
    """Each item has a transaction of its own and fails alone, but many share one trip to the disk.

    `reads` names the object that an item's work will get, so that those can be fetched together too.
    """
    results: list[T | StatusError] = []
    waiting = deque(items)
    while waiting:
        staged: list[tuple[int, Item, Transaction]] = []
        seen = Seen()
        for item in _next_group(context.store, waiting, seen, reads):
            transaction = Transaction(context.store, seen)
            results.append(_caught(partial(work, item, transaction)))
            if not dry_run and isinstance(failure := results[-1], ExtensionFailure):
                failure.report()
            if not dry_run and not isinstance(results[-1], StatusError):
                staged.append((len(results) - 1, item, transaction))
        context.check_deadline()
        for (position, item, _), failed in zip(staged, commit([entry[2] for entry in staged]), strict=True):
            if failed:
                results[position] = _caught(partial(execute, context, partial(work, item)))
        context.finished("storage")
    return results


def refusals_among(outcomes: Iterable[object]) -> list[StatusError]:
    """For deletes, to which an object that has already gone is no refusal."""
    return [each for each in outcomes if isinstance(each, StatusError) and not isinstance(each, NotFound)]


def _next_group(
    store: Store, waiting: deque[Item], seen: Seen, reads: Callable[[Item], Identity] | None
) -> Iterator[Item]:
    """As many as may commit together. Slow work, such as a webhook's, must not keep what is done from its commit."""
    taken, latest = 0, time.monotonic() + _LONGEST_GROUP_SECONDS
    while waiting and taken < _COMMITTED_TOGETHER and seen.size < _COMMITTED_BYTES and time.monotonic() < latest:
        some = [waiting.popleft() for _ in range(min(_READ_TOGETHER, len(waiting)))]
        seen.read_ahead(store, list(map(reads, some)) if reads else ())
        taken += len(some)
        yield from some


def _caught(work: Callable[[], T]) -> T | StatusError:
    try:
        return work()
    except StatusError as error:
        return error
