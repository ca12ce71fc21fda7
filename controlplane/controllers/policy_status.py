"""Shows clients that an admission policy has been seen. It is enforced from its commit, without waiting for this."""

from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.machinery.meta import dig
from resources.machinery.names import ADMISSION_POLICIES, ObjectKey


def reconcile(client: Client, key: ObjectKey) -> None:
    policy = client.get_or_none(ADMISSION_POLICIES, key)
    if policy and dig(policy, "status", "observedGeneration") != (generation := policy["metadata"]["generation"]):
        policy["status"] = {**policy.get("status", {}), "observedGeneration": generation, "typeChecking": {}}
        client.update(ADMISSION_POLICIES, policy, subresource="status")


def controllers() -> list[Controller]:
    return [Controller(name="validatingadmissionpolicy-status", resource=ADMISSION_POLICIES, reconcile=reconcile)]
