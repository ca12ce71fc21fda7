"""Runs the dispatcher inside whichever of the servers' processes is elected, and without Redis a Celery worker too."""

import logging
import threading
from contextlib import ExitStack

from django.conf import settings

from controlplane import metrics
from controlplane.controllers import election, outages
from resources.storage.database import release_connection

LOOK_SECONDS = 1.0

logger = logging.getLogger(__name__)
_stopped = threading.Event()


def start() -> None:
    """Stand for election. Returns at once."""
    threading.Thread(target=_campaign, name="controllers", daemon=True).start()


def stop() -> None:
    """Start no more work, for a process that is about to exit. The next to be elected finishes what is under way."""
    _stopped.set()


def _campaign() -> None:
    seat = election.seat()
    while not _stopped.is_set():
        try:
            seat.take()
            if not _stopped.is_set():
                _lead(seat)
        except outages.DATABASE_ERRORS as error:
            outages.note("the database", error)
        except Exception:
            logger.exception("the controllers could not start")
        release_connection()
        _stopped.wait(LOOK_SECONDS)
    # Reconcilers may still be running, so the seat must last as long as the process.
    threading.Event().wait()


def _lead(seat: election.Seat) -> None:
    # Only the elected process pays for these imports.
    from controlplane.controllers import tasks, worker
    from controlplane.controllers.dispatcher import Dispatcher
    from controlplane.controllers.registry import controllers

    dispatcher = Dispatcher(controllers, tasks.send)
    with ExitStack() as term:
        term.enter_context(tasks.exchange.receiving(dispatcher.finish))
        dispatcher.start()
        term.callback(dispatcher.stop)
        term.callback(metrics.queue_depth, 0)
        release_connection()
        while not _stopped.is_set() and seat.is_held():
            if not settings.REDIS_URL:
                worker.keep_running()
            metrics.queue_depth(dispatcher.queue_depth())
            _stopped.wait(LOOK_SECONDS)
