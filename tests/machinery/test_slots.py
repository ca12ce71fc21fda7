"""Turns and pool slots, which must neither deadlock nor leak."""

import asyncio
from concurrent.futures import Future

import pytest
from greenlet import getcurrent

from resources.concurrency import slots
from resources.concurrency.event_loop import Lane, off_loop, on_loop, uninterrupted, wait
from tests.support.waiting import PATIENCE_SECONDS

LOCKS = slots.RetryLocks()


def take_turn():
    with LOCKS.hold("object"):
        return "done"


def test_a_fiber_gets_a_thread_though_all_of_them_wait_for_its_turn(monkeypatch):
    monkeypatch.setattr(slots, "MOST_THREADS", 2)
    monkeypatch.setattr(slots, "THREAD_PATIENCE_SECONDS", 0.01)
    pool = slots.Pool(1, "test")

    def hold_the_turn():
        with LOCKS.hold("object"):
            behind = [pool.submit(take_turn) for _ in range(2)]
            return off_loop(lambda: [each.result() for each in behind])

    assert asyncio.run(asyncio.wait_for(on_loop(pool, hold_the_turn), PATIENCE_SECONDS)) == ["done", "done"]


def test_a_cancelled_waiter_does_not_fail_the_caller_ahead():
    pool, released = slots.Pool(1, "test"), Future()

    def hold_the_turn():
        with LOCKS.hold("object"):
            return wait(released)

    async def both():
        ahead, behind = (asyncio.create_task(on_loop(pool, work)) for work in (hold_the_turn, take_turn))
        await asyncio.sleep(0)
        behind.cancel()
        with pytest.raises(asyncio.CancelledError):
            await behind
        released.set_result("done")
        return await ahead

    assert asyncio.run(both()) == "done"


@pytest.mark.parametrize("work", [[wait], [uninterrupted, wait]], ids=["plain", "in-a-commit"])
def test_a_wait_on_the_loop_keeps_its_time_limit(work):
    with pytest.raises(TimeoutError):
        asyncio.run(on_loop(slots.Pool(1, "test"), *work, Future(), 0.001))


def test_a_job_that_fails_frees_its_place():
    pool = slots.Pool(1, "test")

    assert isinstance(pool.submit(int, "x").exception(PATIENCE_SECONDS), ValueError)
    assert pool.submit(take_turn).result(PATIENCE_SECONDS) == "done"


def test_a_fiber_that_is_used_again_keeps_nothing_of_its_last_call():
    pool, lane = slots.Pool(1, "test"), Lane("test")

    def leave_a_place_and_fail_on_the_lane():
        slots.held.set(("a slot",))
        with pytest.raises(ZeroDivisionError):
            lane.run(lambda: 1 / 0)
        return getcurrent()

    def look():
        lane.run(lambda: None)
        return getcurrent(), slots.held.get()

    async def in_turn():
        return await on_loop(pool, leave_a_place_and_fail_on_the_lane), await on_loop(pool, look)

    first, second = asyncio.run(in_turn())

    assert second == (first, ())
