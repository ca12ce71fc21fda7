"""One thread per process reads the log as it grows, for watches and for the controllers' dispatcher."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from resources.machinery.errors import Expired
from resources.storage import reads
from resources.storage.backends import Listener, Unavailable
from resources.storage.rows import Change

if TYPE_CHECKING:
    from resources.storage.store import Store

# Gets the changes in order. An empty list means that some were compacted before they could be read.
Callback = Callable[[list[Change]], None]

POLL_SECONDS = 1.0
# A round of the follower and its readers costs as much as a write, so it gathers changes while many clients write.
_GATHER_SECONDS = 0.01

logger = logging.getLogger(__name__)


class Follower:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._lock = threading.Lock()
        self._callbacks: tuple[Callback, ...] = ()
        self._revision: int | None = None
        # Called when a new generation is seen, before any change that was committed in it is delivered.
        self.generation_listeners: list[Callable[[], None]] = []
        self._generation = 0
        self._thread: threading.Thread | None = None
        self._stopped = False

    @property
    def revision(self) -> int:
        """Inside a callback, the revision after which the next changes start, even if some were skipped."""
        return self._revision or 0

    def subscribe(self, callback: Callback) -> int:
        """The callback will get every change after the revision returned. It must be quick."""
        with self._lock:
            if self._revision is None:
                listener, self._revision = self._store.backend.listen(), self._store.revision()
                self._thread = threading.Thread(
                    target=self._follow, args=(listener, self._revision), name="log", daemon=True
                )
                self._thread.start()
            self._callbacks += (callback,)
            return self._revision

    def unsubscribe(self, callback: Callback) -> None:
        with self._lock:
            self._callbacks = tuple(other for other in self._callbacks if other != callback)

    def stop(self) -> None:
        """For good. Returns once its thread has ended."""
        self._stopped = True
        if self._thread:
            self._store.backend.notify()
            self._thread.join()

    def _follow(self, listener: Listener, revision: int) -> None:
        while not self._stopped:
            more = False
            try:
                try:
                    changes, more = reads.changes(self._store, revision)
                    self._announce_generation()
                    if changes:
                        revision = self._deliver(changes, changes[-1].revision)
                        if not more and changes[0].cause != changes[-1].cause:
                            time.sleep(_GATHER_SECONDS)
                except Expired:
                    revision = self._deliver([], self._store.revision())
            except Unavailable as error:
                logger.warning("The log could not be read: %s", error)
            except Exception:
                logger.exception("The log could not be read")
            if not more:
                listener.wait(POLL_SECONDS)
        listener.close()

    def _announce_generation(self) -> None:
        if self.generation_listeners and (generation := self._store.refresh()) != self._generation:
            for listener in self.generation_listeners:
                listener()
            self._generation = generation

    def _deliver(self, changes: list[Change], revision: int) -> int:
        with self._lock:
            self._revision, callbacks = revision, self._callbacks
        for callback in callbacks:
            try:
                callback(changes)
            except Exception:
                logger.exception("A reader of the log failed")
        return revision
