"""Shows clients that an admission policy has been seen. It is enforced from its commit, without waiting for this."""

from collections.abc import Iterable

from controlplane.controllers.base import Controller, own_key
from resources.client import Client
from resources.machinery.meta import dig
from resources.machinery.names import ADMISSION_POLICIES, ObjectKey
from resources.storage.query import Query


def reconcile(client: Client, key: ObjectKey) -> None:
    policy = client.get_or_none(ADMISSION_POLICIES, key)
    if policy and dig(policy, "status", "observedGeneration") != (generation := policy["metadata"]["generation"]):
        policy["status"] = {**policy.get("status", {}), "observedGeneration": generation, "typeChecking": {}}
        client.update(ADMISSION_POLICIES, policy, subresource="status")


def _sweep(client: Client) -> Iterable[ObjectKey]:
    return [key for _, key in client.keys(Query(ADMISSION_POLICIES.group_resource))]


CONTROLLERS = [
    Controller(
        name="validatingadmissionpolicy-status",
        reconcile=reconcile,
        watches={ADMISSION_POLICIES: own_key},
        sweep=_sweep,
    )
]
