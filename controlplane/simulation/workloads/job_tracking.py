"""Takes the Job controller's finalizer off the pods that no Job will count, so that they can be deleted."""

from collections.abc import Iterable

from controlplane.extensions import Change, Client, Controller, Object, ObjectKey
from controlplane.simulation.workloads.job import JOBS, TRACKING, has_ended, is_managed_elsewhere, release
from controlplane.simulation.workloads.owner import labelled
from resources.machinery import meta
from resources.machinery.names import PODS


def reconcile(client: Client, key: ObjectKey) -> None:
    pod = client.get_or_none(PODS, key)
    if pod and not _is_awaited(client, pod):
        release(client, pod)


def _is_awaited(client: Client, pod: Object) -> bool:
    if (reference := meta.controller_of(pod)) is None:
        return False
    if (reference["apiVersion"], reference["kind"]) != (JOBS.api_version, "Job"):
        return True
    job = client.get_or_none(JOBS, meta.key_of(pod)._replace(name=reference["name"]))
    if job is None or job["metadata"]["uid"] != reference["uid"]:
        return False
    return is_managed_elsewhere(job) or not (has_ended(job) or meta.is_terminating(job))


def _keys_for_pod(client: Client, change: Change) -> Iterable[ObjectKey]:
    pod = change.object
    is_left = meta.is_terminating(pod) or not meta.controller_of(pod)
    return [change.key] if is_left and TRACKING in meta.finalizers(pod) else []


def _keys_for_job(client: Client, change: Change) -> Iterable[ObjectKey]:
    """A pod that was already terminating does not change again when its Job goes."""
    job = client.get_or_none(JOBS, change.key)
    is_going = job is None or meta.is_terminating(job) or job["metadata"]["uid"] != change.object["metadata"]["uid"]
    labels = meta.dig(change.object, "spec", "selector", "matchLabels") or {}
    return _tracked(labelled(client, PODS, change.key.namespace, labels)) if is_going else ()


def _tracked(pods: list[Object]) -> list[ObjectKey]:
    return [meta.key_of(pod) for pod in pods if TRACKING in meta.finalizers(pod)]


CONTROLLER = Controller(
    name="job-tracking",
    reconcile=reconcile,
    watches={PODS: _keys_for_pod, JOBS: _keys_for_job},
    sweep=lambda client: _tracked(client.list(PODS)),
)
