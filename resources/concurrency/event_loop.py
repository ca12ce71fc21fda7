"""Lets plain synchronous code run on the event loop, and step aside where it would block.

Most requests are a few hundred microseconds of Python and an indexed read. On threads they cost far more, because
SQLite hands the interpreter's lock over at every statement. So they run on the loop, each in a greenlet, and only what
really waits goes to a thread. A socket is waited for on the loop. On an ordinary thread, every wait simply blocks.

Only work that is known to be cheap runs on the loop. Cheap means that it handles at most `CHEAP_BYTES` of objects, and
compiles nothing and writes no YAML. A verb begins inside `try_on_loop`, and whatever parses or grows an object reports
the size to `spend`, as CEL does its cost. Past the limit, the verb starts again on a thread.

Cancelling a request never interrupts a wait for a thread or for a commit, which other requests may share. It takes
effect at the request's next `wait` or commit, or at its end.

Code on the loop must not hold a thread's lock across any wait in this module, and so across no read of the store.
"""

import asyncio
import select
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")

CHEAP_BYTES = 32 * 1024

_MOST_IDLE_FIBERS = 64
_CROWD_SECONDS = 0.25
_TIMER_SLACK_SECONDS = 0.01  # A loop's timer may fire a little early.


class _NotCheap(BaseException):
    """Unwinds to `try_on_loop`. It is no Exception, so that nothing on the way takes it for a failure."""


class _Fiber(greenlet):
    """It serves one call after another, because each new one has to map the memory for its frames."""

    pool: Executor
    result: Any
    job: tuple[Callable[..., Any], tuple[Any, ...]] | None = None
    cancellation: asyncio.CancelledError | None = None  # one that has yet to take effect
    is_uninterrupted = False
    bytes_left: int | None = None  # inside `try_on_loop`

    def run(self) -> None:
        assert self.parent is not None
        while self.job:
            self.result, self.job = self.job[0](*self.job[1]), None
            self.parent.switch()


class _Loop(threading.local):
    def __init__(self) -> None:
        self.idle_fibers: list[_Fiber] = []
        self.crowded_until = 0.0


_loop = _Loop()


def note_crowd() -> None:
    """The loop has more than one request in hand, and so will probably have again soon."""
    _loop.crowded_until = time.monotonic() + _CROWD_SECONDS


def is_on_loop() -> bool:
    return isinstance(getcurrent(), _Fiber)


def is_alone_on_loop() -> bool:
    """If so, a short wait holds up nobody, and costs less where it is than on a thread."""
    return is_on_loop() and time.monotonic() > _loop.crowded_until


def give_way() -> None:
    """On a crowded loop, let the other requests that are ready run first."""
    if is_on_loop() and not is_alone_on_loop():
        turn = Signal()
        asyncio.get_running_loop().call_soon(turn.set)
        turn.wait()


async def on_loop(
    pool: Executor, work: Callable[..., T], *arguments: Any, charge: Callable[[float], None] = lambda _: None
) -> T:
    """Run `work` here. Its calls of `off_loop` use the pool, and `charge` is told its processor time here."""
    idle = _loop.idle_fibers
    fiber = idle.pop() if idle else _Fiber()
    fiber.pool, fiber.job = pool, (work, arguments)
    began = time.thread_time()
    try:
        awaited = fiber.switch()
        while fiber.job:
            charge(time.thread_time() - began)
            try:
                value = await awaited
            except BaseException as error:
                began = time.thread_time()
                awaited = fiber.throw(type(error), error, error.__traceback__)
            else:
                began = time.thread_time()
                awaited = fiber.switch(value)
    finally:
        charge(time.thread_time() - began)
        if fiber.cancellation:
            raise fiber.cancellation
    result: T = fiber.result
    del fiber.pool, fiber.result
    if len(idle) < _MOST_IDLE_FIBERS:
        fiber.gr_context = None
        idle.append(fiber)
    return result


def off_loop(work: Callable[..., T], *arguments: Any, pool: Executor | None = None) -> T:
    """Call something that may wait, take long, or use the ORM."""
    fiber = getcurrent()
    if not isinstance(fiber, _Fiber):
        return work(*arguments)
    return _outcome((pool or fiber.pool).submit(work, *arguments))


def try_on_loop(work: Callable[[], T]) -> T:
    """Call `work` here, and again on a thread if it proves not to be cheap. It must be safe to abandon and repeat."""
    fiber = getcurrent()
    if not isinstance(fiber, _Fiber) or fiber.bytes_left is not None:
        return work()
    fiber.bytes_left = CHEAP_BYTES
    try:
        return work()
    except _NotCheap:
        pass
    finally:
        fiber.bytes_left = None
    return off_loop(work)


