"""Lets a crowd of watchers take a burst of events in few sends.

A send costs about the same for one event as for dozens, in the server and in the client. So the first event goes out
at once, and those that follow it closely gather until the burst pauses, or for a time that grows with the crowd.
"""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field

MOST_UNPACED = 8  # watchers of one topic in one process
LONGEST_HOLD_SECONDS = 0.2
_HOLD_SECONDS_PER_WATCHER = 0.002
_LOOKS_PER_HOLD = 10  # A burst has paused when nothing came between two looks.


@dataclass
class _Hold:
    look_seconds: float
    looks: int = 0
    grew: bool = False
    waiting: set[asyncio.Event] = field(default_factory=set)


class Pacer:
    def __init__(self) -> None:
        self._holds: dict[Hashable, _Hold] = {}

    def stir(self, topic: Hashable, watchers: set[asyncio.Event]) -> None:
        """Wake these watchers, now or soon."""
        if hold := self._holds.get(topic):
            hold.waiting |= watchers
            hold.grew = True
            return
        for watcher in watchers:
            watcher.set()
        if len(watchers) > MOST_UNPACED:
            seconds = min(len(watchers) * _HOLD_SECONDS_PER_WATCHER, LONGEST_HOLD_SECONDS)
            self._holds[topic] = _Hold(seconds / _LOOKS_PER_HOLD)
            self._look_later(topic)

    def _look_later(self, topic: Hashable) -> None:
        asyncio.get_running_loop().call_later(self._holds[topic].look_seconds, self._look, topic)

    def _look(self, topic: Hashable) -> None:
        hold = self._holds[topic]
        hold.looks += 1
        # The sends themselves slow the writers, so a silence just after them is no pause.
        if hold.looks < _LOOKS_PER_HOLD and (hold.grew or not hold.waiting):
            hold.grew = False
            self._look_later(topic)
        else:
            self.stir(topic, self._holds.pop(topic).waiting)
