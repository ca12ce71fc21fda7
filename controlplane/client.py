"""The public client for a project's own code: views, tasks, signal handlers and the shell. It needs no server.

It imports, and a client can be made, before Django is set up. Each call finds the project's control plane anew, and
joins the `transaction.atomic` that is open at that moment, so a client may be kept in a module.
"""

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

from django.db import OperationalError, transaction
from django.db.models import F
from django.utils.asyncio import async_unsafe

from controlplane.extensions import TypedClient
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.machinery.selectors import Selector
from resources.registry.access import Access
from resources.storage.backends import Unavailable
from resources.storage.backends.borrowed import Borrowed

if TYPE_CHECKING:
    from django.contrib.auth.base_user import AbstractBaseUser
    from django.contrib.auth.models import AnonymousUser

    from controlplane.app import ControlPlane
    from resources.client import Client
    from resources.registry.catalog import Catalog

__all__ = ["client_for", "system_client"]

_T = TypeVar("_T")
_FIELD_MANAGER = "django"


def system_client() -> TypedClient:
    """A client that may do anything. Its writes pass admission, and history names `system:controller:django`."""
    return _typed(None)


def client_for(user: "AbstractBaseUser | AnonymousUser") -> TypedClient:
    """A client that may do what RBAC grants this user at the time of each call. Its calls are audited as theirs.

    For a user who is anonymous, inactive or deleted, every call raises Forbidden.
    """
    if not hasattr(user, "is_authenticated"):
        raise TypeError(f"client_for takes a user, such as request.user, not {type(user).__name__}")
    return _typed(user)


def _typed(person: object) -> TypedClient:
    return TypedClient(cast("Client", _ProjectClient(person)))  # It has all that a typed client asks of a plain one.


@dataclass(frozen=True)
class _ProjectClient:
    _person: Any  # None for the system

    @property
    def catalog(self) -> "Catalog":
        return _plane_for_call(writes=False).catalog()

    def get(self, resource: GroupVersionResource, key: ObjectKey) -> Object:
        return self._call(Access.to("get", resource, key), lambda client: client.get(resource, key))

    def list(self, resource: GroupVersionResource, namespace: str, *, labels: Selector) -> builtins.list[Object]:
        access = Access.to("list", resource, ObjectKey(namespace, ""))
        return self._call(access, lambda client: client.list(resource, namespace, labels=labels))

    def create(self, resource: GroupVersionResource, obj: Object) -> Object:
        access = Access.to("create", resource, ObjectKey(meta.key_of(obj).namespace, ""))
        return self._call(access, lambda client: client.create(resource, obj))

    def update(self, resource: GroupVersionResource, obj: Object, *, subresource: str = "") -> Object:
        access = Access.to("update", resource, meta.key_of(obj), subresource)
        return self._call(access, lambda client: client.update(resource, obj, subresource=subresource))

    def patch(self, resource: GroupVersionResource, key: ObjectKey, body: Object, *, subresource: str = "") -> Object:
        access = Access.to("patch", resource, key, subresource)
        return self._call(access, lambda client: client.patch(resource, key, body, subresource=subresource))

    def apply(
        self, resource: GroupVersionResource, config: Object, *, force: bool = False, subresource: str = ""
    ) -> Object:
        access = Access.to("patch", resource, meta.key_of(config), subresource)
        return self._call(access, lambda client: client.apply(resource, config, force=force, subresource=subresource))

    def delete(self, resource: GroupVersionResource, key: ObjectKey) -> None:
        self._call(Access.to("delete", resource, key), lambda client: client.delete(resource, key))

    @async_unsafe
    def _call(self, access: Access, work: Callable[["Client"], _T]) -> _T:
        # These import models, which needs Django to be set up.
        from controlplane import audit
        from controlplane.auth import people
        from controlplane.workqueue.noting_client import noting_secrets
        from resources import client

        plane = _plane_for_call(writes=access.verb not in ("get", "list"))
        if self._person is None:
            return work(noting_secrets(plane.system_client(_FIELD_MANAGER, manager=_FIELD_MANAGER)))
        if not (user := people.as_api_user(plane, self._person)):
            raise Forbidden("forbidden: the user is anonymous, inactive or deleted", {})
        context = plane.new_context(user, manager=_FIELD_MANAGER)
        with audit.recorded(context, access):
            return work(noting_secrets(client.Client.of(context)))


def _plane_for_call(*, writes: bool) -> "ControlPlane":
    """The project's control plane, started, and inside the caller's transaction if there is one."""
    from controlplane import project

    plane = project.plane()
    if not plane.store.connection.in_atomic_block:
        return project.started()
    if writes and plane.store.connection.vendor == "sqlite":
        _lock_sqlite(plane)
    return plane.joining_transaction() if plane.is_started else _stand_in_for(plane)


def _lock_sqlite(plane: "ControlPlane") -> None:
    """A verb reads before it writes, and SQLite lets a transaction wait for another writer only if it has not read."""
    from resources.models import Counter

    try:
        with transaction.atomic(plane.store.alias):
            plane.store.rows(Counter).update(revision=F("revision"))
    except OperationalError as error:
        if "locked" not in str(error):
            raise
        raise Unavailable(
            'another writer came first; give this SQLite database the OPTIONS {"transaction_mode": "IMMEDIATE"}'
        ) from error


def _stand_in_for(plane: "ControlPlane") -> "ControlPlane":
    """A control plane for one call, which lives wholly inside the caller's transaction.

    The real one starts after the commit, since it writes on other connections, which could wait for this one.
    """
    from controlplane import app, project
    from controlplane.database import encryption, preparation

    stand_in = app.ControlPlane(plane.config, Borrowed(plane.store.backend))
    preparation.check(stand_in)
    preparation.require_migrated(stand_in)
    encryption.prepare(stand_in)
    stand_in.load()
    transaction.on_commit(project.started, plane.store.alias, robust=True)
    return stand_in
