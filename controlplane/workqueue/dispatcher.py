"""Turns the change log into jobs.

The database is the truth and everything here is a hint: whatever is lost, to a crash or to a mapping that raises,
a sweep finds again. Mapping, sweeping and sending each have a thread, so that none of them waits for another.
"""

import logging
import threading
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from django.db import close_old_connections

from controlplane.workqueue import events, failures, outages, redaction
from controlplane.workqueue.controller import KeysForChange
from controlplane.workqueue.noting_client import NotingClient, noting_secrets
from controlplane.workqueue.queue import Job, Result, Work, WorkQueue
from controlplane.workqueue.settling import MOST_KEYS_REPORTED, Answerer, Progress
from resources.client import Client
from resources.machinery.errors import Expired
from resources.machinery.names import SECRETS, ObjectKey
from resources.storage import reads
from resources.storage.query import Query
from resources.storage.rows import Change

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

SWEEP_SECONDS = 300.0
LARGEST_BACKLOG = 8  # batches of changes that wait in memory to be mapped. Older ones are read from the log again.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _BatchClient(NotingClient):
    """For mapping one batch of changes. They are all committed, so an answer that is good for one is good for all."""

    _answers: dict[Query, bool] = field(default_factory=dict)

    def exists(self, query: Query) -> bool:
        if (answer := self._answers.get(query)) is None:
            answer = self._answers[query] = super().exists(query)
        return answer


