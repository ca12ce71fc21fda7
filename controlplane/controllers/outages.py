"""An outage of the database or the broker is no fault of any key: work waits for its end, and the log says little."""

import logging
import math
import time

from django.db import InterfaceError, OperationalError

from controlplane.controllers.work_queue import Job, Outcome
from resources.storage.backends import Unavailable

DATABASE_ERRORS = (Unavailable, OperationalError, InterfaceError)
RETRY_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 30.0

logger = logging.getLogger(__name__)
_noted_at: dict[str, float] = {}


def note(service: str, error: BaseException) -> None:
    if (now := time.monotonic()) - _noted_at.get(service, -math.inf) > _SECONDS_BETWEEN_LINES:
        _noted_at[service] = now
        logger.warning("The controllers wait for %s: %s", service, error)


def postponed(job: Job, error: BaseException) -> Outcome:
    note("the database", error)
    return Outcome(job.failures, RETRY_SECONDS, postponed=True)
