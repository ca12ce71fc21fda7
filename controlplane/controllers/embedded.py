"""Runs the dispatcher and a Celery worker inside one of the server's processes.

Every process waits for a lock on one file. The kernel gives it to the next when its holder dies, however it dies.
"""

import fcntl
import logging
import threading
from pathlib import Path

from django.conf import settings

RESTART_SECONDS = 1.0

logger = logging.getLogger(__name__)
_stopped = threading.Event()
_term_over = threading.Event()  # by a stop, or by the worker's own end


def start() -> None:
    """Stand for election. Returns at once."""
    threading.Thread(target=_campaign, name="controllers", daemon=True).start()


def stop() -> None:
    """Start no more work, for a process that is about to exit. The next to be elected finishes what is under way."""
    _stopped.set()
    _term_over.set()


def _campaign() -> None:
    with (Path(settings.DATA_DIR) / "controllers.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        while not _stopped.is_set():
            try:
                _lead()
            except Exception:
                logger.exception("the controllers could not start")
            _term_over.clear()
            _stopped.wait(RESTART_SECONDS)
        # Reconcilers may still be running, so the lock must last as long as the process.
        threading.Event().wait()


def _lead() -> None:
    # Only the elected process pays for these imports.
    from controlplane.celery import app
    from controlplane.controllers import tasks
    from controlplane.controllers.dispatcher import Dispatcher
    from controlplane.controllers.pool import DaemonPool
    from controlplane.controllers.registry import controllers

    worker = app.WorkController(pool_cls=DaemonPool, without_gossip=True, without_heartbeat=True, without_mingle=True)
    dispatcher = Dispatcher(controllers, tasks.send)
    tasks.finished.connect(dispatcher.finish)
    dispatcher.start()

    def work() -> None:
        try:
            worker.start()
        finally:
            _term_over.set()

    threading.Thread(target=work, name="celery", daemon=True).start()
    _term_over.wait()
    dispatcher.stop()
