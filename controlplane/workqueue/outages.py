"""An outage of the store or the broker is no fault of any key: work waits for its end, and the log says little."""

import logging
import sqlite3

from django.db import InterfaceError, OperationalError

from controlplane.config.logs import Seldom
from controlplane.workqueue.queue import Job, Result
from resources.storage.backends import Unavailable
from resources.storage.store import Store

# Around our own statements, each of these means an outage. Around a controller's code, ask `is_of_store`.
DATABASE_ERRORS = (Unavailable, OperationalError, InterfaceError)
RETRY_SECONDS = 1.0
# PostgreSQL's classes for a failed connection, exhausted resources, a shutdown and a failure of its system.
_OUTAGE_STATES = ("08", "53", "57P", "58")

logger = logging.getLogger(__name__)
logger.addFilter(Seldom())


def is_of_store(store: Store, error: BaseException) -> bool:
    """Whether the store is out of service, as opposed to a bad statement or a failure of some other database.

    Ask on the thread that raised the error, before its connections are closed.
    """
    if isinstance(error, Unavailable):
        return True
    # Django's errors do not say which database they come from, but the connection that raised one remembers it.
    if not isinstance(error, DATABASE_ERRORS) or not store.connection.errors_occurred:
        return False
    cause = error.__cause__
    if store.connection.vendor == "sqlite":
        code = getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        return code & 0xFF != sqlite3.SQLITE_ERROR  # That is its code for any mistake in a statement.
    state: str | None = getattr(cause, "sqlstate", "")  # None if the server never answered
    return state is None or state.startswith(_OUTAGE_STATES)


def note(service: str, error: BaseException) -> None:
    """The service is part of the format string, so that one's outage does not silence another's."""
    logger.warning("The controllers wait for " + service + ": %s", error)


def postponed(job: Job, error: BaseException) -> Result:
    note("the database", error)
    return Result(job.failures, RETRY_SECONDS, postponed=True)
