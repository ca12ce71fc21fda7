"""What passes between workers and the dispatcher besides jobs: who is running each key, and how each run ended."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from controlplane.workqueue.queue import Job, Result, Work

Receiver = Callable[[Job, Result], None]


class BrokerDown(Exception):
    pass


class Coordinator(Protocol):
    def claim(self, job: Job) -> AbstractContextManager[int | None]:
        """Gives None and holds the job's key, or gives the ticket of the run that holds it. Raises BrokerDown."""

    def report(self, job: Job, outcome: Result) -> None:
        """Raises BrokerDown."""

    def receiving(self, dispatcher: str, receiver: Receiver) -> AbstractContextManager[None]:
        """The dispatcher's side."""

    def is_busy(self) -> bool:
        """Whether a worker may have no thread free, because it is running long jobs. Raises BrokerDown."""


class LocalCoordinator:
    """For a worker in the dispatcher's own process."""

    def __init__(self) -> None:
        self._running: dict[Work, list[int]] = {}
        self._receiver: Receiver | None = None

    @contextmanager
    def claim(self, job: Job) -> Iterator[int | None]:
        mine = [job.ticket]  # Its identity tells two deliveries of one job apart.
        if (holder := self._running.setdefault(job.work, mine)) is not mine:
            yield holder[0]
            return
        try:
            yield None
        finally:
            del self._running[job.work]

    def report(self, job: Job, outcome: Result) -> None:
        if receiver := self._receiver:
            receiver(job, outcome)

    def is_busy(self) -> bool:
        return False  # This worker has a thread for every job.

    @contextmanager
    def receiving(self, dispatcher: str, receiver: Receiver) -> Iterator[None]:
        self._receiver = receiver
        try:
            yield
        finally:
            self._receiver = None
