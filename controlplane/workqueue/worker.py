"""The Celery worker on threads, which `serve` runs without Redis and `controlplane worker` runs with it."""

import logging
import threading
import time
from typing import TYPE_CHECKING, Any

from celery import bootsteps

from controlplane.workqueue.celery_app import QUEUE
from controlplane.workqueue.pool import DaemonPool

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_EVERY_SLOT = 4096  # The work queue's slots already bound the tasks in flight.
_LOOK_SECONDS = 0.005

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, plane: "ControlPlane", concurrency: int = _EVERY_SLOT) -> None:
        self._plane = plane
        self._concurrency = concurrency
        self._thread: threading.Thread | None = None
        self._consumer: Any = None
        self._pools: list[DaemonPool] = []  # Jobs may outlive the consumer that received them.

    def keep_running(self) -> None:
        """Start it, unless it is running."""
        if self._thread and self._thread.is_alive():
            return
        worker: Any = self._plane.manager.tasks.app.WorkController(
            pool_cls=DaemonPool,
            concurrency=self._concurrency,
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        self._consumer = worker.consumer
        self._pools = [*(pool for pool in self._pools if pool.running()), worker.pool]
        self._thread = threading.Thread(target=worker.start, name="celery", daemon=True)
        self._thread.start()

    def drain(self) -> None:
        """Take no new job, and wait for the running ones until the time allowed at shutdown is over."""
        deadline = time.monotonic() + self._plane.config.shutdown_grace_seconds
        for pool in self._pools:
            pool.refuse_jobs()
        if self._consumer and self._plane.config.redis_url:  # Leave the messages to other workers.
            self._consumer.call_soon(self._consumer.cancel_task_queue, QUEUE)
        elif self._consumer:  # Its thread ends when it next wakes.
            self._consumer.blueprint.state = bootsteps.CLOSE  # type: ignore[attr-defined]
        while running := sum(pool.running() for pool in self._pools):
            if time.monotonic() >= deadline:
                logger.warning("The time allowed at shutdown is over. Unfinished jobs will run again: %d", running)
                return
            time.sleep(_LOOK_SECONDS)
