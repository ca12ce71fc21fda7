"""Turns the change log into jobs.

The database is the truth and everything here is a hint: whatever is lost, to a crash or to a mapping that raises,
a sweep finds again. Mapping, sweeping and sending each have a thread, so that none of them waits for another.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from queue import SimpleQueue

from django.db import close_old_connections

from controlplane.controllers import failures
from controlplane.controllers.base import Controller, KeysForChange
from controlplane.controllers.work_queue import Job, Outcome, Work, WorkQueue
from controlplane.runtime import system_client
from resources.machinery.names import ObjectKey
from resources.storage.follower import follower
from resources.storage.rows import Change

SWEEP_SECONDS = 300.0
LARGEST_BACKLOG = 1000  # batches of changes that wait to be mapped

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, controllers: Mapping[str, Controller], send: Callable[[Job], None]) -> None:
        self._controllers = controllers
        self._send = send
        self._client = system_client("dispatcher")
        self._keys = WorkQueue()
        self._sweeps = WorkQueue()  # one key for each controller
        self._backlog: SimpleQueue[list[Change] | None] = SimpleQueue()
        self._watching_all = [(name, each.watches_all) for name, each in controllers.items() if each.watches_all]
        self._watching: dict[str, list[tuple[str, KeysForChange]]] = defaultdict(self._watching_all.copy)
        for name, controller in controllers.items():
            for resource, keys_for in controller.watches.items():
                self._watching[resource.group_resource].append((name, keys_for))

    def start(self) -> None:
        for work, count in failures.resume(self._controllers).items():
            self._keys.add_failing(work, count)
        # Subscribe first, so that no change falls between the sweep and the log.
        follower.subscribe(self._receive)
        self._request_sweep(self._controllers)
        for loop in (self._map_changes, self._run_sweeps, self._send_jobs):
            threading.Thread(target=loop, name=f"dispatcher{loop.__name__}", daemon=True).start()

    def stop(self) -> None:
        follower.unsubscribe(self._receive)
        self._backlog.put(None)
        self._sweeps.close()
        self._keys.close()

    def finish(self, job: Job, outcome: Outcome, **_: object) -> None:
        self._keys.finish(job, outcome)

    def _receive(self, changes: list[Change]) -> None:
        if changes and self._backlog.qsize() < LARGEST_BACKLOG:
            self._backlog.put(changes)
        else:
            self._request_sweep(self._controllers)

    def _request_sweep(self, names: Iterable[str]) -> None:
        self._sweeps.add_unless_failing(Work(name, ObjectKey("", "")) for name in names)

    def _map_changes(self) -> None:
        while (changes := self._backlog.get()) is not None:
            if causes := self._keys_for(changes):
                self._keys.add(causes.items())

    def _keys_for(self, changes: list[Change]) -> dict[Work, str]:
        causes = {}
        for change in changes:
            for name, keys_for in self._watching.get(change.resource, self._watching_all):
                try:
                    for key in keys_for(self._client, change):
                        causes[Work(name, key)] = change.cause
                except Exception:
                    logger.exception("%s failed on a change to %s %r", name, change.resource, str(change.key))
                    close_old_connections()
                    self._request_sweep([name])
        return causes

    def _run_sweeps(self) -> None:
        while job := self._sweeps.take():
            name = job.work.controller
            try:
                works = [Work(name, key) for key in self._controllers[name].sweep(self._client)]
                self._keys.add_unless_failing(works)
                self._sweeps.finish(job, Outcome(again_after=SWEEP_SECONDS))
            except Exception:
                logger.exception("%s failed to sweep", name)
                close_old_connections()
                self._sweeps.finish(job, Outcome.failure_of(job))

    def _send_jobs(self) -> None:
        while job := self._keys.take():
            try:
                self._send(job)
            except Exception:
                # The queue hands the job out again, as it does for any message that is lost.
                logger.exception("could not send a job for %s", job.work.controller)
