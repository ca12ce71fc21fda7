"""Tests the whole path of a job from the dispatcher's side, and reports the result for `health.py` to read.

A probe is a message that goes through the broker to a thread of a worker, and comes back as an outcome.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from django.db import close_old_connections

from controlplane.workqueue import health, outages
from controlplane.workqueue.coordination import BrokerDown
from controlplane.workqueue.dispatcher import Dispatcher
from controlplane.workqueue.queue import Job, Result

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_PROBES_PER_PERIOD = 5  # while none is answered, since a message may be lost

logger = logging.getLogger(__name__)


class Prober:
    def __init__(self, plane: "ControlPlane", dispatcher: Dispatcher, is_elected: Callable[[], bool]) -> None:
        self._plane, self._dispatcher, self._tasks = plane, dispatcher, plane.manager.tasks
        self._is_elected = is_elected
        self._answered, self._stopped = threading.Event(), threading.Event()
        self._refusal, self._refused_at = "", -math.inf

    def announce(self) -> None:
        """Before the first job: a worker over Redis accepts jobs only from the dispatcher that the report names."""
        if self._plane.config.redis_url:
            health.announce(self._plane.store, self._dispatcher.id)

    def start(self) -> None:
        threading.Thread(target=self._run, name="dispatcher_probe", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._answered.set()

    def receive(self, job: Job, outcome: Result) -> None:
        """Passes each outcome on. Any of them proves the path, which matters when a probe waits behind other jobs."""
        if outcome.refusal:
            self._refusal, self._refused_at = outcome.refusal, time.monotonic()
        self._answered.set()
        self._dispatcher.finish(job, outcome)

    def _run(self) -> None:
        while not self._stopped.is_set():
            began = time.monotonic()
            try:
                fault = self._probe()
                if not self._stopped.is_set() and self._is_elected():  # The report may be a successor's by now.
                    health.report(self._plane.store, self._dispatcher.id, fault or self._dispatcher.fault())
            except outages.DATABASE_ERRORS as error:
                outages.note("the database", error)
                close_old_connections()
            except Exception:
                logger.exception("could not report whether the controllers run")
            close_old_connections()
            self._stopped.wait(began + health.PERIOD_SECONDS - time.monotonic())

    def _probe(self) -> str:
        self._answered.clear()
        deadline = time.monotonic() + health.PERIOD_SECONDS
        while not self._answered.is_set() and not self._stopped.is_set():
            if time.monotonic() >= deadline:
                return self._why_unanswered()
            self._tasks.send_probe(self._dispatcher.id)
            self._answered.wait(health.PERIOD_SECONDS / _PROBES_PER_PERIOD)
        # Workers take the probes in turn, so a refusal counts for a while, even if another worker accepts the next.
        recent = time.monotonic() - self._refused_at < health.SILENT_PERIODS * health.PERIOD_SECONDS
        return self._refusal if recent else ""

    def _why_unanswered(self) -> str:
        try:
            if self._tasks.coordinator.is_busy():
                return ""
        except BrokerDown as error:
            return f"Redis cannot be used: {error}"
        if self._plane.config.redis_url:
            return "no worker answers; run `controlplane worker` with the same REDIS_URL"
        return "the worker inside the server does not answer"
