"""kombu's memory transport, woken by each message. The stock one polls, which costs either latency or idle CPU."""

import threading
from collections import defaultdict
from queue import Empty
from typing import Any

from kombu.transport import memory

# By the name of the queue, which has one consumer. Like the queues, these belong to the process.
_arrivals: defaultdict[str, threading.Event] = defaultdict(threading.Event)


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _arrivals[queue].set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        assert self.cycle is not None
        client: Any = self.client
        arrived = _arrivals[client.transport_options["queue"]]
        while True:
            arrived.clear()
            try:
                self.cycle.get(self._deliver)
            except Empty:
                if not arrived.wait(timeout):
                    raise TimeoutError from None
            else:
                return
