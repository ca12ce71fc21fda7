"""The Celery worker on threads, which `serve` runs without Redis and `controlplane worker` runs with it."""

import threading

from controlplane.celery import app
from controlplane.controllers import tasks  # noqa: F401 (It registers the task.)
from controlplane.controllers.pool import DaemonPool

_EVERY_SLOT = 4096  # The work queue's slots already bound the tasks in flight.

_thread: threading.Thread | None = None


def keep_running(concurrency: int = _EVERY_SLOT) -> None:
    """Start this process's worker, unless it is running."""
    global _thread
    if _thread and _thread.is_alive():
        return
    worker = app.WorkController(
        pool_cls=DaemonPool,
        concurrency=concurrency,
        use_eventloop=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    _thread = threading.Thread(target=worker.start, name="celery", daemon=True)
    _thread.start()
