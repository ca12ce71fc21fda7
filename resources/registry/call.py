"""One use of a verb: who asks, for what, and the transaction in which it reads and writes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from resources.machinery import limits, meta
from resources.machinery.errors import NotFound, RequestEntityTooLarge
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS, GroupVersionKind, GroupVersionResource, ObjectKey
from resources.registry import codec
from resources.registry.context import Attributes, Context, Operation
from resources.registry.options import DeleteOptions, WriteOptions
from resources.registry.redaction import discreet
from resources.registry.resource import Projection, Resource, Subresource
from resources.registry.strategy import Strategy
from resources.schema.base import Schema
from resources.storage.batches import Author, Write
from resources.storage.query import Term
from resources.storage.rows import ChangeType, Row, encode_body
from resources.storage.transaction import Transaction

T = TypeVar("T")


class Stored(NamedTuple):
    """An object as it was read. To change it, change a clone."""

    row: Row
    object: Object


@dataclass(slots=True)
class Call:
    context: Context
    transaction: Transaction
    resource: Resource
    key: ObjectKey  # a create has no name here
    subresource: Subresource | None = None
    options: WriteOptions = WriteOptions()  # noqa: RUF009 (frozen)

    @property
    def strategy(self) -> Strategy:
        return (self.subresource and self.subresource.strategy) or self.resource.strategy

    @property
    def projection(self) -> Projection | None:
        return self.subresource.projection if self.subresource else None

    @property
    def kind(self) -> GroupVersionKind:
        """The kind of the request's body."""
        return (self.subresource or self.resource).kind

    @property
    def schema(self) -> Schema:
        return (self.subresource or self.resource).schema

    def sibling(self, resource: GroupVersionResource, key: ObjectKey) -> "Call":
        """The same request and transaction, aimed at another object."""
        return replace(self, resource=self.context.catalog[resource], key=key, subresource=None)

    def find(self) -> Stored | None:
        row = self.transaction.get(self.resource.storage_name, self.key)
        return None if row is None else Stored(row, codec.decode(self.resource, row))

    def load(self) -> Stored:
        if stored := self.find():
            return stored
        raise NotFound.of(self.resource.name, self.key.name)

    def view(self, obj: Object) -> Object:
        """The object as this call's route shows it."""
        return self.projection.read(obj) if self.projection else obj

    def attributes(
        self, operation: Operation, obj: Object, old: Object, options: DeleteOptions | None = None
    ) -> Attributes:
        return Attributes(
            operation=operation,
            resource=self.resource.name,
            subresource=self.subresource.name if self.subresource else "",
            kind=self.kind,
            namespace=self.key.namespace,
            name=self.key.name or obj["metadata"].get("name", ""),
            object=obj,
            old_object=old,
            options=options or self.options,
            context=self.context,
            transaction=self.transaction,
        )

    def admit(self, attributes: Attributes) -> bool:
        """Run mutating admission, which follows decoding. Returns whether the object may have changed."""
        return self._admission("decode", self.context.admission.admit, attributes)

    def validate(self, attributes: Attributes) -> None:
        """Run validating admission, which follows the kind's own validation."""
        self._admission("validation", self.context.admission.validate, attributes)

    def _admission(self, after: str, phase: Callable[[Attributes], T], attributes: Attributes) -> T:
        self.context.finished(after)
        try:
            if attributes.resource != SECRETS:
                return phase(attributes)
            with discreet(self.context, attributes.object, attributes.old_object):
                return phase(attributes)
        finally:
            self.context.finished("admission")

    def save(self, obj: Object, replaces: Stored | None) -> Stored:
        """Stage a write, unless it changes nothing. The object gets its new resourceVersion at commit."""
        form = codec.to_storage(self.resource, obj)
        body, encoding = encode_body(form), self.resource.stored.encoding
        if replaces and body == replaces.row.body and replaces.row.api_version == self.resource.stored.api_version:
            return Stored(replaces.row, self._as_read(obj, replaces.row))
        # The slack lets an object at the limit take the marks of its deletion.
        if len(body) > limits.BODY_BYTES + (4096 if meta.is_terminating(obj) else 0):
            raise RequestEntityTooLarge(f"the object would be larger than the limit of {limits.BODY_BYTES} bytes")
        kind = ChangeType.MODIFIED if replaces else ChangeType.ADDED
        row = self._stage(kind, obj, replaces, encoding, body, codec.terms_of(self.resource, form))
        return Stored(row, self._as_read(obj, row))

    def remove(self, stored: Stored) -> None:
        self._stage(ChangeType.DELETED, stored.object, stored, "", b"", frozenset())
        self.resource.strategy.after_removal(stored.object, self)

    def _as_read(self, obj: Object, row: Row) -> Object:
        """The stored version may keep less than this one, and the reply must show what a later read will."""
        if self.resource.stored is not self.resource:
            read = codec.decode(self.resource, row)
            obj.clear()
            obj.update(read)
        return obj

    def _stage(
        self, kind: ChangeType, obj: Object, replaces: Stored | None, encoding: str, body: bytes, terms: frozenset[Term]
    ) -> Row:
        context, key, storage_name = self.context, meta.key_of(obj), self.resource.storage_name
        cause, terminating = context.cause or context.request_id, meta.is_terminating(obj)
        deletion = (replaces and replaces.row.deletion) or (cause if terminating or kind is ChangeType.DELETED else "")
        row = Row(storage_name, str(key), replaces.row.revision if replaces else 0, 0.0, deletion, encoding, body)
        old_terms: frozenset[Term] = frozenset()
        if replaces and kind is ChangeType.MODIFIED:
            as_stored = replaces.row.encoding == self.resource.encoding
            old_terms = codec.terms_of(self.resource, replaces.object if as_stored else replaces.row.parse())
        write = Write(
            type=kind,
            row=row,
            namespace=key.namespace,
            uid=obj["metadata"]["uid"],
            terminating=terminating,
            terms=terms,
            old_terms=old_terms,
            author=Author(context.user.name, context.request_id, cause),
            cached=self.resource.stored.strategy.options.cached,
        )
        self.transaction.stage(write)
        self.transaction.stamp(storage_name, key, obj)
        return row