class Dispatcher:
    def __init__(self, plane: "ControlPlane", send: Callable[[Job], None]) -> None:
        self._plane, controllers = plane, plane.controllers
        self.id = uuid.uuid4().hex
        self._controllers = controllers
        self._send = send
        self._client = noting_secrets(plane.system_client("dispatcher"))
        self._keys = WorkQueue(slots={name: each.concurrency for name, each in controllers.items()})
        self._sweeps = WorkQueue()  # one key for each controller
        self._backlog = deque[list[Change]](maxlen=LARGEST_BACKLOG)
        self._stirred, self._stopped = threading.Event(), False
        self._received = self._mapped = 0  # revisions
        self._last_look = (0, 0)  # the revision that had been mapped, and the latest one, at the last call of `fault`
        self._answerer = Answerer(plane.store, self._progress, self._retry_failing)
        self._watching_all = [(name, each.watches_all) for name, each in controllers.items() if each.watches_all]
        self._watching: dict[str, list[tuple[str, KeysForChange]]] = defaultdict(self._watching_all.copy)
        for name, controller in controllers.items():
            for resource, keys_for in controller.triggers():
                self._watching[resource.group_resource].append((name, keys_for))

    def start(self, unswept: Collection[str] = ()) -> None:
        for work, count in failures.resume(self._plane.store, self._controllers).items():
            self._keys.add_failing(work, count)
        # Subscribe first, so that no change falls between the sweep and the log.
        self._mapped = self._plane.store.follower.subscribe(self._receive)
        self._request_sweep(name for name in self._controllers if name not in unswept)
        for loop in (self._map_changes, self._run_sweeps, self._send_jobs):
            threading.Thread(target=loop, name=f"dispatcher{loop.__name__}", daemon=True).start()
        self._answerer.start()

    def stop(self) -> None:
        self._answerer.stop()
        self._plane.store.follower.unsubscribe(self._receive)
        self._stopped = True
        self._stirred.set()
        self._sweeps.close()
        self._keys.close()

    def finish(self, job: Job, outcome: Result) -> None:
        if outcome.failures > job.failures:  # counted here, as the worker may be on another machine
            self._plane.metrics.reconcile_errors(job.work.controller)
        if outcome.seconds is not None:
            self._plane.metrics.reconciled(job.work.controller, outcome.seconds)
        self._keys.finish(job, outcome)

    def queue_depths(self) -> dict[str, int]:
        return self._keys.depths()

    def fault(self) -> str:
        """Says so if changes were waiting at the previous call, and none has been turned into keys since."""
        mapped = self._mapped
        (mapped_before, latest_before), self._last_look = self._last_look, (mapped, self._plane.store.revision())
        if mapped <= mapped_before < latest_before:
            return "the dispatcher has stopped following the log; a controller's watch function may be stuck"
        return ""

    def _receive(self, changes: list[Change]) -> None:
        if changes:
            self._backlog.append(changes)
        self._received = self._plane.store.follower.revision
        self._stirred.set()

    def _progress(self) -> Progress:
        """Each stage is read before those that it feeds, so work that moves on meanwhile is still seen."""
        mapped = self._mapped
        sweeps, failing_sweeps = self._sweeps.unfinished(MOST_KEYS_REPORTED)
        keys, failing_keys = self._keys.unfinished(MOST_KEYS_REPORTED)
        return Progress(mapped, sweeps + keys, failing_sweeps | failing_keys)

    def _retry_failing(self) -> None:
        self._sweeps.retry_failing()
        self._keys.retry_failing()

    def _request_sweep(self, names: Iterable[str]) -> None:
        self._sweeps.add_unless_failing(Work(name, ObjectKey("", "")) for name in names)

    def _map_changes(self) -> None:
        while not self._stopped:
            self._stirred.wait()
            self._stirred.clear()
            while self._mapped < (received := self._received) and not self._stopped:
                if not (changes := self._next_changes()):
                    self._request_sweep(self._controllers)
                elif causes := self._keys_for(changes):
                    self._keys.add(causes.items())
                self._mapped = changes[-1].revision if changes else received
                close_old_connections()

    def _next_changes(self) -> list[Change]:
        """Those that follow what has been mapped. There are none if they have been compacted or cannot be read."""
        while self._backlog:
            if (changes := self._backlog.popleft())[0].revision == self._mapped + 1:
                return changes
        try:
            return reads.changes(self._plane.store, self._mapped)[0]
        except Exception as error:
            if outages.is_of_store(self._plane.store, error):
                outages.note("the database", error)
            elif not isinstance(error, Expired):
                logger.exception("the dispatcher could not read the log")
            return []

    def _keys_for(self, changes: list[Change]) -> dict[Work, str]:
        causes, client = dict[Work, str](), _BatchClient(self._plane, cache(self._client.new_context))
        for change in changes:
            watching = self._watching.get(change.resource)
            if watching is None or events.is_about_failure(change):
                watching = self._watching_all
            secrets = (change.object, change.old or {}) if change.resource == SECRETS.group_resource else ()
            with redaction.remembering(*secrets):
                for name, keys_for in watching:
                    causes.update(
                        (Work(name, key), change.cause) for key in self._keys_of(name, keys_for, client, change)
                    )
        return causes

    def _keys_of(self, name: str, keys_for: KeysForChange, client: Client, change: Change) -> Iterator[ObjectKey]:
        try:
            for key in keys_for(client, change):
                if not isinstance(key, ObjectKey) or not all(isinstance(part, str) for part in key):
                    raise TypeError("each key must be an ObjectKey of two strings")
                yield key
        except BaseException as error:
            if outages.is_of_store(self._plane.store, error):
                outages.note("the database", error)
            else:
                self._report(name, change, redaction.shown(error))
            self._request_sweep([name])

    def _report(self, name: str, change: Change, error: BaseException) -> None:
        logger.error("%s failed on a change to %s %r", name, change.resource, str(change.key), exc_info=error)
        self._plane.metrics.reconcile_errors(name)
        close_old_connections()
        controller = self._controllers[name]
        changed = next((each for each in controller.watches if each.group_resource == change.resource), None)
        if controller.resource and changed:
            message = f"the controller {name} failed to find the keys for a change: {type(error).__name__}: {error}"
            events.record_failure(
                self._plane.system_client(name, change.cause, controller.manager), name, changed, change.key, message
            )

    def _run_sweeps(self) -> None:
        while job := self._sweeps.take():
            name = job.work.controller
            try:
                works = [Work(name, key) for key in self._controllers[name].all_keys(self._client)]
                self._keys.add_unless_failing(works)
                self._sweeps.finish(job, Result(again_after=SWEEP_SECONDS))
            except BaseException as error:
                if outages.is_of_store(self._plane.store, error):
                    self._sweeps.finish(job, outages.postponed(job, error))
                else:
                    logger.exception("%s failed to sweep", name)
                    self._plane.metrics.reconcile_errors(name)
                    self._sweeps.finish(job, Result.failure_of(job))
                close_old_connections()
            close_old_connections()

    def _send_jobs(self) -> None:
        while job := self._keys.take():
            try:
                self._send(job._replace(dispatcher=self.id))
            except Exception:
                # The queue hands the job out again, as it does for any message that is lost.
                logger.exception("could not send a job for %s", job.work.controller)
