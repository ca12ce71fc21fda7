"""The Celery tasks that run a reconciler and answer a probe. Each outcome leaves by the exchange."""

import logging
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections
from kombu.exceptions import OperationalError

from controlplane.celery import app
from controlplane.controllers import events, failures, health, outages
from controlplane.controllers.discretion import Discretion, noting_secrets
from controlplane.controllers.exchange import BrokerDown, Exchange, LocalExchange
from controlplane.controllers.pacing import Rest
from controlplane.controllers.registry import controllers
from controlplane.controllers.work_queue import Job, Outcome, Work
from controlplane.runtime import system_client
from resources.machinery.errors import Conflict
from resources.machinery.names import SECRETS, ObjectKey
from resources.storage.backends import Unavailable
from resources.storage.database import release_connection

CONFLICT_RETRIES = 4
TAKEN_RETRY_SECONDS = 0.25  # for a key that is still held by a job of which the dispatcher knows nothing
# Neither transport needs its queue declared, and no log shows the arguments.
_SEND_OPTIONS: dict[str, Any] = {"declare": [], "argsrepr": "", "kwargsrepr": ""}
_OURS_ALONE: dict[str, Any] = {"shared": False, "lazy": False}  # or Celery adds a task to every application
_FOREIGN = (
    "a worker on this Redis database uses another store;"
    " give each installation a Redis database of its own, and each worker its servers' DATABASE_URL or --data-dir"
)

logger = logging.getLogger(__name__)


def _exchange() -> Exchange:
    if not settings.REDIS_URL:
        return LocalExchange()
    from controlplane.controllers.redis_exchange import RedisExchange

    return RedisExchange(settings.REDIS_URL)


exchange = _exchange()


def send(job: Job) -> None:
    _send(reconcile, job.flat(), str(job.ticket))


def send_probe(dispatcher: str, names: list[str]) -> None:
    _send(probe, (dispatcher, names), "probe")


def _send(task: Any, arguments: tuple[Any, ...], task_id: str) -> None:
    """A message that cannot be sent is like one that is lost: its sender tries again."""
    try:
        task.apply_async(arguments, task_id=task_id, **_SEND_OPTIONS)
    except OperationalError as error:
        outages.note("Redis", error)


@app.task(name="controlplane.probe", **_OURS_ALONE)
def probe(dispatcher: str, names: list[str]) -> None:
    job = Job(Work("", ObjectKey("", "")), "", 0, 0, dispatcher)
    try:
        exchange.report(job, Outcome(refusal=_refusal(dispatcher, names)))
    except BrokerDown as error:
        outages.note("Redis", error)


def _refusal(dispatcher: str, names: list[str]) -> str:
    """Why this worker cannot run these controllers for that dispatcher, if it cannot."""
    try:
        if settings.REDIS_URL and health.announced() != dispatcher:
            return _FOREIGN
    except Unavailable as error:
        outages.note("the database", error)
        return f"a worker cannot use the store: {error}"
    if lacking := [name for name in names if name not in controllers]:
        return f"a worker lacks the controller {lacking[0]!r}; give it the servers' extensions and flags"
    return ""


@app.task(name="controlplane.reconcile", **_OURS_ALONE)
def reconcile(*fields: Any) -> None:
    job = Job.from_flat(*fields)
    try:
        with exchange.claim(job) as holder:
            if holder == job.ticket:
                return  # A slow job was sent again. The run under way will report.
            outcome = _run(job) if holder is None else Outcome(job.failures, TAKEN_RETRY_SECONDS, postponed=True)
        exchange.report(job, outcome)
    except BrokerDown as error:
        outages.note("Redis", error)
    finally:
        release_connection()


def _run(job: Job) -> Outcome:
    if refusal := _refusal(job.dispatcher, [job.work.controller]):
        # The key is not at fault, and another worker may be fit for it.
        return Outcome(job.failures, outages.RETRY_SECONDS, postponed=True, refusal=refusal)
    discretion = Discretion(SECRETS in controllers[job.work.controller].resources)
    try:
        again_after = _retry_conflicts(job)
        if job.failures:
            failures.clear(job.work)
        postponed = isinstance(again_after, Rest)
        return Outcome(again_after=again_after, postponed=postponed)
    except BaseException as error:
        if outages.is_of_store(error):
            close_old_connections()
            return outages.postponed(job, error)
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
    except outages.DATABASE_ERRORS as outage:
        outages.note("the database", outage)
    except Error:
        logger.exception("could not record that failure")
