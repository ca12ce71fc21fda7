"""Deletes a Job, with its pods, `ttlSecondsAfterFinished` after it has ended."""

from controlplane.extensions import Controller
from controlplane.simulation.workloads.job import JOBS
from controlplane.simulation.workloads.owner import Owner, reconciler
from resources.kinds.batch.job_status import COMPLETE, FAILED, true_conditions
from resources.machinery import meta
from resources.machinery.conditions import find_condition


def sync(job: Owner) -> None:
    if "ttlSecondsAfterFinished" in job.spec:
        for kind in true_conditions(job.object) & {COMPLETE, FAILED}:
            ended = meta.dig(find_condition(job.object, kind), "lastTransitionTime")
            if ended and job.has_passed(job.spec["ttlSecondsAfterFinished"], ended):
                job.delete(JOBS, job.object)


CONTROLLER = Controller(name="ttl-after-finished", resource=JOBS, reconcile=reconciler(JOBS, sync))
