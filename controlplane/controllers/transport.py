"""kombu's memory transport, woken by each message. The stock one polls, which costs either latency or idle CPU."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

# The memory transport's queues belong to the process, and so does its one consumer.
_arrived = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        assert self.cycle is not None
        while True:
            _arrived.clear()
            try:
                self.cycle.get(self._deliver)
            except Empty:
                if not _arrived.wait(timeout):
                    raise TimeoutError from None
            else:
                return
