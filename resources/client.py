"""The in-process client. It takes the same write path as a request over HTTP, admission included."""

import builtins
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from resources.machinery import meta
from resources.machinery.documents import Document
from resources.machinery.errors import Conflict, MethodNotAllowed, NotFound, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.machinery.selectors import Selector
from resources.registry import codec
from resources.registry.access import Access
from resources.registry.call import Call
from resources.registry.catalog import Catalog
from resources.registry.context import Attributes, Context, Plane
from resources.registry.create import create
from resources.registry.delete import Deleted, delete
from resources.registry.execution import execute, execute_each, refusals_among
from resources.registry.options import DeleteOptions, PatchType, WriteOptions
from resources.registry.patch import patch
from resources.registry.selection import Selection
from resources.registry.update import update
from resources.storage import scans
from resources.storage.query import Guard, Identity, Query
from resources.storage.rows import Row
from resources.storage.store import Store
from resources.storage.transaction import Transaction

T = TypeVar("T")
Item = TypeVar("Item")
ObjectRef = tuple[GroupVersionResource, ObjectKey]

_EVERYTHING = Selector()
_WRITE = WriteOptions()
_DELETE = DeleteOptions()


class Found(NamedTuple):
    resource: GroupVersionResource
    object: Object
    time: float  # of its last write, in seconds since the epoch


