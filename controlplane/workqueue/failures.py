"""Keeps the table of failing keys. A key that does not fail never touches it."""

from collections.abc import Collection
from datetime import timedelta

from controlplane.models import FailingKey
from controlplane.workqueue.queue import Work
from resources.machinery import meta
from resources.machinery.names import ObjectKey
from resources.storage.store import Store

LONGEST_ERROR = 2000


def record(store: Store, work: Work, error: BaseException, failures: int, backoff: float) -> None:
    row = FailingKey(
        controller=work.controller,
        **work.key._asdict(),
        failures=failures,
        last_error=f"{type(error).__name__}: {error}"[:LONGEST_ERROR],
        next_attempt=meta.now() + timedelta(seconds=backoff),
    )
    with store.write_lock():
        store.rows(FailingKey).bulk_create(
            [row],
            update_conflicts=True,
            unique_fields=["namespace", "name", "controller"],
            update_fields=["failures", "last_error", "next_attempt"],
        )


def clear(store: Store, work: Work) -> None:
    with store.write_lock():
        store.rows(FailingKey).filter(controller=work.controller, **work.key._asdict()).delete()


def resume(store: Store, controllers: Collection[str]) -> dict[Work, int]:
    """Each key's failures so far. Those of any other controller are dropped, as nothing would clear them."""
    counts = {}
    for row in store.rows(FailingKey).all():
        work = Work(row.controller, ObjectKey(row.namespace, row.name))
        if row.controller in controllers:
            counts[work] = row.failures
        else:
            clear(store, work)
    return counts
