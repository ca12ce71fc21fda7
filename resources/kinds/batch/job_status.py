"""What a controller may report of a job. The rules keep one that `managedBy` names to the same story as any other."""

from resources.kinds.batch import indexes
from resources.kinds.batch.job_spec import is_indexed
from resources.kinds.workloads import STATUS, validate_counts
from resources.machinery import field
from resources.machinery.meta import Object
from resources.machinery.validation import Errors

COMPLETE, FAILED, WILL_COMPLETE, WILL_FAIL = "Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"
CONDITIONS = STATUS.child("conditions")


def true_conditions(job: Object) -> set[str]:
    return {condition["type"] for condition in job["status"].get("conditions", ()) if condition["status"] == "True"}


def validate_job_status(job: Object, old: Object) -> Errors:
    status, held = job["status"], true_conditions(job)
    yield from validate_counts(status, ("active", "succeeded", "failed", "ready", "terminating"), STATUS)
    if status.get("ready", 0) > status.get("active", 0) and "ready" in status:
        yield field.invalid(STATUS.child("ready"), status["ready"], "cannot exceed status.active")
    yield from _validate_progress(job, old)
    yield from _validate_uncounted(status.get("uncountedTerminatedPods", {}))
    yield from _validate_conditions(held, true_conditions(old))
    yield from _validate_times(job, old, COMPLETE in held)
    if held & {COMPLETE, FAILED}:
        yield from _validate_finished(job)
    # An elastic job may have shrunk below the indexes on record, so they are checked only as they change.
    if any(status.get(name) != old["status"].get(name) for name in ("completedIndexes", "failedIndexes")):
        yield from _validate_indexes(job)


def _validate_progress(job: Object, old: Object) -> Errors:
    spec = job["spec"]
    may_shrink = is_indexed(spec) and spec.get("completions") == spec["parallelism"]
    for name in ("failed",) if may_shrink else ("failed", "succeeded"):
        if (count := job["status"].get(name, 0)) < old["status"].get(name, 0):
            yield field.invalid(STATUS.child(name), count, "cannot go down")


def _validate_uncounted(pods: Object) -> Errors:
    seen = set()
    for outcome in ("succeeded", "failed"):
        for position, uid in enumerate(pods.get(outcome, ())):
            path = STATUS.child("uncountedTerminatedPods", outcome).index(position)
            if not uid:
                yield field.invalid(path, uid, "must not be empty")
            elif uid in seen:
                yield field.duplicate(path, uid)
            seen.add(uid)


def _validate_conditions(held: set[str], before: set[str]) -> Errors:
    if held & {COMPLETE, WILL_COMPLETE} and held & {FAILED, WILL_FAIL}:
        yield field.invalid(CONDITIONS, sorted(held), "a job cannot both succeed and fail")
    for outcome, herald in ((COMPLETE, WILL_COMPLETE), (FAILED, WILL_FAIL)):
        if outcome in held and herald not in held:
            yield field.invalid(CONDITIONS, sorted(held), f"{outcome} can be True only with {herald}")
    for name in sorted((before - held) & {COMPLETE, FAILED, WILL_COMPLETE, WILL_FAIL}):
        yield field.invalid(CONDITIONS, sorted(held), f"{name} must stay True")


def _validate_times(job: Object, old: Object, complete: bool) -> Errors:
    start, end, path = (
        job["status"].get("startTime"),
        job["status"].get("completionTime"),
        STATUS.child("completionTime"),
    )
    if complete and not end:
        yield field.required(path, "a complete job needs it")
    if end and not complete:
        yield field.invalid(path, end, "only a complete job can have it")
    if start and end and end < start:  # in normal form, times sort as text
        yield field.invalid(path, end, "cannot be before startTime")
    if end and old["status"].get("completionTime", end) != end:
        yield field.invalid(path, end, "cannot change once it is set")
    if old["status"].get("startTime", start) != start and not job["spec"]["suspend"]:
        yield field.required(STATUS.child("startTime"), "can change only while the job is suspended")


def _validate_finished(job: Object) -> Errors:
    spec, status = job["spec"], job["status"]
    if "startTime" not in status and not (spec["suspend"] and spec.get("completions") == 0):
        yield field.required(STATUS.child("startTime"), "a finished job needs it")
    for name in ("active", "terminating", "uncountedTerminatedPods"):
        if status.get(name):
            yield field.invalid(STATUS.child(name), status[name], "a finished job can have no such pods")


def _validate_indexes(job: Object) -> Errors:
    spec, status, parsed = job["spec"], job["status"], []
    for name, allowed, need in (
        ("completedIndexes", is_indexed(spec), "the completion mode Indexed"),
        ("failedIndexes", "backoffLimitPerIndex" in spec, "backoffLimitPerIndex"),
    ):
        if name in status and not allowed:
            yield field.invalid(STATUS.child(name), status[name], f"needs a job with {need}")
        elif name in status:
            try:
                parsed.append(indexes.parse(status[name], spec["completions"]))
            except ValueError as error:
                yield field.invalid(STATUS.child(name), status[name], str(error))
    if len(parsed) == 2 and indexes.overlap(*parsed):
        yield field.invalid(STATUS.child("failedIndexes"), status["failedIndexes"], "overlaps completedIndexes")
