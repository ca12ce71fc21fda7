"""A client that tells `redaction` of each Secret that passes through it, in either direction."""

import builtins
from dataclasses import dataclass
from typing import Any

from controlplane.workqueue.redaction import note
from resources.client import Client
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey


@dataclass(frozen=True)
class NotingClient(Client):
    def get(self, resource: GroupVersionResource, key: ObjectKey, **options: Any) -> Object:
        return note(resource, super().get(resource, key, **options))

    def list(self, resource: GroupVersionResource, namespace: str = "", **options: Any) -> builtins.list[Object]:
        return [note(resource, each) for each in super().list(resource, namespace, **options)]

    def create(self, resource: GroupVersionResource, obj: Object, **options: Any) -> Object:
        return note(resource, super().create(resource, note(resource, obj), **options))

    def update(self, resource: GroupVersionResource, obj: Object, **options: Any) -> Object:
        return note(resource, super().update(resource, note(resource, obj), **options))

    def patch(self, resource: GroupVersionResource, key: ObjectKey, body: Any, **options: Any) -> Object:
        return note(resource, super().patch(resource, key, note(resource, body), **options))


def noting_secrets(client: Client) -> Client:
    return NotingClient(client.plane, client.new_context, client.cause, client.transaction)
