"""Pod templates: their hashes, the pods made of them, and their history in ControllerRevisions."""

import hashlib
import json

from controlplane.extensions import GroupVersionResource, Object
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads.owner import Owner
from resources.machinery import meta
from resources.machinery.conditions import find_condition

CONTROLLER_REVISIONS = GroupVersionResource("apps", "v1", "controllerrevisions")
REVISION_LABEL = "controller-revision-hash"

_WITHOUT_VOWELS = str.maketrans("ae013", "ghjkm")


def unused_hash(owner: Owner, resource: GroupVersionResource) -> str:
    """A hash of the template, such that no object of this resource is named after the owner and it yet.

    It differs from the stock controllers' hash. That rolls no pod, since they and we compare templates, never hashes.
    """
    while True:
        collisions = owner.status.get("collisionCount", 0)
        text = json.dumps([owner.spec["template"], collisions], sort_keys=True)
        digest = hashlib.sha256(text.encode()).hexdigest()[:10].translate(_WITHOUT_VOWELS)
        if owner.client.get_or_none(resource, owner.key(hashed_name(owner, digest))) is None:
            return digest
        owner.status["collisionCount"] = collisions + 1


def hashed_name(owner: Owner, digest: str) -> str:
    return f"{owner.name[:242]}-{digest}"


def new_pod(owner: Owner, template: Object, labels: dict[str, str]) -> Object:
    pod: Object = meta.clone(template)
    given = pod.get("metadata", {})
    pod["metadata"] = {name: given[name] for name in ("annotations", "finalizers") if name in given}
    pod["metadata"].update(generateName=f"{owner.name}-", labels=given.get("labels", {}) | labels)
    return pod


def is_available(owner: Owner, pod: Object) -> bool:
    """Whether it has been ready for the owner's `minReadySeconds`."""
    if meta.is_terminating(pod) or not is_ready(pod):
        return False
    seconds, since = owner.spec.get("minReadySeconds"), meta.dig(find_condition(pod, "Ready"), "lastTransitionTime")
    return not seconds or bool(since and owner.has_passed(seconds, since))


def expendable_first(pods: list[Object]) -> list[Object]:
    def worth(pod: Object) -> tuple[bool, bool, bool, int]:
        cost = int(meta.annotations(pod).get("controller.kubernetes.io/pod-deletion-cost", 0))
        return "nodeName" in pod["spec"], pod["status"].get("phase") == "Running", is_ready(pod), cost

    def ready_since(pod: Object) -> str:
        return str(meta.dig(find_condition(pod, "Ready"), "lastTransitionTime") or pod["metadata"]["creationTimestamp"])

    return sorted(sorted(pods, key=ready_since, reverse=True), key=worth)


def revision_of(obj: Object) -> str:
    return meta.labels(obj).get(REVISION_LABEL, "")


def template_in(revision: Object) -> Object:
    template = meta.dig(revision, "data", "spec", "template") or {}
    return {name: value for name, value in template.items() if name != "$patch"}


def revisions(owner: Owner, hash_label: str) -> list[Object]:
    """Its ControllerRevisions in order. The last holds the present template, and is made or renumbered if need be."""
    history = sorted(owner.claim(CONTROLLER_REVISIONS), key=lambda each: each["revision"])
    template, following = owner.spec["template"], history[-1]["revision"] + 1 if history else 1
    present = next((each for each in reversed(history) if template_in(each) == template), None)
    if present is None:
        digest = unused_hash(owner, CONTROLLER_REVISIONS)
        labels = (meta.dig(template, "metadata", "labels") or {}) | {hash_label: digest}
        metadata = {"name": hashed_name(owner, digest), "labels": labels, "annotations": meta.annotations(owner.object)}
        # `kubectl rollout undo` sends this as a patch. The stock controllers compare its bytes, with the keys sorted.
        data = json.loads(json.dumps({"spec": {"template": template | {"$patch": "replace"}}}, sort_keys=True))
        history.append(owner.create(CONTROLLER_REVISIONS, {"metadata": metadata, "data": data, "revision": following}))
    elif present is not history[-1]:
        history.remove(present)
        history.append(owner.client.update(CONTROLLER_REVISIONS, present | {"revision": following}))
    return history


def forget(owner: Owner, resource: GroupVersionResource, unused: list[Object]) -> None:
    """Delete the first of these, down to the owner's `revisionHistoryLimit`."""
    if (limit := owner.spec["revisionHistoryLimit"]) >= 0:
        for each in unused[: max(len(unused) - limit, 0)]:
            owner.delete(resource, each)
