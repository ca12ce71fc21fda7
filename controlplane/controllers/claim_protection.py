"""Keeps a deleted claim until no pod on a node uses it."""

from collections.abc import Iterator

from controlplane.controllers.protection import Protection
from controlplane.workqueue import events
from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.deletion.claims import claim_references, pods_holding
from resources.deletion.finalizers import CLAIM_PROTECTION
from resources.machinery.meta import Object
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PODS, ObjectKey
from resources.storage.query import Query
from resources.storage.rows import Change, ChangeType

NAME = CLAIM_PROTECTION.controller
MOST_NAMED = 10


def report_holders(client: Client, claim: Object) -> None:
    if names := sorted({key.name for query in pods_holding(claim) for _, key in client.keys(query)}):
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        message = f"The claim is deleted once these pods are gone: {', '.join(names[:MOST_NAMED])}{more}"
        events.record(client, NAME, claim, events.EventType.NORMAL, "ClaimInUse", message, once=True)


def deleted_claims_given_up(client: Client, change: Change) -> Iterator[ObjectKey]:
    # A pod's volumes and node never change, so only its deletion can give up a claim.
    if not change.deletion or change.old is None:
        return
    kept = () if change.type is ChangeType.DELETED else claim_references(change.object)
    for term in set(claim_references(change.old)).difference(kept):
        key = ObjectKey(change.key.namespace, term.value)
        if client.exists(Query(PERSISTENT_VOLUME_CLAIMS.group_resource, *key, terminating=True)):
            yield key


def controllers() -> list[Controller]:
    claims = Protection(resource=PERSISTENT_VOLUME_CLAIMS, finalizer=CLAIM_PROTECTION, report_use=report_holders)
    return [claims.controller({PODS: deleted_claims_given_up})]
