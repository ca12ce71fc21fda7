"""Celery's pool for a worker on threads.

Python waits for the stock thread pool before it exits, so one stuck reconcile would hold up a SIGTERM for good. These
are daemon threads. Each keeps a database connection, so they are started only when all the others are busy, and
the one that worked last, whose statements are prepared and whose pages are cached, gets the next job.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from celery.concurrency.base import BasePool, apply_target
from django.db import connections

Call = Callable[[], object]

logger = logging.getLogger(__name__)


class DaemonPool(BasePool):
    signal_safe = False
    limit: int

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._lock = threading.Lock()
        self._waiting: deque[Call] = deque()
        self._idle: list[SimpleQueue[Call | None]] = []  # the inbox of each thread that has nothing to do
        self._threads = 0
        self._refusing = False

    def refuse_jobs(self) -> None:
        """Drop every job that has not begun, from now on. The dispatcher sends them again. Idle threads end."""
        with self._lock:
            self._refusing = True
            self._waiting.clear()
            while self._idle:
                self._idle.pop().put(None)
                self._threads -= 1

    def running(self) -> int:
        with self._lock:
            return self._threads - len(self._idle)

    def on_apply(
        self, target: Any, args: Any, kwargs: Any, callback: Any = None, accept_callback: Any = None, **_: Any
    ) -> None:
        # Unless it is given the application, Celery looks for the task in the current one.
        call = partial(apply_target, partial(target, app=self.app), args, kwargs, callback, accept_callback)
        with self._lock:
            if self._refusing:
                return
            if self._idle:
                self._idle.pop().put(call)
            elif self._threads < self.limit:
                threading.Thread(target=self._serve, args=(call,), name="controller", daemon=True).start()
                self._threads += 1
            else:
                self._waiting.append(call)

    def _serve(self, call: Call | None) -> None:
        inbox: SimpleQueue[Call | None] = SimpleQueue()
        while call:
            try:
                call()
            except BaseException:  # A thread that ended would count as busy for good.
                logger.exception("a job failed outside its reconciler")
            with self._lock:
                if self._waiting:
                    inbox.put(self._waiting.popleft())
                elif self._refusing:
                    inbox.put(None)
                    self._threads -= 1
                else:
                    self._idle.append(inbox)
            call = inbox.get()
        connections.close_all()
