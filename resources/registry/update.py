"""Replace an object, or the part of it that a subresource stands for."""

from typing import NamedTuple

from resources.machinery import field, meta
from resources.machinery.documents import Document
from resources.machinery.errors import Conflict, Invalid, NotFound, raise_if_invalid
from resources.machinery.meta import Object
from resources.machinery.validation import METADATA, validate_object_meta_update
from resources.registry import decoding, ownership
from resources.registry.access import Access
from resources.registry.call import Call, Stored
from resources.registry.context import Operation
from resources.registry.create import create_object, reset_fields, validate_metadata
from resources.registry.options import parse_revision
from resources.schema.ownership.managers import Claims

MODIFIED = "the object has been modified; please apply your changes to the latest version and try again"


class Updated(NamedTuple):
    object: Object
    created: bool = False


def update(call: Call, document: Document) -> Updated:
    view = decoding.decode(call, document)
    stored = call.find()
    if stored is None and (call.subresource or not call.strategy.options.allow_create_on_update):
        raise NotFound.of(call.resource.name, call.key.name)
    check_uid(call, view, stored)
    if stored is None:
        call.context.require(Access.to("create", call.resource.name, call.key))
        ownership.record_update(call, view, None)
        return Updated(create_object(call, view), created=True)
    return Updated(update_object(call, view, stored))


def check_uid(call: Call, view: Object, stored: Stored | None) -> None:
    uid = view["metadata"].get("uid")
    if uid and uid != (found := stored.object["metadata"]["uid"] if stored else ""):
        why = f"Precondition failed: UID in precondition: {field.unquoted(uid)}, UID in object meta: {found}"
        raise Conflict.of(call.resource.name, call.key.name, why)


def update_object(call: Call, view: Object, stored: Stored, applied: Claims | None = None) -> Object:
    """`view` and the reply are of the route's kind, in normal form. An apply has worked out who owns what."""
    strategy, old = call.strategy, stored.object
    if not call.projection:
        _record_owners(call, view, old, applied)
    attributes = call.attributes(Operation.UPDATE, view, call.view(old))
    obj = view = decoding.admit(call, attributes)
    _check_version(call, view, stored)
    normalize = call.resource.schema.normalizer(old if call.projection else obj)
    if call.projection:
        obj = meta.clone(old)
        call.projection.write(view, obj)
        _record_owners(call, obj, old, applied)

    _keep_server_metadata(obj["metadata"], old["metadata"])
    reset_fields(strategy, obj, old)
    strategy.prepare_for_user(obj, old, call)
    strategy.prepare_for_update(obj, old)
    raise_if_invalid(call.resource.kind, call.key.name, strategy.allocate(obj, old, call.transaction))
    obj = normalize(obj)
    if strategy.changes_generation(obj, old):
        obj["metadata"]["generation"] = old["metadata"].get("generation", 0) + 1

    errors = [
        *validate_metadata(call, obj),
        *validate_object_meta_update(obj["metadata"], old["metadata"]),
        *strategy.validate_update(obj, old),
    ]
    call.context.warnings += [error.message for error in errors if error.reason == field.TOLERATED]
    refused = (error for error in errors if error.reason != field.TOLERATED)
    raise_if_invalid(call.resource.stored.kind, call.key.name, refused)
    call.context.warnings += strategy.warnings_on_update(obj, old)
    strategy.canonicalize(obj)
    ownership.keep_times_if_unchanged(obj, old)
    reply = attributes.object = call.view(obj)
    call.validate(attributes)

    if _releases(call, obj, old):
        call.remove(stored)
    else:
        call.save(obj, stored)
        call.transaction.stamp(call.resource.storage_name, call.key, reply)
    return reply


def _record_owners(call: Call, obj: Object, old: Object, applied: Claims | None) -> None:
    if applied is None:
        ownership.record_update(call, obj, old)
    else:
        ownership.set_claims(call, obj, applied)


def _check_version(call: Call, view: Object, stored: Stored) -> None:
    text, path = view["metadata"].get("resourceVersion", ""), METADATA.child("resourceVersion")
    revision = parse_revision(text)
    if revision is None:
        raise Invalid.of(call.resource.name, call.key.name, [field.invalid(path, text, "must be a whole number")])
    if revision and revision != stored.row.revision:
        raise Conflict.of(call.resource.name, call.key.name, MODIFIED)
    if not (revision or call.projection or call.strategy.options.allow_unconditional_update or not stored.row.revision):
        raise Invalid.of(call.resource.name, call.key.name, [field.invalid(path, 0, "must be specified for an update")])


def _keep_server_metadata(metadata: Object, old: Object) -> None:
    metadata.pop("selfLink", None)
    for name in ("resourceVersion", "generation", "creationTimestamp"):
        meta.put(metadata, name, old.get(name))
    # Any other change to these three is left for validation to refuse.
    if "deletionTimestamp" in old:
        metadata["deletionTimestamp"] = old["deletionTimestamp"]
    for name in ("uid", "deletionGracePeriodSeconds"):
        if name in old:
            metadata.setdefault(name, old[name])


def _releases(call: Call, obj: Object, old: Object) -> bool:
    """Whether this write takes away the last thing that holds a deleted object."""
    return (
        meta.is_terminating(old)
        and not old["metadata"].get("deletionGracePeriodSeconds")
        and not meta.finalizers(obj)
        and not call.resource.strategy.is_held(obj)
    )
