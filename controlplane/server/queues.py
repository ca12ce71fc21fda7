"""Fair queuing: which request runs next. It all happens on the event loop, and a request that waits holds no thread.

A process has one interpreter lock, so each busy thread slows all the others. A turn therefore takes seats in
proportion to the processor time that its queue's last turns used: a caller runs many cheap requests at once, or one
costly one. When a level has no seat left, the queue that has used the least time goes next.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from controlplane.metrics.recording import Metrics
from controlplane.server.flows import ADMINISTRATORS, SMALL_BODY_BYTES, UNIDENTIFIED, Caller, Level
from resources.machinery.errors import TooManyRequests

SEAT_SECONDS = 0.0025  # of processor time
CALLER_SEATS = 16  # which is also the most that one turn takes
LEVEL_SEATS = 64
MOST_WAITING = 1024  # in one queue
PATIENCE_SECONDS = 15
MOST_BYTES = 256 * 1024 * 1024  # of large bodies, in one level
CALLER_BYTES = 64 * 1024 * 1024
MOST_REPLIES = 8  # long ones that one queue has begun and its client has yet to read

_LEVEL_WAITING = 4096  # Beyond this, only short queues take more.
_MOST_QUEUES = 1024  # in one level, before the idle ones are forgotten
_CHECK_SECONDS = 0.1


def overloaded() -> TooManyRequests:
    return TooManyRequests("the server has too many requests; try again later", {"retryAfterSeconds": 1})


@dataclass(slots=True, eq=False)
class Turn:
    """One stretch of work: a request until its reply begins, or one piece of a long reply."""

    queue: "Queue"
    check: Callable[[], None]  # called now and then while it runs and others wait
    since: float = 0.0
    granted: asyncio.Future[None] | None = None
    seats: int = 0


@dataclass(slots=True, eq=False)
class Queue:
    level: "PriorityLevel"
    least_seats: int
    estimate: float = SEAT_SECONDS * CALLER_SEATS  # of the next turn; a new queue starts with one at a time
    used: float = 0.0  # on its level's clock
    seats: int = 0
    requests: int = 0
    size: int = 0
    replies: int = 0
    waiting: deque[Turn] = field(default_factory=deque)
    resuming: deque[Turn] = field(default_factory=deque)  # They go first, so that few replies are open at once.

    @property
    def width(self) -> int:
        return min(max(math.ceil(self.estimate / SEAT_SECONDS), self.least_seats), CALLER_SEATS)

    def can_start(self, resumes: bool) -> bool:
        level = self.level
        return self.seats + self.width <= level.queue_seats and (
            resumes or level.is_exempt or self.replies < MOST_REPLIES
        )

    def has_room(self, size: int) -> bool:
        level, waiting = self.level, len(self.waiting)
        most_bytes = MOST_BYTES if level.is_exempt else CALLER_BYTES
        if size > SMALL_BODY_BYTES and (self.size + size > most_bytes or level.size + size > MOST_BYTES):
            return False
        if level.name is Level.ADMINISTRATORS:
            return waiting < _LEVEL_WAITING
        return waiting < (MOST_WAITING if level.waiting < _LEVEL_WAITING else CALLER_SEATS)

    def hold(self, count: int, size: int) -> None:
        self.requests += count
        self.size += count * size
        self.level.size += count * size

    def charge(self, seconds: float) -> None:
        """The estimate rises at once and falls by steps, so that a few cheap requests do not hide costly ones."""
        self.used += seconds
        self.estimate = max(seconds, min(self.estimate, SEAT_SECONDS * CALLER_SEATS * 4) * 0.7 + seconds * 0.3)


class PriorityLevel:
    def __init__(self, name: Level, metrics: Metrics) -> None:
        self.name, self._metrics = name, metrics
        self.is_exempt = name in (Level.ADMINISTRATORS, Level.PROBES)  # Its requests wait only for each other.
        is_shared = self.is_exempt or name is Level.UNIDENTIFIED
        self.queue_seats = 2 * LEVEL_SEATS if is_shared else CALLER_SEATS
        self._free: float = math.inf if is_shared else LEVEL_SEATS
        self.waiting = self.size = 0
        self.running: set[Turn] = set()
        self._queues: dict[tuple[Caller, Level], Queue] = {}
        self._backlogged: set[Queue] = set()
        self._clock = 0.0  # A queue that was idle starts from here, and so saves up nothing.
        self._checker: asyncio.TimerHandle | None = None

    def queue(self, caller: Caller, work: Level) -> Queue:
        if not (queue := self._queues.get((caller, work))):
            if len(self._queues) >= _MOST_QUEUES:
                self._queues = {key: each for key, each in self._queues.items() if each.requests}
            queue = self._queues[caller, work] = Queue(self, CALLER_SEATS if work is Level.BULK else 1)
        return queue

    def ask(self, turn: Turn, resumes: bool) -> None:
        """Start the turn, or give it a future that says when it has started."""
        queue = turn.queue
        queue.used = max(queue.used, self._clock)
        if self._free > 0 and not (queue.resuming or (queue.waiting and not resumes)) and queue.can_start(resumes):
            self._start(turn)
            return
        loop = asyncio.get_running_loop()
        turn.since, turn.granted = time.monotonic(), loop.create_future()
        (queue.resuming if resumes else queue.waiting).append(turn)
        self._backlogged.add(queue)
        self._count_waiting(+1)
        self._checker = self._checker or loop.call_later(_CHECK_SECONDS, self._check)

    def end(self, turn: Turn) -> None:
        """Whether it runs, waits or has ended already."""
        queue = turn.queue
        if turn.seats:
            self.running.remove(turn)
            queue.seats -= turn.seats
            self._free += turn.seats
            turn.seats = 0
        elif turn.granted:
            for line in (queue.resuming, queue.waiting):
                if turn in line:
                    line.remove(turn)
                    self._left_line(queue)
        turn.granted = None
        self.dispatch()

    def reject(self, turn: Turn, reason: str, error: Exception) -> None:
        """If it is still waiting."""
        if (granted := turn.granted) and not granted.done():
            self._metrics.rejected(self.name, reason)
            granted.set_exception(error)
            self.end(turn)

    def dispatch(self) -> None:
        while self._backlogged and self._free > 0:
            ready = (each for each in self._backlogged if each.can_start(bool(each.resuming)))
            if not (queue := min(ready, key=attrgetter("used"), default=None)):
                return
            turn = (queue.resuming or queue.waiting).popleft()
            self._left_line(queue)
            if turn.granted and not turn.granted.done():  # Its task may have been cancelled.
                self._start(turn)
                turn.granted.set_result(None)

    def _start(self, turn: Turn) -> None:
        queue = turn.queue
        turn.seats = queue.width
        queue.seats += turn.seats
        self._free -= turn.seats
        self._clock = max(self._clock, min((each.used for each in self._backlogged), default=queue.used))
        self.running.add(turn)

    def _left_line(self, queue: Queue) -> None:
        self._count_waiting(-1)
        if not (queue.waiting or queue.resuming):
            self._backlogged.discard(queue)

    def _count_waiting(self, change: int) -> None:
        self.waiting += change
        self._metrics.queued(self.name, self.waiting)

    def _check(self) -> None:
        for turn in list(self.running):
            turn.check()
        too_early = -math.inf if self.is_exempt else time.monotonic() - PATIENCE_SECONDS
        for queue in list(self._backlogged):
            for turn in [each for each in queue.waiting if each.since < too_early]:
                self.reject(turn, "time-out", overloaded())
        self._checker = asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._check) if self.waiting else None


class Queues:
    def __init__(self, metrics: Metrics) -> None:
        self._levels = {name: PriorityLevel(name, metrics) for name in Level}

    def of(self, caller: Caller, work: Level) -> Queue:
        if work is Level.PROBES:
            return self._levels[work].queue(UNIDENTIFIED, work)
        if caller == UNIDENTIFIED:  # Its turn lasts only until it has been authenticated.
            return self._levels[Level.UNIDENTIFIED].queue(caller, Level.OBJECTS)
        return self._levels[Level.ADMINISTRATORS if caller == ADMINISTRATORS else work].queue(caller, work)
