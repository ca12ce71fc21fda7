"""Lets plain synchronous code run on the event loop, and step aside where it would block.

Most requests are a few hundred microseconds of Python and an indexed read. On threads they cost far more, because
SQLite hands the interpreter's lock over at every statement. So they run on the loop, each in a greenlet, and only what
really waits goes to a thread. On an ordinary thread, `off_loop` and `wait` simply block.

Code on the loop must not hold a thread's lock across any wait in this module.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")

_MOST_IDLE_FIBERS = 64
_CROWD_SECONDS = 0.25


class _Fiber(greenlet):
    """It serves one call after another, because each new one has to map the memory for its frames."""

    pool: Executor
    result: Any
    job: tuple[Callable[..., Any], tuple[Any, ...]] | None = None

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


def is_alone_on_loop() -> bool:
    """If so, a short wait holds up nobody, and costs less where it is than on a thread."""
    return isinstance(getcurrent(), _Fiber) and time.monotonic() > _loop.crowded_until


async def on_loop(pool: Executor, work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` here. Its calls of `off_loop` use the pool. Do not cancel it: a commit may be under way."""
    idle = _loop.idle_fibers
    fiber = idle.pop() if idle else _Fiber()
    fiber.pool, fiber.job = pool, (work, arguments)
    awaited = fiber.switch()
    while fiber.job:
        try:
            value = await awaited
        except BaseException as error:
            awaited = fiber.throw(type(error), error, error.__traceback__)
        else:
            awaited = fiber.switch(value)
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
    return _suspend(fiber, asyncio.get_running_loop().run_in_executor(pool or fiber.pool, work, *arguments))


def wait(future: Future[T], thread_seconds: float | None = None) -> T:
    """A thread raises TimeoutError after `thread_seconds`. A fiber holds no thread, and has no such limit."""
    fiber = getcurrent()
    return _suspend(fiber, asyncio.wrap_future(future)) if isinstance(fiber, _Fiber) else future.result(thread_seconds)


def _suspend(fiber: greenlet, awaited: Awaitable[T]) -> T:
    assert fiber.parent is not None
    result: T = fiber.parent.switch(awaited)
    return result


class Signal:
    """Its maker waits for it once, and any thread sets it once. It is for hand-overs that a Future would slow down."""

    def __init__(self) -> None:
        self._future: asyncio.Future[None] | None = None
        if isinstance(getcurrent(), _Fiber):
            self._future, self._thread = asyncio.get_running_loop().create_future(), threading.get_ident()
        else:
            self._unset = threading.Lock()
            self._unset.acquire()

    def wait(self) -> None:
        if self._future is None:
            self._unset.acquire()
        else:
            _suspend(getcurrent(), self._future)

    def set(self) -> None:
        if self._future is None:
            self._unset.release()
        elif threading.get_ident() == self._thread:
            self._wake()
        else:
            self._future.get_loop().call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if self._future and not self._future.cancelled():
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
        if not isinstance(getcurrent(), _Fiber):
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
