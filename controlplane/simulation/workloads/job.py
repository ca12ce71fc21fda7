"""Runs a Job's pods until enough have succeeded, too many have failed or its time is up.

A pod is counted once, even if it is deleted or a run is cut off: it keeps a finalizer until the Job's status lists it
as uncounted, and moves from that list to the counter once the finalizer is gone.
"""

from contextlib import suppress
from itertools import chain, groupby, islice

from controlplane.extensions import Client, Controller, GroupVersionResource, NotFound, Object
from controlplane.simulation.nodes import is_finished
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads import templates
from controlplane.simulation.workloads.owner import BURST, Owner, adopters, reconciler
from resources.kinds.batch import indexes
from resources.kinds.batch.job_spec import is_indexed
from resources.kinds.batch.job_status import COMPLETE, FAILED, WILL_COMPLETE, WILL_FAIL, true_conditions
from resources.machinery import meta
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.names import PODS

JOBS = GroupVersionResource("batch", "v1", "jobs")
TRACKING = "batch.kubernetes.io/job-tracking"
INDEX = "batch.kubernetes.io/job-completion-index"
# Tests should not wait for the default `backoffLimit`, but a huge one must not flood the store with pods.
PROMPT_RETRIES, BACKOFF_SECONDS = 6, 10

_NOT_SIMULATED = ("podFailurePolicy", "successPolicy", "backoffLimitPerIndex")


def sync(job: Owner) -> None:
    if is_managed_elsewhere(job.object) or has_ended(job.object) or job.is_terminating:
        return
    for name in filter(job.spec.__contains__, _NOT_SIMULATED):
        job.event("NotSimulated", f"spec.{name} is ignored without the stock controller manager", warning=True)
    pods = job.claim(PODS)
    active = [pod for pod in pods if not (is_finished(pod) or meta.is_terminating(pod))]
    terminating = [pod for pod in pods if meta.is_terminating(pod) and not is_finished(pod)]
    job.report(active=len(active))
    job.status.update(ready=sum(map(is_ready, active)), terminating=len(terminating))
    ended = _count(job, pods)
    verdict = _verdict(job, active)
    if verdict is None:
        _follow_suspension(job)
    elif not (active or terminating or ended):
        _finish(job, verdict)
    job.save()
    for pod in ended:
        release(job.client, pod)
    if verdict:
        for pod in active:
            job.delete(PODS, pod)
    else:
        _scale(job, pods, active, terminating if job.spec.get("podReplacementPolicy") == "Failed" else [])


def is_managed_elsewhere(job: Object) -> bool:
    return job["spec"].get("managedBy") not in (None, "kubernetes.io/job-controller")


def has_ended(job: Object) -> bool:
    return bool(true_conditions(job) & {COMPLETE, FAILED})


def release(client: Client, pod: Object) -> None:
    if meta.remove_finalizer(pod, TRACKING):
        with suppress(NotFound):
            client.update(PODS, pod)


def _outcome(job: Owner, pod: Object) -> str | None:
    if is_finished(pod):
        return str(pod["status"]["phase"].lower())
    is_awaited = job.spec.get("podReplacementPolicy") == "Failed" and "nodeName" in pod["spec"]
    return "failed" if meta.is_terminating(pod) and not is_awaited else None


def _count(job: Owner, pods: list[Object]) -> list[Object]:
    """Put in the status the pods that have ended, and return those of them that still have the finalizer."""
    tracked = {pod["metadata"]["uid"]: pod for pod in pods if TRACKING in meta.finalizers(pod)}
    uncounted = job.status.setdefault("uncountedTerminatedPods", {})
    listed = {uid: outcome for outcome, uids in uncounted.items() for uid in uids}
    ended = {uid: outcome for uid, pod in tracked.items() if (outcome := listed.get(uid) or _outcome(job, pod))}
    for outcome in ("failed",) if is_indexed(job.spec) else ("failed", "succeeded"):
        released = sum(uid not in tracked for uid in uncounted.get(outcome, ()))
        job.report(**{outcome: job.status.get(outcome, 0) + released})
        meta.put(uncounted, outcome, [uid for uid in ended if ended[uid] == outcome] or None)
    if is_indexed(job.spec):  # An index is its own record.
        done = _completed(job) | {_index(tracked[uid]) for uid in ended if ended[uid] == "succeeded"}
        in_range = sorted(index for index in done if 0 <= index < job.spec["completions"])
        job.report(succeeded=len(in_range))
        meta.put(job.status, "completedIndexes", _intervals(in_range) or None)
    return [tracked[uid] for uid in ended]


def _total(job: Owner, outcome: str) -> int:
    return int(job.status.get(outcome, 0)) + len(job.status["uncountedTerminatedPods"].get(outcome, ()))


def _index(pod: Object) -> int:
    text = meta.annotations(pod).get(INDEX, "")
    return int(text) if text.isdecimal() and len(text) < 19 else -1


def _completed(job: Owner) -> set[int]:
    return set(chain.from_iterable(indexes.parse(job.status.get("completedIndexes", ""), 2**31)))


