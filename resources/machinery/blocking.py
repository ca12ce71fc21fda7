"""Lets plain synchronous code run on the event loop, and step aside where it would block.

Most requests are a few hundred microseconds of Python and an indexed read. On threads they cost far more, because
SQLite hands the interpreter's lock over at every statement. So they run on the loop, each in a greenlet, and only what
really waits goes to a thread. On an ordinary thread, `off_loop` and `wait` simply block.

Code on the loop must not hold a thread's lock across either call.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")


class _Fiber(greenlet):
    pool: Executor


async def on_loop(pool: Executor, work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` here. Its calls of `off_loop` use the pool. Do not cancel it: a commit may be under way."""
    fiber = _Fiber(work)
    fiber.pool = pool
    outcome = fiber.switch(*arguments)
    while not fiber.dead:
        try:
            value = await outcome
        except BaseException as error:
            outcome = fiber.throw(type(error), error, error.__traceback__)
        else:
            outcome = fiber.switch(value)
    result: T = outcome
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


def _suspend(fiber: _Fiber, awaited: Awaitable[T]) -> T:
    assert fiber.parent is not None
    result: T = fiber.parent.switch(awaited)
    return result
