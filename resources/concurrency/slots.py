"""Slots: what a caller holds and others queue for, such as a thread of a pool or the lock on retrying a write.

A caller that is kept waiting by something slow gives up its slots and carries on without them, so it delays nobody.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from resources.concurrency.event_loop import is_on_loop, off_loop, wait

T = TypeVar("T")

MOST_THREADS = 512  # counting those that have given up their slot
# A thread then goes out of turn, for all the threads might be waiting behind a fiber that needs one of them.
THREAD_PATIENCE_SECONDS = 5.0
_FEW_CALLERS = 4  # With more than this inside one bulkhead, its code counts as slow.


class Slot:
    def __init__(self, pass_on: Callable[[], None]) -> None:
        self._pass_on = pass_on
        self._given_up = threading.Lock()

    def give_up(self) -> None:
        """From any thread, and as often as you like."""
        if self._given_up.acquire(blocking=False):
            self._pass_on()


# Each thread and each fiber has its own.
held: ContextVar[tuple[Slot, ...]] = ContextVar("slots", default=())


@contextmanager
def _holding(pass_on: Callable[[], None]) -> Iterator[None]:
    slot = Slot(pass_on)
    token = held.set((*held.get(), slot))
    try:
        yield
    finally:
        held.reset(token)
        slot.give_up()


def thread_clock() -> Callable[[], float]:
    """By which any thread can tell whether this one works. Without such a clock, as on macOS, it always seems to."""
    if not hasattr(time, "pthread_getcpuclockid"):
        return time.monotonic
    return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))


class RetryLocks:
    """Callers that lost a race for one object retry one at a time. Guards keep writes correct without this."""

    def __init__(self) -> None:
        self._last_in_line: dict[Hashable, Future[None]] = {}
        self._mutex = threading.Lock()

    @contextmanager
    def hold(self, subject: Hashable) -> Iterator[None]:
        """One caller at a time for each subject, in the order of their coming. A fiber waits without a thread."""
        own: Future[None] = Future()
        own.set_running_or_notify_cancel()  # so that the next in line cannot cancel it by giving up

        def pass_on() -> None:
            with self._mutex:
                if self._last_in_line.get(subject) is own:
                    del self._last_in_line[subject]
            own.set_result(None)

        with self._mutex:
            ahead, self._last_in_line[subject] = self._last_in_line.get(subject), own
        earlier = held.get()
        with _holding(pass_on):
            if ahead:
                for slot in earlier:  # Those ahead may need them in order to finish.
                    slot.give_up()
                with suppress(TimeoutError):
                    wait(ahead, None if is_on_loop() else THREAD_PATIENCE_SECONDS)
            yield


def _for_holder_of(slots: tuple[Slot, ...], job: Callable[[], T]) -> T:
    """A job that is kept waiting must be able to give up what its caller holds."""
    token = held.set((*slots, *held.get()))
    try:
        return job()
    finally:
        held.reset(token)


class Pool(Executor):
    """Runs as many jobs at once as it has slots."""

    def __init__(self, slots: int, name: str, after_each: Callable[[], None] = lambda: None) -> None:
        self._after_each = after_each
        self._threads = ThreadPoolExecutor(MOST_THREADS, thread_name_prefix=name)
        self._lock = threading.Lock()
        self._free = slots
        self._queue: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._queue.append((future, partial(_for_holder_of, held.get(), partial(fn, *args, **kwargs))))
        self._start_next(freed=0)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._threads.shutdown(wait, cancel_futures=cancel_futures)

    def _start_next(self, freed: int = 1) -> None:
        with self._lock:
            self._free += freed
            if self._free and self._queue:
                self._free -= 1
                future, job = self._queue.popleft()
                self._threads.submit(self._run, future, job)

    def _run(self, future: Future[Any], job: Callable[[], Any]) -> None:
        with _holding(self._start_next):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)
                self._after_each()


class Bulkhead:
    """Bounds the callers inside code that may hang, and keeps them from using up the slots that others need.

    A caller on the event loop waits for one of its threads. Any other stays on its thread, with its transaction.
    """

    def __init__(self, most: int, name: str) -> None:
        self._pool, self._admitted = Pool(most, name), threading.Semaphore(most)
        self._inside: set[int] = set()  # thread ids

    def run(self, work: Callable[[], T]) -> T:
        if is_on_loop():
            return off_loop(work, pool=self._pool)
        if (thread := threading.get_ident()) in self._inside:  # The code has made a write that passes through it.
            return work()
        if len(self._inside) >= _FEW_CALLERS:
            for slot in held.get():
                slot.give_up()
        with self._admitted:
            self._inside.add(thread)
            try:
                return work()
            finally:
                self._inside.remove(thread)