def _intervals(rising: list[int]) -> str:
    runs = ([index for _, index in run] for _, run in groupby(enumerate(rising), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs)


def _verdict(job: Owner, active: list[Object]) -> Object | None:
    """The condition that says how the Job will end, once that is certain."""
    for kind in true_conditions(job.object) & {WILL_FAIL, WILL_COMPLETE}:
        return find_condition(job.object, kind)
    spec, start, succeeded = job.spec, job.status.get("startTime"), _total(job, "succeeded")
    containers = [each for pod in active for each in pod["status"].get("containerStatuses", ())]
    # A simulated crash loop never ends, so it would use up any limit.
    is_looping = any(meta.dig(each, "state", "waiting", "reason") == "CrashLoopBackOff" for each in containers)
    if _total(job, "failed") > spec["backoffLimit"] or is_looping:
        return _set_condition(job, WILL_FAIL, True, "BackoffLimitExceeded", "Its pods have failed too often.")
    is_timed = start and "activeDeadlineSeconds" in spec and not spec["suspend"]
    if is_timed and job.has_passed(spec["activeDeadlineSeconds"], start):
        return _set_condition(job, WILL_FAIL, True, "DeadlineExceeded", "It has outrun its activeDeadlineSeconds.")
    if succeeded >= spec.get("completions", 1) and not active:
        return _set_condition(job, WILL_COMPLETE, True, "CompletionsReached", "Enough pods have succeeded.")
    return None


def _finish(job: Owner, verdict: Object) -> None:
    completes = verdict["type"] == WILL_COMPLETE
    reason, message = verdict.get("reason", ""), verdict.get("message", "")
    _set_condition(job, COMPLETE if completes else FAILED, True, reason, message)
    job.status.setdefault("startTime", meta.timestamp())
    if completes:
        job.status["completionTime"] = meta.timestamp()
    job.event("Completed" if completes else reason, message, warning=not completes)


def _follow_suspension(job: Owner) -> None:
    was_suspended = "Suspended" in true_conditions(job.object)
    if job.spec["suspend"] and not was_suspended:
        job.status.pop("startTime", None)  # The deadline starts anew when it resumes.
        job.event("Suspended", _set_condition(job, "Suspended", True, "JobSuspended", "It is suspended.")["message"])
    elif not job.spec["suspend"]:
        job.status.setdefault("startTime", meta.timestamp())
        if was_suspended:
            job.event("Resumed", _set_condition(job, "Suspended", False, "JobResumed", "It has resumed.")["message"])


def _set_condition(job: Owner, kind: str, holds: bool, reason: str, message: str) -> Object:
    condition = set_condition(job.object, kind, holds, reason, message)
    condition["lastProbeTime"] = meta.timestamp()
    return condition


def _scale(job: Owner, pods: list[Object], active: list[Object], awaited: list[Object]) -> None:
    spec, succeeded = job.spec, _total(job, "succeeded")
    if spec["suspend"]:
        wanted = 0
    elif "completions" in spec:
        wanted = max(min(spec["parallelism"], spec["completions"] - succeeded), 0)
    else:  # The pods share a queue, and the first to succeed has found it empty.
        wanted = len(active) if succeeded else spec["parallelism"]
    beyond = [pod for pod in active if is_indexed(spec) and not 0 <= _index(pod) < spec["completions"]]
    for pod in beyond or templates.expendable_first(active)[: max(len(active) - wanted, 0)]:
        release(job.client, pod)  # First, so that it does not count as a failure.
        job.delete(PODS, pod)
    lacking = min(wanted - len(active) - len(awaited), BURST)
    if lacking <= 0 or _is_backing_off(job, pods):
        return
    if is_indexed(spec):
        taken = _completed(job) | set(map(_index, active + awaited))
        for index in islice((each for each in range(spec["completions"]) if each not in taken), lacking):
            job.create(PODS, _with_index(job, _new_pod(job), index))
    else:
        for _ in range(lacking):
            job.create(PODS, _new_pod(job))


def _is_backing_off(job: Owner, pods: list[Object]) -> bool:
    failed = [pod for pod in pods if pod["status"].get("phase") == "Failed"]
    if len(failed) <= PROMPT_RETRIES:
        return False
    return not job.has_passed(BACKOFF_SECONDS, failed[-1]["metadata"]["creationTimestamp"])


def _new_pod(job: Owner) -> Object:
    pod = templates.new_pod(job, job.spec["template"], {})
    meta.add_finalizer(pod, TRACKING)
    return pod


def _with_index(job: Owner, pod: Object, index: int) -> Object:
    metadata, spec, suffix = pod["metadata"], pod["spec"], f"-{index}-"
    metadata["generateName"] = job.name[: 58 - len(suffix)] + suffix
    for part in ("labels", "annotations"):
        metadata.setdefault(part, {})[INDEX] = str(index)
    spec["hostname"] = f"{job.name}-{index}"
    source = {"fieldRef": {"fieldPath": f"metadata.labels['{INDEX}']"}}
    for container in (*spec.get("initContainers", ()), *spec["containers"]):
        if all(each["name"] != "JOB_COMPLETION_INDEX" for each in container.setdefault("env", [])):
            container["env"].append({"name": "JOB_COMPLETION_INDEX", "valueFrom": source})
    return pod


CONTROLLER = Controller(
    name="job", resource=JOBS, owns=[PODS], watches={PODS: adopters(JOBS)}, reconcile=reconciler(JOBS, sync)
)
