"""Whether the controllers run, as any process can tell from the report that the dispatcher keeps in the database.

A process judges a report's age by when it saw the report change, so the clocks of replicas need not agree.
"""

import logging
import threading
import time
from contextlib import suppress

from django.db.models import F

from controlplane.models import DispatcherReport
from resources.storage.backends import Unavailable
from resources.storage.store import Store

PERIOD_SECONDS = 10.0  # between reports. One that waits for a worker in vain comes up to a period late.
SILENT_PERIODS = 3  # after which the dispatcher counts as gone
_TABLE = DispatcherReport._meta.db_table
_READ = f"SELECT sequence, fault FROM {_TABLE} WHERE id = 1"

logger = logging.getLogger(__name__)


def announce(store: Store, dispatcher: str) -> None:
    """Name the new dispatcher. This is no sign of life, or one that fails at every start would pass for healthy."""
    with store.write_lock():
        store.rows(DispatcherReport).update_or_create(id=1, defaults={"dispatcher": dispatcher})


def announced(store: Store) -> str:
    """The id of this store's dispatcher."""
    return next((str(row[0]) for row in store.fetch(f"SELECT dispatcher FROM {_TABLE} WHERE id = 1")), "")


def report(store: Store, dispatcher: str, fault: str) -> None:
    """This writes no revision and wakes no process."""
    with store.write_lock():
        if not store.rows(DispatcherReport).update(dispatcher=dispatcher, sequence=F("sequence") + 1, fault=fault):
            store.rows(DispatcherReport).create(id=1, dispatcher=dispatcher, sequence=1, fault=fault)


class Monitor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._seen: list[tuple[int, str]] | None = None
        self._seen_at = 0.0
        self._reported = self._logged = ""

    def fault(self) -> str:
        """Why the controllers do not run, or "" if they do. Logs each change between the two. Raises Unavailable."""
        began, rows = time.monotonic(), self._store.fetch(_READ)  # Outside the lock, since an outage makes this slow.
        with self._lock:
            now = time.monotonic()
            if rows != self._seen and began >= self._seen_at:  # An overtaken read must not bring an old report back.
                # The report that a process finds as it starts may be left from an earlier run, so it does not count.
                self._reported = rows[0][1] if rows and self._seen is not None else ""
                self._seen, self._seen_at = rows, now
            fault, limit = self._reported, SILENT_PERIODS * PERIOD_SECONDS
            if now - self._seen_at > limit:
                fault = f"no dispatcher has reported for {limit:g} seconds; it is frozen, cannot start or cannot write"
            if fault and not self._logged:
                logger.error("The controllers are not running: %s", fault)
            elif self._logged and not fault:
                logger.warning("The controllers are running again")
            self._logged = fault
            return fault

    def watch(self, stopped: threading.Event) -> None:
        """Keeps looking, so that the log tells of a fault even if nobody asks."""
        while not stopped.is_set():
            with suppress(Unavailable):  # An outage of the database has log lines of its own.
                self.fault()
            stopped.wait(PERIOD_SECONDS)
