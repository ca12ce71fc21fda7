"""Keeps the number of pods that a ReplicaSet asks for."""

from controlplane.extensions import Controller
from controlplane.simulation.nodes import is_finished
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads.owner import BURST, Owner, Refused, adopters, reconciler
from controlplane.simulation.workloads.templates import expendable_first, is_available, new_pod
from resources.machinery import meta, selectors
from resources.machinery.conditions import remove_condition, set_condition
from resources.machinery.names import PODS, REPLICA_SETS


def sync(replica_set: Owner) -> None:
    template = replica_set.spec["template"]
    pods = [pod for pod in replica_set.claim(PODS) if not (meta.is_terminating(pod) or is_finished(pod))]
    fully_labelled = selectors.from_labels(meta.dig(template, "metadata", "labels") or {})
    replica_set.report(
        observedGeneration=replica_set.object["metadata"]["generation"],
        replicas=len(pods),
        fullyLabeledReplicas=sum(fully_labelled.matches(meta.labels(pod)) for pod in pods),
        readyReplicas=sum(map(is_ready, pods)),
        availableReplicas=sum(is_available(replica_set, pod) for pod in pods),
    )
    if replica_set.is_terminating:
        return
    lacking = replica_set.spec["replicas"] - len(pods)
    try:
        for _ in range(min(lacking, BURST)):
            replica_set.create(PODS, new_pod(replica_set, template, {}))
    except Refused as refusal:
        set_condition(replica_set.object, "ReplicaFailure", True, "FailedCreate", str(refusal))
        raise
    remove_condition(replica_set.object, "ReplicaFailure")
    for pod in expendable_first(pods)[: max(-lacking, 0)]:
        replica_set.delete(PODS, pod)


CONTROLLER = Controller(
    name="replicaset",
    resource=REPLICA_SETS,
    owns=[PODS],
    watches={PODS: adopters(REPLICA_SETS)},
    reconcile=reconciler(REPLICA_SETS, sync),
)
