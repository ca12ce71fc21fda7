"""Gives a StatefulSet its numbered pods and their claims: upwards when it grows, downwards when it shrinks or rolls."""

import re
from collections.abc import Iterable
from itertools import islice

from controlplane.extensions import Change, Client, Controller, Object, ObjectKey
from controlplane.simulation.nodes import is_finished
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads import templates
from controlplane.simulation.workloads.owner import BURST, Owner, adopters, blocking_reference, reconciler
from controlplane.simulation.workloads.templates import CONTROLLER_REVISIONS, REVISION_LABEL, is_available, revision_of
from resources.machinery import meta
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PODS, STATEFUL_SETS


def sync(stateful_set: Owner) -> None:
    if stateful_set.is_terminating:
        return
    spec, member = stateful_set.spec, re.compile(rf"{re.escape(stateful_set.name)}-(0|[1-9][0-9]*)")
    claimed = stateful_set.claim(PODS, lambda pod: bool(member.fullmatch(pod["metadata"]["name"])))
    pods = {int(pod["metadata"]["name"].rpartition("-")[2]): pod for pod in claimed}
    history = {
        each["metadata"]["name"]: each for each in templates.revisions(stateful_set, "controller.kubernetes.io/hash")
    }
    _report(stateful_set, claimed, list(history))
    current, update = stateful_set.status["currentRevision"], stateful_set.status["updateRevision"]
    in_use = {current, update, *map(revision_of, claimed)}
    templates.forget(stateful_set, CONTROLLER_REVISIONS, [each for name, each in history.items() if name not in in_use])

    first = meta.dig(spec, "ordinals", "start") or 0
    wanted = range(first, first + spec["replicas"])
    partition = first + (meta.dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0)
    in_order = spec["podManagementPolicy"] == "OrderedReady"
    for ordinal, pod in pods.items():
        _keep_claims(stateful_set, ordinal, pod, is_surplus=ordinal not in wanted)
    for ordinal in islice(wanted, len(pods) + BURST):
        if ordinal not in pods:
            if _keep_claims(stateful_set, ordinal, None, is_surplus=False):
                revision = history[current if ordinal < partition else update]
                stateful_set.create(PODS, _new_pod(stateful_set, ordinal, revision))
        elif is_finished(pods[ordinal]):
            stateful_set.delete(PODS, pods[ordinal])
        if in_order and not (ordinal in pods and is_available(stateful_set, pods[ordinal])):
            return
    for ordinal in sorted((each for each in pods if each not in wanted), reverse=True):
        stateful_set.delete(PODS, pods[ordinal])
        if in_order:
            return
    if spec["updateStrategy"]["type"] == "RollingUpdate":
        for ordinal in reversed(range(partition, wanted.stop)):
            if ordinal in pods and revision_of(pods[ordinal]) != update:
                stateful_set.delete(PODS, pods[ordinal])
                return
            if not (ordinal in pods and is_available(stateful_set, pods[ordinal])):
                return


def _report(stateful_set: Owner, pods: list[Object], history: list[str]) -> None:
    status, update = stateful_set.status, history[-1]
    revisions = [revision_of(pod) for pod in pods if not meta.is_terminating(pod)]
    ready = sum(is_ready(pod) and not meta.is_terminating(pod) for pod in pods)
    is_rolled_out = revisions.count(update) == ready == len(pods) == stateful_set.spec["replicas"]
    if is_rolled_out or status.get("currentRevision") not in history:
        status["currentRevision"] = update
    status.update(updateRevision=update, collisionCount=status.get("collisionCount", 0))
    stateful_set.report(
        observedGeneration=stateful_set.object["metadata"]["generation"],
        replicas=len(pods),
        readyReplicas=ready,
        availableReplicas=sum(is_available(stateful_set, pod) for pod in pods),
        currentReplicas=revisions.count(status["currentRevision"]),
        updatedReplicas=revisions.count(update),
    )


def _claim_templates(stateful_set: Owner, ordinal: int) -> dict[str, Object]:
    """By the name of the claim."""
    given = stateful_set.spec.get("volumeClaimTemplates", ())
    return {f"{each['metadata'].get('name', '')}-{stateful_set.name}-{ordinal}": each for each in given}


def _keep_claims(stateful_set: Owner, ordinal: int, pod: Object | None, *, is_surplus: bool) -> bool:
    """Make an ordinal's claims, and give them the owner with which they are to go. Returns whether they are usable."""
    policy, usable = stateful_set.spec["persistentVolumeClaimRetentionPolicy"], True
    owners = [stateful_set.reference] if policy["whenDeleted"] == "Delete" else []
    if pod and is_surplus and policy["whenScaled"] == "Delete":
        owners = [blocking_reference(pod)]
    ours = {("StatefulSet", stateful_set.name), ("Pod", f"{stateful_set.name}-{ordinal}")}
    for name, template in _claim_templates(stateful_set, ordinal).items():
        claim = stateful_set.client.get_or_none(PERSISTENT_VOLUME_CLAIMS, stateful_set.key(name))
        if claim is None:
            if not is_surplus and (pod is None or pod["status"].get("phase") == "Pending"):
                labels = meta.labels(template) | stateful_set.spec["selector"].get("matchLabels", {})
                metadata = template["metadata"] | {"name": name, "labels": labels, "ownerReferences": owners}
                metadata["namespace"] = stateful_set.namespace
                stateful_set.create(PERSISTENT_VOLUME_CLAIMS, {"metadata": metadata, "spec": template["spec"]})
            continue
        references = meta.owner_references(claim)
        others = [each for each in references if (each["kind"], each["name"]) not in ours]
        goes_with_earlier_pod = pod is None and any(each["kind"] == "Pod" and each not in others for each in references)
        if meta.is_terminating(claim) or goes_with_earlier_pod:
            usable = False
        elif references != others + owners and not any(each.get("controller") for each in others):
            claim["metadata"]["ownerReferences"] = others + owners
            stateful_set.client.update(PERSISTENT_VOLUME_CLAIMS, claim)
    return usable


def _new_pod(stateful_set: Owner, ordinal: int, revision: Object) -> Object:
    name = f"{stateful_set.name}-{ordinal}"
    labels = {
        REVISION_LABEL: revision["metadata"]["name"],
        "statefulset.kubernetes.io/pod-name": name,
        "apps.kubernetes.io/pod-index": str(ordinal),
    }
    pod = templates.new_pod(stateful_set, templates.template_in(revision), labels)
    claims = {each["metadata"].get("name"): claim for claim, each in _claim_templates(stateful_set, ordinal).items()}
    volumes = [{"name": volume, "persistentVolumeClaim": {"claimName": claim}} for volume, claim in claims.items()]
    volumes += [each for each in pod["spec"].get("volumes", ()) if each["name"] not in claims]
    pod["metadata"]["name"] = name
    pod["spec"].update(hostname=name, subdomain=stateful_set.spec.get("serviceName"), volumes=volumes)
    return pod


def _keys_for_claim(client: Client, change: Change) -> Iterable[ObjectKey]:
    """A pod may be waiting for its former claim to go."""
    is_going = meta.is_terminating(change.object)
    return map(meta.key_of, client.list(STATEFUL_SETS, change.key.namespace)) if is_going else ()


CONTROLLER = Controller(
    name="statefulset",
    resource=STATEFUL_SETS,
    owns=[PODS, CONTROLLER_REVISIONS],
    watches={PODS: adopters(STATEFUL_SETS), PERSISTENT_VOLUME_CLAIMS: _keys_for_claim},
    reconcile=reconciler(STATEFUL_SETS, sync),
)
