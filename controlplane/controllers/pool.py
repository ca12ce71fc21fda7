"""Celery's pool for a worker on threads.

Python waits for the stock thread pool before it exits, so one long reconcile would hold up a SIGTERM. These are
daemon threads. Each keeps a database connection, so they are started only when all the others are busy.
"""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from celery.concurrency.base import BasePool, apply_target


class DaemonPool(BasePool):
    signal_safe = False
    limit: int

    def on_start(self) -> None:
        self._calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads = 0

    def on_apply(
        self, target: Any, args: Any, kwargs: Any, callback: Any = None, accept_callback: Any = None, **_: Any
    ) -> None:
        self._calls.put(partial(apply_target, target, args, kwargs, callback, accept_callback))
        if not self._idle.acquire(blocking=False) and self._threads < self.limit:
            self._threads += 1
            threading.Thread(target=self._serve, name="controller", daemon=True).start()

    def _serve(self) -> None:
        while True:
            self._calls.get()()
            self._idle.release()