def spend(size: int) -> None:
    """Call it before working on this many bytes of objects. It does nothing outside `try_on_loop`."""
    fiber = getcurrent()
    if isinstance(fiber, _Fiber) and fiber.bytes_left is not None:
        fiber.bytes_left -= size
        if fiber.bytes_left < 0:
            raise _NotCheap


def require_thread() -> None:
    """As `spend`, before work whose cost no size predicts."""
    spend(CHEAP_BYTES + 1)


def uninterrupted(work: Callable[..., T], *arguments: Any) -> T:
    """Call something that others depend on. A request that is cancelled either never begins it or finishes it."""
    fiber = getcurrent()
    if not isinstance(fiber, _Fiber) or fiber.is_uninterrupted:
        return work(*arguments)
    if fiber.cancellation:
        raise fiber.cancellation
    fiber.is_uninterrupted = True
    try:
        return work(*arguments)
    finally:
        fiber.is_uninterrupted = False


def wait(future: Future[T], seconds: float | None = None) -> T:
    """Raises TimeoutError after `seconds`."""
    fiber = getcurrent()
    if not isinstance(fiber, _Fiber):
        return future.result(seconds)
    if fiber.is_uninterrupted:
        return _outcome(future, seconds)
    if fiber.cancellation:
        raise fiber.cancellation
    return _suspend(fiber, asyncio.wait_for(asyncio.wrap_future(future), seconds))


def wait_for_socket(descriptor: int, seconds: float, *, to_write: bool = False) -> bool:
    """Whether it became readable in time, or writable if that is asked too. A cancellation does not end the wait."""
    if is_on_loop():
        loop, ready = asyncio.get_running_loop(), Signal()
        deadline = loop.time() + seconds
        timer = loop.call_later(seconds + _TIMER_SLACK_SECONDS, ready.set)
        loop.add_reader(descriptor, ready.set)
        if to_write:
            loop.add_writer(descriptor, ready.set)
        try:
            ready.wait()
        finally:
            timer.cancel()
            loop.remove_reader(descriptor)
            if to_write:
                loop.remove_writer(descriptor)
        if loop.time() < deadline:
            return True
        seconds = 0  # It may be this process that was held up, so look once more.
    poller = select.poll()
    poller.register(descriptor, select.POLLIN | (select.POLLOUT if to_write else 0))
    return bool(poller.poll(seconds * 1000))


def _outcome(future: Future[T], seconds: float | None = None) -> T:
    done = Signal()
    future.add_done_callback(lambda _: done.set())
    timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, done.set)
    done.wait()
    if timer:
        timer.cancel()
    return future.result(timeout=0)


def _suspend(fiber: greenlet, awaited: Awaitable[T]) -> T:
    assert fiber.parent is not None
    result: T = fiber.parent.switch(awaited)
    return result


class Signal:
    """Its maker waits for it once, and any thread sets it once. A cancellation does not end the wait."""

    def __init__(self) -> None:
        self._future: asyncio.Future[None] | None = None
        self._is_set = False
        if is_on_loop():
            self._future, self._thread = asyncio.get_running_loop().create_future(), threading.get_ident()
        else:
            self._unset = threading.Lock()
            self._unset.acquire()

    def wait(self) -> None:
        if self._future is None:
            self._unset.acquire()
            return
        fiber = getcurrent()
        assert isinstance(fiber, _Fiber)
        while not self._is_set:
            try:
                _suspend(fiber, self._future)
            except asyncio.CancelledError as cancellation:
                fiber.cancellation, self._future = cancellation, self._future.get_loop().create_future()

    def set(self) -> None:
        if self._future is None:
            self._unset.release()
        elif threading.get_ident() == self._thread:
            self._wake()
        else:
            with suppress(RuntimeError):  # The waiter's loop has closed.
                self._future.get_loop().call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._is_set = True
        if self._future and not self._future.done():
            self._future.set_result(None)


class Lane:
    """A thread for the waits of one caller at a time. It starts on first use, and so after any fork."""

    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], object], Signal]] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._name = name
        self._failure: BaseException | None = None

    def run(self, work: Callable[[], object]) -> None:
        """As `off_loop`, at a fraction of its cost."""
        if not is_on_loop():
            work()
            return
        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, name=self._name, daemon=True)
            self._thread.start()
        self._jobs.put((work, done := Signal()))
        done.wait()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _serve(self) -> None:
        while True:
            work, done = self._jobs.get()
            try:
                work()
            except BaseException as error:
                self._failure = error
            done.set()
