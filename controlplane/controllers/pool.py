"""Celery's pool for a worker on threads.

Python waits for the stock thread pool before it exits, so one long reconcile would hold up a SIGTERM. These are
daemon threads. Each keeps a database connection, so they are started only when all the others are busy, and
the one that worked last, whose statements are prepared and whose pages are cached, gets the next job.
"""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from celery.concurrency.base import BasePool, apply_target

Call = Callable[[], object]


class DaemonPool(BasePool):
    signal_safe = False
    limit: int

    def on_start(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[Call] = deque()
        self._idle: list[SimpleQueue[Call]] = []  # the inbox of each thread that has nothing to do
        self._threads = 0

    def on_apply(
        self, target: Any, args: Any, kwargs: Any, callback: Any = None, accept_callback: Any = None, **_: Any
    ) -> None:
        call = partial(apply_target, target, args, kwargs, callback, accept_callback)
        with self._lock:
            if self._idle:
                self._idle.pop().put(call)
            elif self._threads < self.limit:
                self._threads += 1
                threading.Thread(target=self._serve, args=(call,), name="controller", daemon=True).start()
            else:
                self._waiting.append(call)

    def _serve(self, call: Call) -> None:
        inbox: SimpleQueue[Call] = SimpleQueue()
        while True:
            call()
            with self._lock:
                if self._waiting:
                    inbox.put(self._waiting.popleft())
                else:
                    self._idle.append(inbox)
            call = inbox.get()
