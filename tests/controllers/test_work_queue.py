from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controlplane.workqueue.queue import (
    LONGEST_BACKOFF_SECONDS,
    RESEND_SECONDS,
    SLOTS_PER_CONTROLLER,
    Result,
    Work,
    WorkQueue,
)
from resources.machinery.names import ObjectKey


def work(name, controller="one"):
    return Work(controller, ObjectKey("default", name))


A = work("a")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def queue(clock):
    return WorkQueue(clock)


def due(queue):
    return list(iter(queue.poll, None))


def started(queue, key=A, cause=""):
    queue.add([(key, cause)])
    (job,) = due(queue)
    return job


def test_a_waiting_key_runs_once_with_its_latest_known_cause(queue):
    queue.add([(A, "first"), (A, "second"), (A, "")])

    assert [(job.work, job.cause) for job in due(queue)] == [(A, "second")]


def test_changes_during_a_run_cause_exactly_one_more(queue):
    first = started(queue)
    queue.add([(A, "later")] * 3)
    assert due(queue) == []

    queue.finish(first, Result())
    (second,) = due(queue)
    queue.finish(second, Result())

    assert second.cause == "later"
    assert due(queue) == []


def test_a_key_comes_back_after_its_delay_with_its_cause(queue, clock):
    queue.finish(started(queue, cause="request"), Result(again_after=5))

    clock.now = 4.9
    assert due(queue) == []
    clock.now = 5
    assert [job.cause for job in due(queue)] == ["request"]


def test_an_earlier_run_cancels_the_timer(queue, clock):
    queue.finish(started(queue), Result(again_after=5))
    queue.finish(started(queue), Result())

    clock.now = 5
    assert due(queue) == []


def test_backoff_doubles_up_to_a_limit_and_success_resets_it(queue, clock):
    job, delays = started(queue), []
    for _ in range(2000):
        outcome = Result.failure_of(job)
        queue.finish(job, outcome)
        delays.append(outcome.again_after)
        clock.now += outcome.again_after
        (job,) = due(queue)
    queue.finish(job, Result())

    assert delays[:4] == [0.05, 0.1, 0.2, 0.4]
    assert max(delays) == delays[-1] == LONGEST_BACKOFF_SECONDS
    assert started(queue).failures == 0


def test_a_change_cuts_backoff_short_and_a_sweep_does_not(queue):
    job = started(queue)
    queue.finish(job, Result.failure_of(job))

    queue.add_unless_failing([A])
    assert due(queue) == []
    assert started(queue).failures == 1


def test_a_job_with_no_outcome_is_sent_again(queue, clock):
    job = started(queue)

    clock.now = RESEND_SECONDS
    assert due(queue) == [job]


def test_the_outcome_of_a_duplicate_does_not_finish_a_later_job(queue, clock):
    first = started(queue)
    queue.finish(first, Result())
    second = started(queue)

    queue.finish(first, Result())

    clock.now = RESEND_SECONDS
    assert due(queue) == [second]


def test_a_flood_for_one_controller_does_not_hold_up_another(queue):
    queue.add([(work(str(number)), "") for number in range(100)] + [(work("a", "two"), "")])

    assert Counter(job.work.controller for job in due(queue)) == {"one": SLOTS_PER_CONTROLLER, "two": 1}


def test_a_closed_queue_hands_out_nothing(queue):
    queue.add([(A, "")])
    queue.close()

    assert queue.take() is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["add", "poll", "succeed", "fail"]), st.sampled_from("abcdef")), min_size=30))
def test_every_change_is_followed_by_a_run_and_no_key_is_out_twice(steps):
    queue, out, unseen = WorkQueue(Clock()), {}, set()

    def poll():
        for job in due(queue):
            assert job.work not in out
            out[job.work] = job
            unseen.discard(job.work)

    for action, name in steps:
        if action == "add":
            queue.add([(work(name), "")])
            unseen.add(work(name))
        elif action == "poll":
            poll()
        elif job := out.pop(work(name), None):
            queue.finish(job, Result() if action == "succeed" else Result.failure_of(job))
    poll()
    while out:
        queue.finish(out.popitem()[1], Result())
        poll()

    assert not unseen
