"""Lets concurrent callers share one trip to the database or the disk."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from resources.concurrency.event_loop import Signal

Job = TypeVar("Job")
T = TypeVar("T")


@dataclass(slots=True)
class _Member(Generic[Job, T]):
    job: Job
    wake_up: Signal | None = None  # for one that waits: set once it has an outcome, or must lead the next group
    outcome: T | BaseException | None = None


class Groups(Generic[Job, T]):
    """The first caller to arrive does the jobs of all that are waiting, and then hands the lead to the next.

    `serve` gets a function that closes the group and returns its jobs, and calls it as late as it can. It returns an
    outcome for each job, never None. If it raises, the whole group fails. Callers may be on threads or on the loop.
    """

    def __init__(self, serve: Callable[[Callable[[], list[Job]]], Sequence[T | BaseException]]) -> None:
        self._serve = serve
        self._mutex = threading.Lock()
        self._waiting: list[_Member[Job, T]] = []
        self._led = False

    def join(self, job: Job) -> T:
        member: _Member[Job, T] = _Member(job)
        with self._mutex:
            self._waiting.append(member)
            member.wake_up, self._led = Signal() if self._led else None, True
        if member.wake_up:
            member.wake_up.wait()
        if member.outcome is None:
            self._lead(member)
        if isinstance(member.outcome, BaseException):
            raise member.outcome
        assert member.outcome is not None
        return member.outcome

    def _lead(self, own: _Member[Job, T]) -> None:
        group: list[_Member[Job, T]] = []

        def close_group() -> list[Job]:
            with self._mutex:
                group[:], self._waiting = self._waiting, []
            return [member.job for member in group]

        try:
            outcomes = self._serve(close_group)
        except BaseException as error:
            outcomes = [error] * len(group or close_group())
        for member, outcome in zip(group, outcomes, strict=True):
            member.outcome = outcome
        with self._mutex:
            successor = self._waiting[:1]
            self._led = bool(successor)
        for member in (*group, *successor):
            if member.wake_up and member is not own:
                member.wake_up.set()
