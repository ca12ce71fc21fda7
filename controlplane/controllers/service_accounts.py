"""Keeps a ServiceAccount named `default` in every active namespace."""

from collections.abc import Iterable

from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.machinery.errors import AlreadyExists, Forbidden, NotFound
from resources.machinery.names import NAMESPACES, SERVICE_ACCOUNTS, ObjectKey
from resources.storage.query import Query
from resources.storage.rows import Change, ChangeType

DEFAULT = "default"
ACTIVE_NAMESPACES = Query(NAMESPACES.group_resource, "", terminating=False)


def reconcile(client: Client, key: ObjectKey) -> None:
    if not _lacks_account(client, key.name):
        return
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": key.name, "name": DEFAULT}}
    try:
        client.create(SERVICE_ACCOUNTS, account)
    except (AlreadyExists, Forbidden, NotFound):
        # Losing a race with its creation, or with the namespace's deletion, is no failure.
        if _lacks_account(client, key.name):
            raise


def _lacks_account(client: Client, namespace: str) -> bool:
    account = Query(SERVICE_ACCOUNTS.group_resource, namespace, DEFAULT)
    return not client.exists(account) and client.exists(ACTIVE_NAMESPACES._replace(name=namespace))


def _new_namespace(client: Client, change: Change) -> Iterable[ObjectKey]:
    if change.type is ChangeType.ADDED:
        yield change.key


def _namespace_that_lost_it(client: Client, change: Change) -> Iterable[ObjectKey]:
    if change.type is ChangeType.DELETED and change.key.name == DEFAULT:
        yield ObjectKey("", change.key.namespace)


def _sweep(client: Client) -> Iterable[ObjectKey]:
    return [key for _, key in client.keys(ACTIVE_NAMESPACES) if _lacks_account(client, key.name)]


def controllers() -> list[Controller]:
    return [
        Controller(
            name="serviceaccount",
            reconcile=reconcile,
            watches={NAMESPACES: _new_namespace, SERVICE_ACCOUNTS: _namespace_that_lost_it},
            sweep=_sweep,
        )
    ]
