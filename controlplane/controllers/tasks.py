"""The Celery task that runs a reconciler. A job comes as a message, and its outcome leaves by the `finished` signal."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, close_old_connections
from django.dispatch import Signal

from controlplane.celery import app
from controlplane.controllers import events, failures
from controlplane.controllers.discretion import Discretion, noting_secrets
from controlplane.controllers.pacing import Rest
from controlplane.controllers.registry import controllers
from controlplane.controllers.work_queue import Job, Outcome, Work
from controlplane.runtime import system_client
from resources.machinery.errors import Conflict
from resources.machinery.names import SECRETS, ObjectKey

CONFLICT_RETRIES = 4

logger = logging.getLogger(__name__)
finished = Signal()  # with `job` and `outcome`

_running: set[Work] = set()
_running_lock = threading.Lock()


def send(job: Job) -> None:
    reconcile.apply_async((job.work.controller, *job.work.key, job.cause, job.failures, job.ticket))


@app.task(name="controlplane.reconcile")
def reconcile(controller: str, namespace: str, name: str, cause: str, failure_count: int, ticket: int) -> None:
    job = Job(Work(controller, ObjectKey(namespace, name)), cause, failure_count, ticket)
    with _exclusively(job.work) as alone:
        if not alone:
            return  # A slow job was sent again. The run under way will report.
        outcome = _run(job)
    finished.send(None, job=job, outcome=outcome)


@contextmanager
def _exclusively(work: Work) -> Iterator[bool]:
    with _running_lock:
        alone = work not in _running
        _running.add(work)
    try:
        yield alone
    finally:
        if alone:
            _running.remove(work)


def _run(job: Job) -> Outcome:
    discretion = Discretion(SECRETS in controllers[job.work.controller].resources)
    try:
        again_after = _retry_conflicts(job)
        if job.failures:
            failures.clear(job.work)
        postponed = isinstance(again_after, Rest)
        return Outcome(again_after=again_after, postponed=postponed)
    except (Exception, SystemExit) as error:
        outcome = Outcome.failure_of(job)
        _report(job, discretion.shown(error), outcome)
        return outcome


def _retry_conflicts(job: Job) -> float | None:
    name, key = job.work
    controller = controllers[name]
    client = system_client(name, job.cause, controller.manager)
    if controller.resource:  # Its failures become Events.
        client = noting_secrets(client)
    for _ in range(CONFLICT_RETRIES):
        with suppress(Conflict):
            return controller.run(client, key)
    return controller.run(client, key)


def _report(job: Job, error: BaseException, outcome: Outcome) -> None:
    # One traceback for each run of failures is enough: the table has the latest error.
    trace = None if job.failures else error
    # Not its repr, which for a failure to decode holds all the bytes.
    what = f"{type(error).__name__}: {error}"
    logger.warning("%s failed on %r: %s", job.work.controller, str(job.work.key), what, exc_info=trace)
    close_old_connections()
    name, key = job.work
    if resource := (controller := controllers[name]).resource:
        client = system_client(name, job.cause, controller.manager)
        events.record_failure(client, name, resource, key, f"the controller {name} failed: {what}")
    try:
        failures.record(job.work, error, outcome.failures, outcome.again_after or 0)
    except Error:
        logger.exception("could not record that failure")
