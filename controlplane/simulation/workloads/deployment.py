"""Gives a Deployment a ReplicaSet for each of its templates, and moves the replicas to that of the present one."""

from collections.abc import Iterator

from controlplane.extensions import Change, Client, Controller, Object, ObjectKey
from controlplane.simulation.nodes import is_finished
from controlplane.simulation.workloads.owner import Owner, Refused, adopters, reconciler
from controlplane.simulation.workloads.templates import forget, hashed_name, unused_hash
from resources.machinery import meta
from resources.machinery.conditions import find_condition, remove_condition, set_condition
from resources.machinery.names import DEPLOYMENTS, PODS, REPLICA_SETS
from resources.machinery.percent import scaled_value

HASH_LABEL = "pod-template-hash"
REVISION, HISTORY, DESIRED, MOST = (
    f"deployment.kubernetes.io/{name}" for name in ("revision", "revision-history", "desired-replicas", "max-replicas")
)

_NOT_INHERITED = (REVISION, HISTORY, DESIRED, MOST, "kubectl.kubernetes.io/last-applied-configuration")
_NO_DEADLINE = 2**31 - 1
_COMPLETE, _TIMED_OUT = "NewReplicaSetAvailable", "ProgressDeadlineExceeded"


def sync(deployment: Owner) -> None:
    spec, sets = deployment.spec, sorted(deployment.claim(REPLICA_SETS), key=_revision)
    new = next((each for each in sets if _unhashed(each["spec"]["template"]) == _unhashed(spec["template"])), None)
    old = [each for each in sets if each is not new]
    if not deployment.is_terminating:
        if new:
            _promote(deployment, new, old)
        if spec.get("paused") or any(_size(each) and _was_resized(deployment, each) for each in sets):
            _resize(deployment, [*old, new] if new else old)
        elif spec["strategy"]["type"] == "Recreate":
            new = _recreate(deployment, new, old)
        else:
            new = _roll(deployment, new, old)
    if _report(deployment, new, old) or spec.get("paused"):
        forget(deployment, REPLICA_SETS, [each for each in old if not _footprint(each)])


def _unhashed(template: Object) -> Object:
    metadata = template.get("metadata", {})
    return template | {"metadata": metadata | {"labels": metadata.get("labels", {}) | {HASH_LABEL: ""}}}


