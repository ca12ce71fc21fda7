"""The Celery tasks that run a reconciler and answer a probe. Each outcome leaves by the coordinator."""

import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from django.db import Error, close_old_connections
from kombu.exceptions import OperationalError

from controlplane.workqueue import events, failures, health, outages, redaction
from controlplane.workqueue.celery_app import new_app
from controlplane.workqueue.coordination import BrokerDown, Coordinator, LocalCoordinator
from controlplane.workqueue.noting_client import noting_secrets
from controlplane.workqueue.pacing import Rest
from controlplane.workqueue.queue import Job, Result, Work
from resources.machinery.errors import Conflict
from resources.machinery.names import ObjectKey
from resources.storage.backends import Unavailable

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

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
outcomes = logging.getLogger("controlplane.reconciles")  # at the level DEBUG


class Tasks:
    def __init__(self, plane: "ControlPlane") -> None:
        self._plane = plane
        self.app, self.coordinator = new_app(plane.config.redis_url), _coordinator(plane.config.redis_url)

        def reconcile(*fields: Any) -> None:
            self._reconcile(Job.from_flat(*fields))

        def probe(dispatcher: str, names: list[str]) -> None:
            self._answer_probe(dispatcher, names)

        self._reconcile_task = self.app.task(name="controlplane.reconcile", **_OURS_ALONE)(reconcile)
        self._probe_task = self.app.task(name="controlplane.probe", **_OURS_ALONE)(probe)

    def send(self, job: Job) -> None:
        _send(self._reconcile_task, job.flat(), str(job.ticket))

    def send_probe(self, dispatcher: str) -> None:
        _send(self._probe_task, (dispatcher, list(self._plane.controllers)), "probe")

    def _answer_probe(self, dispatcher: str, names: list[str]) -> None:
        job = Job(Work("", ObjectKey("", "")), "", 0, 0, dispatcher)
        try:
            self.coordinator.report(job, Result(refusal=_refusal(self._plane, dispatcher, names)))
        except BrokerDown as error:
            outages.note("Redis", error)

    def _reconcile(self, job: Job) -> None:
        try:
            with self.coordinator.claim(job) as holder:
                if holder == job.ticket:
                    return  # A slow job was sent again. The run under way will report.
                outcome = (
                    _run(self._plane, job)
                    if holder is None
                    else Result(job.failures, TAKEN_RETRY_SECONDS, postponed=True)
                )
            self.coordinator.report(job, outcome)
        except BrokerDown as error:
            outages.note("Redis", error)
        finally:
            close_old_connections()


def _coordinator(redis_url: str) -> Coordinator:
    if not redis_url:
        return LocalCoordinator()
    from controlplane.workqueue.redis_coordination import RedisCoordinator

    return RedisCoordinator(redis_url)


def _send(task: Any, arguments: tuple[Any, ...], task_id: str) -> None:
    """A message that cannot be sent is like one that is lost: its sender tries again."""
    try:
        task.apply_async(arguments, task_id=task_id, **_SEND_OPTIONS)
    except OperationalError as error:
        outages.note("Redis", error)


def _refusal(plane: "ControlPlane", dispatcher: str, names: list[str]) -> str:
    """Why this worker cannot run these controllers for that dispatcher, if it cannot."""
    try:
        if plane.config.redis_url and health.announced(plane.store) != dispatcher:
            return _FOREIGN
    except Unavailable as error:
        outages.note("the database", error)
        return f"a worker cannot use the store: {error}"
    if lacking := [name for name in names if name not in plane.controllers]:
        return f"a worker lacks the controller {lacking[0]!r}; give it the servers' extensions and flags"
    return ""


def _run(plane: "ControlPlane", job: Job) -> Result:
    if refusal := _refusal(plane, job.dispatcher, [job.work.controller]):
        # The key is not at fault, and another worker may be fit for it.
        return Result(job.failures, outages.RETRY_SECONDS, postponed=True, refusal=refusal)
    began = time.monotonic()
    with redaction.remembering():
        outcome = _outcome(plane, job)._replace(seconds=time.monotonic() - began)
    if not outcome.failures:
        again = "" if outcome.again_after is None else f", and runs again in {outcome.again_after:.3g} s"
        outcomes.getChild("extension" if _is_of_extension(plane, job) else "built_in").debug(
            "%s reconciled %r in %.0f ms%s",
            job.work.controller,
            str(job.work.key),
            1000 * (outcome.seconds or 0),
            again,
        )
    return outcome


def _is_of_extension(plane: "ControlPlane", job: Job) -> bool:
    return plane.controllers[job.work.controller].manager == job.work.controller


def _outcome(plane: "ControlPlane", job: Job) -> Result:
    try:
        again_after = _retry_conflicts(plane, job)
        if job.failures:
            failures.clear(plane.store, job.work)
        postponed = isinstance(again_after, Rest)
        return Result(again_after=again_after, postponed=postponed)
    except BaseException as error:
        if outages.is_of_store(plane.store, error):
            close_old_connections()
            return outages.postponed(job, error)
        outcome = Result.failure_of(job)
        _report(plane, job, redaction.shown(error), outcome)
        return outcome


def _retry_conflicts(plane: "ControlPlane", job: Job) -> float | None:
    name, key = job.work
    controller = plane.controllers[name]
    client = noting_secrets(plane.system_client(name, job.cause, controller.manager))
    for _ in range(CONFLICT_RETRIES):
        with suppress(Conflict):
            return controller.run(client, key)
    return controller.run(client, key)


def _report(plane: "ControlPlane", job: Job, error: BaseException, outcome: Result) -> None:
    # One traceback for each run of failures is enough: the table has the latest error.
    trace = None if job.failures else error
    # Not its repr, which for a failure to decode holds all the bytes.
    what = f"{type(error).__name__}: {error}"
    logger.warning("%s failed on %r: %s", job.work.controller, str(job.work.key), what, exc_info=trace)
    close_old_connections()
    name, key = job.work
    if resource := (controller := plane.controllers[name]).resource:
        client = plane.system_client(name, job.cause, controller.manager)
        events.record_failure(client, name, resource, key, f"the controller {name} failed: {what}")
    try:
        failures.record(plane.store, job.work, error, outcome.failures, outcome.again_after or 0)
    except outages.DATABASE_ERRORS as outage:
        outages.note("the database", outage)
    except Error:
        logger.exception("could not record that failure")
