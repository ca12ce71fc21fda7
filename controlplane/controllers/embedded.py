"""Runs the dispatcher inside whichever of the servers' processes is elected, and without Redis a Celery worker too."""

import logging
import threading
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from django.conf import settings

from controlplane import metrics
from controlplane.controllers import election, health, outages
from resources.storage.database import release_connection

if TYPE_CHECKING:
    from controlplane.controllers.worker import Worker

LOOK_SECONDS = 1.0

logger = logging.getLogger(__name__)


class _Candidate:
    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._elected = threading.Lock()  # held from an election until the seat is given up

    def start(self) -> None:
        """Stand for election, and watch whether the controllers run anywhere. Returns at once."""
        threading.Thread(target=self._campaign, name="controllers", daemon=True).start()
        threading.Thread(target=health.monitor.watch, args=(self._stopped,), name="health", daemon=True).start()

    def stop(self) -> None:
        """Start no more jobs, wait for the running ones within the time allowed at shutdown, and give up the seat."""
        self._stopped.set()
        if self._elected.acquire(timeout=settings.SHUTDOWN_GRACE_SECONDS + LOOK_SECONDS):
            self._elected.release()

    @cached_property
    def _worker(self) -> "Worker":
        from controlplane.controllers.worker import Worker

        return Worker()

    def _campaign(self) -> None:
        seat = None
        while not self._stopped.is_set():
            try:
                seat = seat or election.seat()
                seat.take()
                with self._elected, ExitStack() as elected:
                    elected.callback(seat.release)  # also after a failure, so that another process can try
                    if not self._stopped.is_set():
                        self._lead(seat)
            except outages.DATABASE_ERRORS as error:
                outages.note("the database", error)
            except Exception:
                logger.exception("the controllers could not start")
            release_connection()
            self._stopped.wait(LOOK_SECONDS)

    def _lead(self, seat: election.Seat) -> None:
        # Only the elected process pays for these imports.
        from controlplane.controllers import tasks
        from controlplane.controllers.dispatcher import Dispatcher
        from controlplane.controllers.prober import Prober
        from controlplane.controllers.registry import controllers

        dispatcher = Dispatcher(controllers, tasks.send)
        prober = Prober(dispatcher, controllers, seat.is_held)
        with ExitStack() as term:
            term.enter_context(tasks.exchange.receiving(dispatcher.id, prober.receive))
            prober.announce()
            dispatcher.start()
            term.callback(dispatcher.stop)
            prober.start()
            term.callback(prober.stop)
            term.callback(metrics.queue_depth, 0)
            release_connection()
            while not self._stopped.is_set() and seat.is_held():
                if not settings.REDIS_URL:
                    self._worker.keep_running()
                metrics.queue_depth(dispatcher.queue_depth())
                self._stopped.wait(LOOK_SECONDS)
        if self._stopped.is_set() and not settings.REDIS_URL:
            # The seat is kept meanwhile, or the next dispatcher could run a key that is still running here.
            self._worker.drain()


_candidate = _Candidate()
start, stop = _candidate.start, _candidate.stop
