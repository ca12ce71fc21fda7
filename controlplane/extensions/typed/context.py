"""What a reconciler, finalizer, schedule or action is given beside its object."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar, overload

from controlplane.extensions.typed.client import TypedClient
from controlplane.extensions.typed.resource import Resource
from controlplane.workqueue.controller import owner_reference
from resources.machinery import meta
from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.registry.access import User
from resources.registry.options import DeleteOptions
from resources.storage.query import Query, owned_by

if TYPE_CHECKING:  # Extensions can be imported before Django is set up.
    from resources.client import Client

R = TypeVar("R", bound=Resource)

# Those of an object that was read. In an apply they would be preconditions, or be refused.
_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


class TerminalError(Exception):
    """Trying again cannot help. The object gets `Ready=False` with this message, and waits to be changed."""


class Context:
    def __init__(
        self, client: "Client", obj: Object, *, user: User | None = None, scheduled_time: datetime | None = None
    ) -> None:
        self.client = TypedClient(client, meta.key_of(obj).namespace)
        self.user = user  # who asked for the action
        self.scheduled_time = scheduled_time  # the time for which the schedule runs
        self._client, self._owner, self._name = client, obj, client.new_context().default_manager
        self._declared: set[str] = set()  # uids

    @overload
    def own(self, obj: R) -> R: ...
    @overload
    def own(self, obj: Object) -> Object: ...
    def own(self, obj: Any) -> Any:
        """Apply an object as a dependent of this one, in the same namespace unless it names another."""
        config = obj._to_apply() if isinstance(obj, Resource) else meta.clone(obj)
        match config:
            case {"apiVersion": str(api_version), "kind": str(kind), "metadata": {"name": str(name)}} if name:
                served = self._client.catalog.for_kind(api_version, kind)
            case _:
                raise ValueError("an object to own needs an apiVersion, a kind and metadata.name")
        if served is None:
            raise ValueError(f"{kind} is not served in {api_version}")
        metadata, namespace = config["metadata"], meta.key_of(self._owner).namespace
        if served.namespaced and not metadata.setdefault("namespace", namespace):
            raise ValueError(f"the {kind} {name} needs a namespace, since its owner has none")
        if namespace and metadata.get("namespace") != namespace:
            raise ValueError(f"the {kind} {name} is not in the namespace {namespace}, and so cannot be owned from it")
        for field in _SET_BY_SERVER:
            metadata.pop(field, None)
        if "status" in served.subresources:
            config.pop("status", None)
        reference = owner_reference(self._owner)
        others = [each for each in meta.owner_references(config) if each.get("uid") != reference["uid"]]
        metadata["ownerReferences"] = [*others, reference]

        def apply(client: "Client") -> Object:
            present = client.get_or_none(served.name, meta.key_of(config))
            # An object that someone else made must not be overwritten, and later deleted with this one.
            if present and not self._controls(present) and (meta.controller_of(present) or not self._applied(present)):
                raise ValueError(f"the {kind} {name} already exists, and does not belong to this {reference['kind']}")
            return client.apply(served.name, config, force=True)

        applied = self._client.atomically(apply)
        self._declared.add(applied["metadata"]["uid"])
        return obj.from_dict(applied) if isinstance(obj, Resource) else applied

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Record an Event on the object. A repeat raises the count of the first."""
        from controlplane.workqueue import events  # It needs Django to be set up.

        kind = events.EventType.WARNING if warning else events.EventType.NORMAL
        events.record(self._client, self._name, self._owner, kind, reason, message)

    def _delete_undeclared(self) -> None:
        """Delete what this same function has owned in an earlier run, and not in this one."""
        dependents = Query(terms=(owned_by(self._owner["metadata"]["uid"]),), terminating=False)
        for resource, obj, _ in self._client.select(dependents._replace(other_than=tuple(self._declared))):
            if self._controls(obj) and self._applied(obj):
                try:
                    self._client.delete(resource, meta.key_of(obj), DeleteOptions(uid=obj["metadata"]["uid"]))
                except NotFound:
                    continue

    def _controls(self, obj: Object) -> bool:
        return bool(meta.dig(meta.controller_of(obj), "uid") == self._owner["metadata"]["uid"])

    def _applied(self, obj: Object) -> bool:
        entries = obj["metadata"].get("managedFields", ())
        return any((each.get("manager"), each.get("operation")) == (self._name, "Apply") for each in entries)
