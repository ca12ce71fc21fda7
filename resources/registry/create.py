"""Create an object, or run the action of a create-only route."""

import uuid
from collections.abc import Iterator

from resources.machinery import meta
from resources.machinery.documents import Document
from resources.machinery.errors import AlreadyExists, BadRequest, raise_if_invalid
from resources.machinery.field import FieldError
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.machinery.validation import METADATA, validate_finalizer_domains, validate_object_meta
from resources.registry import decoding, ownership
from resources.registry.call import Call
from resources.registry.context import Operation
from resources.registry.strategy import Strategy

_SERVER_OWNED = ("uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink")
_NAME_ATTEMPTS = 8


def create(call: Call, document: Document) -> Object:
    obj = decoding.decode(call, document)
    if action := (call.subresource or call.resource).action:
        attributes = call.attributes(Operation.CREATE, obj, {})
        obj = decoding.admit(call, attributes)
        call.validate(attributes)
        return action(call, obj)
    if obj["metadata"].get("resourceVersion", "0") != "0" and not call.options.dry_run:
        raise BadRequest("resourceVersion should not be set on objects to be created")
    ownership.record_update(call, obj, None)
    return create_object(call, obj)


def create_object(call: Call, obj: Object, uid: str = "", earlier: Object | None = None) -> Object:
    """A fresh `uid` may be drawn beforehand, so that objects which are created together can refer to each other.

    A restored object may keep the faults that it had `earlier`, when an older release stored it.
    """
    strategy = call.strategy
    _wipe(obj["metadata"])
    call.context.created_name = obj["metadata"].get("name", "")
    attributes = call.attributes(Operation.CREATE, obj, {})
    attributes.is_restore = earlier is not None
    obj = decoding.admit(call, attributes)

    metadata = obj["metadata"]
    _wipe(metadata)
    metadata["uid"], metadata["creationTimestamp"] = uid or str(uuid.uuid4()), meta.timestamp()
    if not metadata.get("name") and metadata.get("generateName"):
        metadata["name"] = _free_name(call, metadata["generateName"])
    call.context.created_name = metadata.get("name", "")
    if strategy.options.generation_fields:
        metadata["generation"] = 1
    normalize = call.resource.schema.normalizer(obj)
    if strategy.options.reset_on_create and strategy.options.reset_fields:
        reset_fields(strategy, obj, {})
        obj = normalize(obj)
    strategy.prepare_for_user(obj, None, call)
    strategy.prepare_for_create(obj)
    raise_if_invalid(
        call.resource.kind, obj["metadata"].get("name", ""), strategy.allocate(obj, None, call.transaction)
    )
    obj = normalize(obj)

    key = meta.key_of(obj)
    errors = [*validate_metadata(call, obj), *strategy.validate(obj)]
    if errors and earlier:
        known = set(strategy.validate(earlier))
        errors = [error for error in errors if error not in known]
    raise_if_invalid(call.resource.stored.kind, key.name, errors)
    call.context.warnings += strategy.warnings_on_create(obj)
    strategy.canonicalize(obj)
    attributes.object, attributes.name = obj, key.name
    call.validate(attributes)

    if taken := call.transaction.get(call.resource.storage_name, key):
        raise AlreadyExists.of(call.resource.name, key.name, terminating=bool(taken.deletion))
    return call.save(obj, None).object


def validate_metadata(call: Call, obj: Object) -> Iterator[FieldError]:
    strategy, metadata = call.resource.strategy, obj["metadata"]
    yield from validate_object_meta(metadata, strategy.check_name)
    if strategy.options.finalizers_need_domain:
        yield from validate_finalizer_domains(metadata.get("finalizers"), METADATA.child("finalizers"))


def reset_fields(strategy: Strategy, obj: Object, old: Object) -> None:
    """Give the fields that this strategy cannot change the values that they have in `old`."""
    for path in strategy.options.reset_fields:
        *parents, name = path.split(".")
        kept = meta.dig(old, *parents, name)
        if kept is not None or meta.dig(obj, *parents) is not None:
            holder = obj
            for parent in parents:
                holder = holder.setdefault(parent, {})
            meta.put(holder, name, meta.clone(kept))


def _wipe(metadata: Object) -> None:
    for name in (*_SERVER_OWNED, "resourceVersion"):
        metadata.pop(name, None)


def _free_name(call: Call, prefix: str) -> str:
    for _ in range(_NAME_ATTEMPTS):
        name = call.strategy.generate_name(prefix)
        if not call.transaction.get(call.resource.storage_name, ObjectKey(call.key.namespace, name)):
            break
    return name
