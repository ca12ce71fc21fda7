"""Decides which keys run, and when.

A key waits once, however often it is added. While it is out as a job it is not handed out again, and adding it
then makes it run once more afterwards. Each controller has its own slots, so a busy or stuck one holds up no other.
"""

import heapq
import itertools
import threading
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from resources.machinery.names import ObjectKey

SLOTS_PER_CONTROLLER = 4  # unless it sets its own concurrency
RESEND_SECONDS = 5.0
FIRST_BACKOFF_SECONDS = 0.05
LONGEST_BACKOFF_SECONDS = 300.0


class Work(NamedTuple):
    controller: str
    key: ObjectKey


class Job(NamedTuple):
    """One run of a key."""

    work: Work
    cause: str
    failures: int  # in a row, before this run
    ticket: int  # tells this run's outcome from that of an earlier one
    dispatcher: str = ""  # the id of the one that sent it

    def flat(self) -> tuple[str, str, str, str, int, int, str]:
        """As a message holds it."""
        return self.work.controller, *self.work.key, self.cause, self.failures, self.ticket, self.dispatcher

    @classmethod
    def from_flat(cls, controller: str, namespace: str, name: str, *rest: Any) -> "Job":
        return cls(Work(controller, ObjectKey(namespace, name)), *rest)


class Result(NamedTuple):
    failures: int = 0
    again_after: float | None = None
    postponed: bool = False  # whether the delay puts off work that is already due
    refusal: str = ""  # why the worker is unfit for this dispatcher's jobs
    seconds: float | None = None  # how long the reconciler took, if it ran

    @classmethod
    def failure_of(cls, job: Job) -> "Result":
        backoff = FIRST_BACKOFF_SECONDS * 2 ** min(job.failures, 32)
        return cls(job.failures + 1, min(backoff, LONGEST_BACKOFF_SECONDS))


@dataclass(slots=True)
class _Out:
    job: Job
    resend_at: float
    next_cause: str | None = None  # set when the key was added in the meantime


class WorkQueue:
    def __init__(self, clock: Callable[[], float] = time.monotonic, slots: Mapping[str, int] | None = None) -> None:
        self._clock, self._slots = clock, slots or {}
        self._changed = threading.Condition()
        self._closed = False
        self._tickets = itertools.count(time.time_ns())  # so as not to repeat those of an earlier queue
        self._waiting: defaultdict[str, OrderedDict[Work, str]] = defaultdict(OrderedDict)  # with each one's cause
        self._out: dict[Work, _Out] = {}
        self._slots_taken: Counter[str] = Counter()
        self._failures: dict[Work, int] = {}
        self._postponed: set[Work] = set()
        self._timers: dict[Work, tuple[float, Work, str]] = {}
        self._timer_heap: list[tuple[float, Work, str]] = []  # also holds timers since cancelled

    def add(self, causes: Iterable[tuple[Work, str]]) -> None:
        """Run these keys as soon as possible, even those in backoff: what changed may be the cure."""
        with self._changed:
            for work, cause in causes:
                self._add(work, cause)
            self._changed.notify()

    def add_unless_failing(self, works: Iterable[Work]) -> None:
        with self._changed:
            self.add((work, "") for work in works if work not in self._failures)

    def add_failing(self, work: Work, failures: int) -> None:
        """Run a key whose backoff goes on from failures in an earlier process."""
        with self._changed:
            self._failures[work] = failures
            self.add([(work, "")])

    def finish(self, job: Job, outcome: Result) -> None:
        work = job.work
        with self._changed:
            out = self._out.get(work)
            if out is None or out.job.ticket != job.ticket:
                return
            del self._out[work]
            self._slots_taken[work.controller] -= 1
            if outcome.failures:
                self._failures[work] = outcome.failures
            else:
                self._failures.pop(work, None)
            if out.next_cause is not None:
                self._add(work, out.next_cause)
            elif outcome.again_after is not None:
                self._set_timer(work, job.cause, outcome.again_after)
                if outcome.postponed:
                    self._postponed.add(work)
            self._changed.notify()

    def poll(self) -> Job | None:
        """A job that is due. One whose outcome is overdue comes again, in case its message was lost."""
        with self._changed:
            now = self._clock()
            while self._timer_heap and self._timer_heap[0][0] <= now:
                _, work, cause = timer = heapq.heappop(self._timer_heap)
                if self._timers.get(work) is timer:
                    self._add(work, cause)
            for controller, waiting in self._waiting.items():
                if waiting and self._slots_taken[controller] < self._slots.get(controller, SLOTS_PER_CONTROLLER):
                    work, cause = waiting.popitem(last=False)
                    job = Job(work, cause, self._failures.get(work, 0), next(self._tickets))
                    self._out[work] = _Out(job, now + RESEND_SECONDS)
                    self._slots_taken[controller] += 1
                    return job
            for out in self._out.values():
                if out.resend_at <= now:
                    out.resend_at = now + RESEND_SECONDS
                    return out.job
            return None

    def take(self) -> Job | None:
        """Wait for a job. Returns None once the queue is closed."""
        with self._changed:
            while not self._closed:
                if job := self.poll():
                    return job
                moments = [out.resend_at for out in self._out.values()] + [due for due, *_ in self._timer_heap[:1]]
                self._changed.wait(min(min(moments) - self._clock(), threading.TIMEOUT_MAX) if moments else None)
            return None

    def unfinished(self, most: int) -> tuple[list[Work], dict[Work, int]]:
        """Some of the keys that are running, waiting or postponed, and all that are failing, at one moment."""
        with self._changed:
            pending = itertools.chain(self._out, *self._waiting.values(), self._postponed)
            return list(itertools.islice(pending, most)), dict(self._failures)

    def depths(self) -> dict[str, int]:
        """How many keys of each controller are running or waiting."""
        with self._changed:
            return {name: self._slots_taken[name] + len(waiting) for name, waiting in self._waiting.items()}

    def retry_failing(self) -> None:
        with self._changed:
            self.add([(work, self._timers[work][2] if work in self._timers else "") for work in self._failures])

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _add(self, work: Work, cause: str) -> None:
        self._timers.pop(work, None)
        self._postponed.discard(work)
        if out := self._out.get(work):
            out.next_cause = cause or out.next_cause or ""
        else:
            waiting = self._waiting[work.controller]
            waiting[work] = cause or waiting.get(work, "")

    def _set_timer(self, work: Work, cause: str, seconds: float) -> None:
        if len(self._timer_heap) > 2 * len(self._timers):
            self._timer_heap = sorted(self._timers.values())
        self._timers[work] = timer = (self._clock() + seconds, work, cause)
        heapq.heappush(self._timer_heap, timer)