def _revision(replica_set: Object) -> int:
    text = meta.annotations(replica_set).get(REVISION, "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _size(replica_set: Object) -> int:
    return int(replica_set["spec"]["replicas"])


def _count(replica_set: Object | None, name: str) -> int:
    return meta.dig(replica_set, "status", name) or 0


def _footprint(replica_set: Object) -> int:
    """The pods that it has or is about to have."""
    return max(_size(replica_set), _count(replica_set, "replicas"))


def _available(replica_set: Object) -> int:
    """Without those that it is about to delete."""
    return min(_size(replica_set), _count(replica_set, "availableReplicas"))


def _bounds(deployment: Owner) -> tuple[int, int]:
    """The fewest pods that must be available, and the most that there may be."""
    replicas, rolling = deployment.spec["replicas"], deployment.spec["strategy"].get("rollingUpdate")
    if not (rolling and replicas):
        return replicas, replicas
    surge = scaled_value(rolling["maxSurge"], replicas, round_up=True)
    unavailable = scaled_value(rolling["maxUnavailable"], replicas, round_up=False) or int(not surge)
    return max(replicas - unavailable, 0), replicas + surge


def _sizes(deployment: Owner) -> dict[str, str]:
    return {DESIRED: str(deployment.spec["replicas"]), MOST: str(_bounds(deployment)[1])}


def _was_resized(deployment: Owner, replica_set: Object) -> bool:
    return meta.annotations(replica_set).get(DESIRED) not in (None, str(deployment.spec["replicas"]))


def _inherited(deployment: Owner, revision: int) -> dict[str, str]:
    own = meta.annotations(deployment.object)
    return {name: value for name, value in own.items() if name not in _NOT_INHERITED} | {REVISION: str(revision)}


def _change(deployment: Owner, replica_set: Object, annotations: dict[str, str], **spec: int) -> None:
    wanted = meta.clone(replica_set)
    wanted["metadata"]["annotations"] = meta.annotations(replica_set) | annotations
    wanted["spec"].update(spec)
    if wanted != replica_set:
        # A patch, since the ReplicaSet's own controller is busy writing its status.
        body = {"metadata": {"annotations": annotations}, "spec": spec}
        replica_set.update(deployment.client.patch(REPLICA_SETS, meta.key_of(replica_set), body))


def _scale(deployment: Owner, replica_set: Object, size: int) -> None:
    if size or _size(replica_set):
        before = _size(replica_set)
        _change(deployment, replica_set, _sizes(deployment), replicas=size)
        _announce(deployment, replica_set, before)


def _announce(deployment: Owner, replica_set: Object, before: int) -> None:
    if (size := _size(replica_set)) != before:
        way, name = "up" if size > before else "down", replica_set["metadata"]["name"]
        deployment.event("ScalingReplicaSet", f"Scaled {way} replica set {name} from {before} to {size}")


def _promote(deployment: Owner, new: Object, old: list[Object]) -> None:
    """Give the ReplicaSet of the present template the highest revision, which after a rollback it lacks."""
    revision = max([_revision(new), 1, *(_revision(each) + 1 for each in old)])
    annotations = _inherited(deployment, revision)
    if 0 < _revision(new) < revision:
        earlier = meta.annotations(new).get(HISTORY, "").split(",")[-100:]
        annotations[HISTORY] = ",".join(filter(None, (*earlier, str(_revision(new)))))
    seconds = deployment.spec.get("minReadySeconds", 0)
    changes = {"minReadySeconds": seconds} if seconds != new["spec"].get("minReadySeconds", 0) else {}
    _change(deployment, new, annotations, **changes)


def _create(deployment: Owner, old: list[Object], size: int) -> Object | None:
    digest = unused_hash(deployment, REPLICA_SETS)
    spec = meta.clone({name: deployment.spec.get(name) for name in ("selector", "template", "minReadySeconds")})
    labels = spec["template"].setdefault("metadata", {}).setdefault("labels", {})
    labels[HASH_LABEL] = spec["selector"].setdefault("matchLabels", {})[HASH_LABEL] = digest
    annotations = _inherited(deployment, max(map(_revision, old), default=0) + 1) | _sizes(deployment)
    metadata = {"name": hashed_name(deployment, digest), "labels": labels, "annotations": annotations}
    try:
        new = deployment.create(REPLICA_SETS, {"metadata": metadata, "spec": spec | {"replicas": size}})
    except Refused as refusal:
        _set_condition(deployment, "Progressing", False, "ReplicaSetCreateError", str(refusal))
        raise
    _announce(deployment, new, 0)
    return new


def _resize(deployment: Owner, sets: list[Object]) -> None:
    """Follow `spec.replicas` and leave the rollout where it is: the ReplicaSets in use keep their shares."""
    in_use = [each for each in sets if _size(each)] or sets[-1:]
    if len(in_use) == 1:
        _scale(deployment, in_use[0], deployment.spec["replicas"])
    elif any(_was_resized(deployment, each) for each in in_use):
        total, most = sum(map(_size, in_use)), _bounds(deployment)[1]
        for each in sorted(in_use, key=_size):
            share = round(most * _size(each) / total)
            total, most = total - _size(each), most - share
            _scale(deployment, each, share)


def _recreate(deployment: Owner, new: Object | None, old: list[Object]) -> Object | None:
    for each in old:
        _scale(deployment, each, 0)
    if any(_footprint(each) or _count(each, "observedGeneration") < each["metadata"]["generation"] for each in old):
        return new
    uids = {each["metadata"]["uid"] for each in old}
    if not (new and _size(new)):  # The pods that are terminating must be gone too.
        for pod in deployment.client.list(PODS, deployment.namespace):
            if meta.dig(meta.controller_of(pod), "uid") in uids and not is_finished(pod):
                return new
    if new is None:
        return _create(deployment, old, deployment.spec["replicas"])
    _scale(deployment, new, deployment.spec["replicas"])
    return new


def _roll(deployment: Owner, new: Object | None, old: list[Object]) -> Object | None:
    fewest, most = _bounds(deployment)
    size = min(deployment.spec["replicas"], max(most - sum(map(_footprint, old)), _size(new) if new else 0))
    if new is None:
        return _create(deployment, old, size)
    _scale(deployment, new, size)
    spare = max(sum(map(_size, old)) + _available(new) - fewest, 0)
    sizes = list(map(_size, old))
    for floors in (list(map(_available, old)), [0] * len(old)):  # The pods that serve nobody go first.
        for position, floor in enumerate(floors):
            cut = min(spare, sizes[position] - floor)
            sizes[position] -= cut
            spare -= cut
    for each, size in zip(old, sizes, strict=True):
        _scale(deployment, each, size)
    return new


def _report(deployment: Owner, new: Object | None, old: list[Object]) -> bool:
    """Returns whether the rollout is complete."""
    obj, before, sets = deployment.object, dict(deployment.status), [new, *old] if new else old
    total, ready, available = (
        sum(_count(each, name) for each in sets) for name in ("replicas", "readyReplicas", "availableReplicas")
    )
    updated = _count(new, "replicas")
    deployment.report(
        observedGeneration=obj["metadata"]["generation"],
        replicas=total,
        updatedReplicas=updated,
        readyReplicas=ready,
        availableReplicas=available,
        unavailableReplicas=max(sum(map(_size, sets)) - available, 0),
    )
    if available >= _bounds(deployment)[0]:
        _set_condition(deployment, "Available", True, "MinimumReplicasAvailable", "Enough pods are available.")
    else:
        _set_condition(deployment, "Available", False, "MinimumReplicasUnavailable", "Too few pods are available.")
    if failure := next(filter(None, (find_condition(each, "ReplicaFailure") for each in sets)), None):
        _set_condition(deployment, "ReplicaFailure", True, failure.get("reason", ""), failure.get("message", ""))
    else:
        remove_condition(obj, "ReplicaFailure")

    begins = before.get("observedGeneration") != obj["metadata"]["generation"]
    if new:
        begins = meta.annotations(obj).get(REVISION) != str(_revision(new))
        obj["metadata"]["annotations"] = meta.annotations(obj) | {REVISION: str(_revision(new))}
    gains = {"updatedReplicas": updated, "readyReplicas": ready, "availableReplicas": available}
    advanced = any(count > before.get(name, 0) for name, count in gains.items())
    advanced |= total - updated < before.get("replicas", 0) - before.get("updatedReplicas", 0)
    complete = bool(new) and total == updated == available == deployment.spec["replicas"]
    _report_progress(deployment, complete, moves=begins or advanced, only_scales=total == updated and not begins)
    return complete


def _report_progress(deployment: Owner, complete: bool, *, moves: bool, only_scales: bool) -> None:
    deadline, last = deployment.spec["progressDeadlineSeconds"], find_condition(deployment.object, "Progressing") or {}
    reason = last.get("reason")
    if deadline == _NO_DEADLINE:
        remove_condition(deployment.object, "Progressing")
    elif deployment.spec.get("paused"):
        if reason not in (_TIMED_OUT, "DeploymentPaused"):
            _set_condition(deployment, "Progressing", False, "DeploymentPaused", "It is paused.")["status"] = "Unknown"
    elif complete:
        _set_condition(deployment, "Progressing", True, _COMPLETE, "The rollout is complete.")
    elif reason != _TIMED_OUT or moves:
        if reason == _COMPLETE and only_scales:
            return
        if moves or last.get("status") != "True" or reason == _COMPLETE or not last.get("lastUpdateTime"):
            last = _set_condition(deployment, "Progressing", True, "ReplicaSetUpdated", "The rollout is under way.")
            last["lastUpdateTime"] = meta.timestamp()
        if deployment.has_passed(deadline + 1, last["lastUpdateTime"]):  # The time was rounded down to a second.
            _set_condition(deployment, "Progressing", False, _TIMED_OUT, f"Nothing has advanced for {deadline} s.")


def _set_condition(deployment: Owner, kind: str, holds: bool, reason: str, message: str) -> Object:
    condition = find_condition(deployment.object, kind)
    if condition is None or condition.get("reason") != reason:
        condition = set_condition(deployment.object, kind, holds, reason, message)
        condition["lastUpdateTime"] = meta.timestamp()
    return condition


def _keys_for_pod(client: Client, change: Change) -> Iterator[ObjectKey]:
    """`Recreate` waits for terminating pods, which no ReplicaSet's status counts."""
    reference = meta.controller_of(change.object)
    if reference and reference["kind"] == "ReplicaSet" and meta.is_terminating(change.object):
        replica_set = client.get_or_none(REPLICA_SETS, change.key._replace(name=reference["name"]))
        if replica_set and not _size(replica_set) and (above := meta.controller_of(replica_set)):
            yield change.key._replace(name=above["name"])


CONTROLLER = Controller(
    name="deployment",
    resource=DEPLOYMENTS,
    owns=[REPLICA_SETS],
    watches={REPLICA_SETS: adopters(DEPLOYMENTS), PODS: _keys_for_pod},
    reconcile=reconciler(DEPLOYMENTS, sync),
)
