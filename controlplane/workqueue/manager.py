"""Runs the dispatcher inside whichever of the servers' processes is elected, and without Redis a Celery worker too."""

import logging
import threading
from collections.abc import Collection
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from django.db import close_old_connections

from controlplane.workqueue import election, health, outages

if TYPE_CHECKING:
    from controlplane.app import ControlPlane
    from controlplane.workqueue.tasks import Tasks
    from controlplane.workqueue.worker import Worker

LOOK_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Manager:
    def __init__(self, plane: "ControlPlane") -> None:
        self._plane = plane
        self.monitor = health.Monitor(plane.store)
        self.has_led = threading.Event()  # From then on, no write here escapes the controllers.
        self.unswept: Collection[str] = ()  # Controllers that are known to have no work left need no sweep at start.
        self._started = threading.Lock()
        self._stopped = threading.Event()
        self._elected = threading.Lock()  # held from an election until the leader's lock is released

    def start(self) -> None:
        """Stand for election, and watch whether the controllers run anywhere. Returns at once."""
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._campaign, name="controllers", daemon=True).start()
            threading.Thread(target=self.monitor.watch, args=(self._stopped,), name="health", daemon=True).start()

    def stop(self) -> None:
        """Start no more jobs, wait for the running ones within the time allowed at shutdown, and step down."""
        self._stopped.set()
        if self._elected.acquire(timeout=self._plane.config.shutdown_grace_seconds + LOOK_SECONDS):
            self._elected.release()

    @cached_property
    def tasks(self) -> "Tasks":
        from controlplane.workqueue.tasks import Tasks  # Only a process that leads or works pays for Celery.

        return Tasks(self._plane)

    @cached_property
    def _worker(self) -> "Worker":
        from controlplane.workqueue.worker import Worker

        return Worker(self._plane)

    def _campaign(self) -> None:
        lock = election.leader_lock(self._plane.store, self._plane.config.data_dir)
        while not self._stopped.is_set():
            try:
                lock.acquire()
                with self._elected, ExitStack() as elected:
                    elected.callback(lock.release)  # also after a failure, so that another process can try
                    if not self._stopped.is_set():
                        self._lead(lock)
            except outages.DATABASE_ERRORS as error:
                outages.note("the database", error)
            except Exception:
                logger.exception("the controllers could not start")
            close_old_connections()
            self._stopped.wait(LOOK_SECONDS)

    def _lead(self, lock: election.LeaderLock) -> None:
        from controlplane.workqueue.dispatcher import Dispatcher
        from controlplane.workqueue.prober import Prober

        plane, works_too = self._plane, not self._plane.config.redis_url
        dispatcher = Dispatcher(plane, self.tasks.send)
        prober = Prober(plane, dispatcher, lock.is_held)
        with ExitStack() as term:
            term.enter_context(self.tasks.coordinator.receiving(dispatcher.id, prober.receive))
            prober.announce()
            dispatcher.start(self.unswept)
            self.has_led.set()
            term.callback(dispatcher.stop)
            prober.start()
            term.callback(prober.stop)
            term.callback(plane.metrics.queue_depths, dict.fromkeys(plane.controllers, 0))
            close_old_connections()
            while not self._stopped.is_set() and lock.is_held():
                if works_too:
                    self._worker.keep_running()
                plane.metrics.queue_depths(dispatcher.queue_depths())
                self._stopped.wait(LOOK_SECONDS)
        if self._stopped.is_set() and works_too:
            # The lock is kept meanwhile, or the next dispatcher could run a key that is still running here.
            self._worker.drain()
