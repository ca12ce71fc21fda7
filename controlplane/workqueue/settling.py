"""Tells any process when the controllers have nothing left to do.

Only the dispatcher knows, and it may be in another process, so a question and its answer are a row in the database.
Writing a question raises the cache generation, which wakes the dispatcher's side. Until then that side sleeps.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db import close_old_connections

from controlplane.models import FailingKey, SettleQuestion
from controlplane.workqueue import outages
from controlplane.workqueue.queue import Work
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.storage.store import Store

FAILURES_TO_GIVE_UP = 6  # in a row, which with backoff takes about 1.5 s
MOST_KEYS_REPORTED = 50
_LOOK_SECONDS = 0.005
_GRACE_SECONDS = 5.0  # for the answer to a question whose time has run out
_ABANDONED_AFTER = timedelta(hours=1)
_ANY_QUESTION = f"SELECT 1 FROM {SettleQuestion._meta.db_table} LIMIT 1"

logger = logging.getLogger(__name__)


class Progress(NamedTuple):
    revision: int  # every change up to here has become keys
    pending: list[Work]
    failing: dict[Work, int]


def ask(store: Store, seconds: float) -> Object:
    """A report whose state is Settled, Failing or, if the time runs out first, Working."""
    with store.changing_cached():
        store.rows(SettleQuestion).filter(asked__lt=meta.now() - _ABANDONED_AFTER).delete()
        question = store.rows(SettleQuestion).create(asked=meta.now(), seconds=seconds)
    row, began = store.rows(SettleQuestion).filter(pk=question.pk), time.monotonic()
    try:
        while (waited := time.monotonic() - began) < seconds + _GRACE_SECONDS:
            time.sleep(min(_LOOK_SECONDS + waited / 10, 0.1))
            answer: Object | None = row.values_list("answer", flat=True).first()
            if answer:
                return answer
        return {"state": "Working", "keys": [{"controller": "dispatcher", "key": "", "error": "it does not answer"}]}
    finally:
        with store.write_lock():
            row.delete()


class Answerer:
    """The dispatcher's side."""

    def __init__(self, store: Store, progress: Callable[[], Progress], retry_failing: Callable[[], None]) -> None:
        self._store = store
        self._progress, self._retry_failing = progress, retry_failing
        self._woken = threading.Event()
        self._stopped = False
        self._deadlines: dict[int, float] = {}  # by question

    def start(self) -> None:
        self._store.follower.generation_listeners.append(self._woken.set)
        self._woken.set()  # A question may be older than this dispatcher.
        threading.Thread(target=self._run, name="dispatcher_answer", daemon=True).start()

    def stop(self) -> None:
        self._store.follower.generation_listeners.remove(self._woken.set)
        self._stopped = True
        self._woken.set()

    def _run(self) -> None:
        while not self._stopped:
            try:
                if self._woken.wait(_LOOK_SECONDS if self._deadlines else None):
                    self._woken.clear()
                    self._collect()
                if self._deadlines:
                    self._answer()
            except outages.DATABASE_ERRORS as error:
                outages.note("the database", error)
                time.sleep(outages.RETRY_SECONDS)
                self._woken.set()
            except Exception:
                logger.exception("could not say whether the controllers have settled")
                close_old_connections()
                self._deadlines.clear()
            close_old_connections()

    def _collect(self) -> None:
        # Nearly every new generation is about something else, and the ORM is slow to say so.
        if not self._store.fetch(_ANY_QUESTION):
            return
        for question in (
            self._store.rows(SettleQuestion).filter(answer__isnull=True).exclude(pk__in=list(self._deadlines))
        ):
            self._deadlines[question.pk] = time.monotonic() + question.seconds
            self._retry_failing()  # The asker may have cured them in a way that no watch sees.

    def _answer(self) -> None:
        progress = self._progress()
        state = _state(self._store, progress)
        now = time.monotonic()
        if due := [question for question, deadline in self._deadlines.items() if state != "Working" or deadline <= now]:
            answer = {"state": state, "keys": _describe(self._store, progress)}
            with self._store.write_lock():
                self._store.rows(SettleQuestion).filter(pk__in=due).update(answer=answer)
            for question in due:
                del self._deadlines[question]


def _state(store: Store, progress: Progress) -> str:
    # The revision is read last: a reconciler commits before its key is done, so no write of one can be missed.
    if progress.pending or progress.revision < store.revision():
        return "Working"
    if not progress.failing:
        return "Settled"
    return "Failing" if min(progress.failing.values()) >= FAILURES_TO_GIVE_UP else "Working"


def _describe(store: Store, progress: Progress) -> list[Object]:
    keys = []
    for work in list(dict.fromkeys([*progress.failing, *progress.pending]))[:MOST_KEYS_REPORTED]:
        key: Object = {"controller": work.controller, "key": str(work.key)}
        if work in progress.failing:
            row = store.rows(FailingKey).filter(controller=work.controller, **work.key._asdict()).first()
            key["error"] = row.last_error if row else "the server's log has the cause"
        keys.append(key)
    return keys