@dataclass(frozen=True)
class Client:
    """Every object that it returns is the caller's to change. Failures are StatusErrors.

    A write's `guards` must hold when it commits, or it raises Conflict.
    """

    plane: Plane
    new_context: Callable[[], Context]
    cause: str = ""
    transaction: Transaction | None = None  # if set, writes are only staged, and reads see them

    @classmethod
    def of(cls, context: Context) -> "Client":
        """A client that makes every call in this one context."""
        return cls(context.plane, lambda: context)

    @property
    def store(self) -> Store:
        return self.plane.store

    @property
    def catalog(self) -> Catalog:
        return self.new_context().catalog

    def caused_by(self, cause: str) -> "Client":
        """A client whose writes are recorded as set off by this request, if one is given."""
        return replace(self, cause=cause or self.cause)

    def during(self, attributes: Attributes) -> "Client":
        """A client that reads and writes in the transaction of the write being admitted."""
        context = attributes.context
        return replace(self, transaction=attributes.transaction, cause=context.cause or context.request_id)

    def get(self, resource: GroupVersionResource, key: ObjectKey, *, subresource: str = "") -> Object:
        call = self._call(self.new_context(), self._reader(), "get", resource, key, subresource, _WRITE)
        if self.transaction:
            self.transaction.pin(call.resource.storage_name, key)
        return call.view(call.load().object)

    def get_or_none(self, resource: GroupVersionResource, key: ObjectKey, *, subresource: str = "") -> Object | None:
        try:
            return self.get(resource, key, subresource=subresource)
        except NotFound:
            return None

    def list(
        self,
        resource: GroupVersionResource,
        namespace: str = "",
        *,
        labels: Selector = _EVERYTHING,
        fields: Selector = _EVERYTHING,
    ) -> builtins.list[Object]:
        """In order of namespace and name. With no namespace, from all of them."""
        context = self.new_context()
        context.require(Access.to("list", resource, ObjectKey(namespace, "")))
        served = context.catalog[resource]
        selection = Selection(served, namespace, labels, fields)
        rows = self._reader().select(Query(served.storage_name, selection.namespace, terms=tuple(selection.terms[:8])))
        return list(filter(selection.matches, codec.decode_all(served, sorted(rows))))

    def select(self, query: Query, limit: int | None = None) -> builtins.list[Found]:
        """Objects of any kind, in their stored version and in no particular order. No grant limits a query."""
        return list(self._found(self._reader().select(query, limit)))

    def keys(self, query: Query, limit: int | None = None) -> builtins.list[ObjectRef]:
        """As `select`, without reading the objects."""
        return self._refs(self._reader().paths(query, limit))

    def scan(self, query: Query) -> Iterator[Found]:
        """As `select`, for any number of committed objects. One may have changed since it matched the query."""
        return self._found(scans.rows(self.store, query))

    def scan_keys(self, query: Query) -> Iterator[builtins.list[ObjectRef]]:
        """As `keys`, for any number of committed objects. Each chunk is read when the one before it is done with."""
        return map(self._refs, scans.identities(self.store, query))

    def exists(self, query: Query) -> bool:
        return self._reader().exists(query)

    def deletion_of(self, resource: GroupVersionResource, key: ObjectKey, uid: str) -> str:
        """The id of the request that began the deletion of an object that is terminating or gone, or ""."""
        storage_name = self.catalog[resource].storage_name
        if (staged := self._reader().latest_write(storage_name, key)) and staged.uid == uid:
            return staged.row.deletion
        return self.plane.store.deletion_of(storage_name, key, uid)

    def create(
        self,
        resource: GroupVersionResource,
        obj: Object,
        *,
        subresource: str = "",
        options: WriteOptions = _WRITE,
        guards: Iterable[Guard] = (),
    ) -> Object:
        namespace, name = meta.key_of(obj)
        key = ObjectKey(namespace, name if subresource else "")
        document = Document(obj, [])
        return self._write("create", resource, key, subresource, options, guards, lambda call: create(call, document))

    def update(
        self,
        resource: GroupVersionResource,
        obj: Object,
        *,
        subresource: str = "",
        options: WriteOptions = _WRITE,
        guards: Iterable[Guard] = (),
    ) -> Object:
        key, document = meta.key_of(obj), Document(obj, [])
        return self._write(
            "update", resource, key, subresource, options, guards, lambda call: update(call, document).object
        )

    def patch(
        self,
        resource: GroupVersionResource,
        key: ObjectKey,
        body: Any,
        *,
        type: PatchType = PatchType.MERGE,
        subresource: str = "",
        options: WriteOptions = _WRITE,
        guards: Iterable[Guard] = (),
    ) -> Object:
        document = Document(body, [])
        return self._write(
            "patch", resource, key, subresource, options, guards, lambda call: patch(call, type, document).object
        )

    def apply(
        self,
        resource: GroupVersionResource,
        config: Object,
        *,
        manager: str = "",
        force: bool = False,
        subresource: str = "",
        dry_run: bool = False,
    ) -> Object:
        """Server-side apply, which creates the object if it is missing. By default the manager is this client."""
        manager = manager or self.new_context().default_manager
        options = WriteOptions(field_manager=manager, force=force, dry_run=("All",) if dry_run else ())
        options.validate(self.plane.gates, "PatchOptions", PatchType.APPLY)
        key = meta.key_of(config)
        return self.patch(resource, key, config, type=PatchType.APPLY, subresource=subresource, options=options)

    def delete(
        self,
        resource: GroupVersionResource,
        key: ObjectKey,
        options: DeleteOptions = _DELETE,
        *,
        guards: Iterable[Guard] = (),
    ) -> Deleted:
        options.validate(self.plane.gates)
        shared = WriteOptions(dry_run=options.dry_run) if options.dry_run else _WRITE
        return self._write("delete", resource, key, "", shared, guards, lambda call: delete(call, options))

    def atomically(self, work: Callable[["Client"], T]) -> T:
        """Commit all the writes that `work` makes through the client it is given, or none. It may run again.

        It does so if an object that it got and then wrote has changed in between.
        Inside another `atomically`, the writes commit with those of the outer one.
        """
        if self.transaction:
            with self.transaction.savepoint():
                return work(self)
        return execute(self.new_context(), lambda transaction: work(replace(self, transaction=transaction)))

    def each(
        self,
        items: Iterable[Item],
        work: Callable[["Client", Item], T],
        *,
        about: Callable[[Item], ObjectRef] | None = None,
    ) -> builtins.list[T | StatusError]:
        """`atomically` for each item, at the cost of few commits. An item that fails has its error in the result.

        `about` names the object that an item's work reads or writes, so that many can be read at once.
        """
        if self.transaction:
            return [self._outcome_of(work, item) for item in items]
        context = self.new_context()

        def run(item: Item, transaction: Transaction) -> T:
            return work(Client(self.plane, lambda: context, self.cause, transaction), item)

        def identity(target: ObjectRef) -> Identity:
            return target[0].group_resource, str(target[1])

        return execute_each(context, items, run, reads=(lambda item: identity(about(item))) if about else None)

    def delete_each(
        self, targets: Iterable[ObjectRef], options: DeleteOptions = _DELETE, *, guards: Iterable[Guard] = ()
    ) -> builtins.list[StatusError]:
        """Returns the refusals."""
        guards = tuple(guards)

        def delete_one(client: Client, target: ObjectRef) -> None:
            client.delete(*target, options, guards=guards)

        outcomes = self.each(targets, delete_one, about=lambda target: target)
        return refusals_among(outcomes)

    def _found(self, rows: Iterable[Row]) -> Iterator[Found]:
        catalog = self.catalog
        for row in rows:
            if resource := catalog.for_storage(row.resource):
                yield Found(resource.name, codec.decode(resource, row), row.time)

    def _refs(self, identities: Iterable[Identity]) -> builtins.list[ObjectRef]:
        catalog = self.catalog
        return [
            (resource.name, ObjectKey.parse(path))
            for storage_name, path in identities
            if (resource := catalog.for_storage(storage_name))
        ]

    def _outcome_of(self, work: Callable[["Client", Item], T], item: Item) -> T | StatusError:
        try:
            return self.atomically(lambda client: work(client, item))
        except StatusError as error:
            return error

    def _reader(self) -> Transaction:
        return self.transaction or Transaction(self.plane.store)

    def _call(
        self,
        context: Context,
        transaction: Transaction,
        verb: str,
        name: GroupVersionResource,
        key: ObjectKey,
        subresource: str,
        options: WriteOptions,
    ) -> Call:
        context.require(Access.to(verb, name, key, subresource))
        resource = context.catalog[name]
        part = resource.subresources.get(subresource)
        if subresource and not part:
            raise NotFound.route()
        if resource.namespaced != bool(key.namespace):
            raise NotFound(
                f"an object of {name.group_resource} has {'a' if resource.namespaced else 'no'} namespace", {}
            )
        if verb not in (part or resource).verbs:
            raise MethodNotAllowed(f"{name.group_resource} does not take the verb {verb}", {})
        return Call(context, transaction, resource, key, part, options)

    def _write(
        self,
        verb: str,
        resource: GroupVersionResource,
        key: ObjectKey,
        subresource: str,
        options: WriteOptions,
        guards: Iterable[Guard],
        run: Callable[[Call], T],
    ) -> T:
        context, guards = self.new_context(), tuple(guards)
        context.cause = self.cause

        def work(transaction: Transaction) -> T:
            if not all(map(transaction.holds, guards)):
                raise Conflict.of(resource, key.name, "a condition of this write no longer holds")
            return run(self._call(context, transaction, verb, resource, key, subresource, options))

        if self.transaction is None:
            return execute(context, work, dry_run=bool(options.dry_run))
        if options.dry_run:
            return work(self.transaction.fork())
        with self.transaction.savepoint():  # Admission may have staged writes, such as a quota's, before a refusal.
            return work(self.transaction)
