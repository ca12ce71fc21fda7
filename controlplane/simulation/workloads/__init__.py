"""`serve --simulate-workloads`: small stand-ins for the controller manager's workload controllers, under its names.

They leave the labels, annotations and revisions that the stock ones do, so that either can take over from the other.
"""

from controlplane.extensions import Controller
from controlplane.simulation.workloads import (
    daemonset,
    deployment,
    endpoint,
    endpointslice,
    job,
    job_tracking,
    replicaset,
    statefulset,
    ttl_after_finished,
)
from controlplane.simulation.workloads.standby import standing_by


def controllers() -> list[Controller]:
    of_pods = (deployment, replicaset, statefulset, daemonset, job, job_tracking, ttl_after_finished)
    return [standing_by(module.CONTROLLER) for module in (*of_pods, endpoint, endpointslice)]
