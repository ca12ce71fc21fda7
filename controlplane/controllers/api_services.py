"""Says in each APIService's status whether its requests are answered. None is passed on to a service."""

from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.kinds.api_registration import set_availability
from resources.machinery import meta
from resources.machinery.names import API_SERVICES, ObjectKey


def reconcile(client: Client, key: ObjectKey) -> None:
    if stored := client.get_or_none(API_SERVICES, key):
        obj = meta.clone(stored)
        set_availability(obj)
        if obj != stored:
            client.update(API_SERVICES, obj, subresource="status")


def controllers() -> list[Controller]:
    return [Controller(name="apiservice-availability", resource=API_SERVICES, reconcile=reconcile)]
