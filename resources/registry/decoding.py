"""The first steps of every write: from a body to an object of the route's kind, and through mutating admission."""

from collections.abc import Sequence
from itertools import islice

import orjson

from resources.concurrency.event_loop import spend
from resources.machinery import field, meta
from resources.machinery.documents import Document
from resources.machinery.errors import BadRequest, InternalError, Invalid, StatusError
from resources.machinery.field import Path, show
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.registry.call import Call
from resources.registry.context import Attributes
from resources.registry.ownership import ENTRIES, check_after_admission
from resources.schema.base import WrongShape
from resources.schema.ownership.undeclared import undeclared_fields
from resources.schema.types import SUCCESSORS

MOST_NOTES = 100


def decode(
    call: Call, document: Document, *, patched: bool = False, patch_notes: Sequence[str] = (), applied: bool = False
) -> Object:
    """A new object, pruned and with its defaults.

    `patched` says that the document is the outcome of a patch, and `patch_notes` name that patch's own stray fields.
    `applied` says that it is the outcome of an apply, where fieldValidation has no say over unknown fields.
    """
    if not isinstance(document.value, dict):
        raise _undecodable(call, "it is not a JSON object", patched)
    _check_type(call, document.value, patched)
    try:
        obj, unknown = with_defaults(call, document.value)
    except WrongShape as error:
        raise _undecodable(call, str(error), patched) from None
    if applied and unknown:
        if call.resource.definition and not call.projection:
            unknown = sorted(islice(undeclared_fields(call.schema.tree, document.value), MOST_NOTES))
        if unknown:
            raise BadRequest(f"the configuration cannot be applied: {', '.join(_notes('unknown', unknown))}")
    reports = call.options.field_validation != "Ignore" and call.context.plane.gates.enabled(
        Gate.SERVER_SIDE_FIELD_VALIDATION
    )
    if reports and (unknown or document.duplicates or patch_notes):
        notes = [*patch_notes, *_notes("duplicate", document.duplicates), *_notes("unknown", unknown)]
        if call.options.field_validation == "Strict":
            raise _undecodable(call, f"strict decoding error: {', '.join(notes)}", patched)
        call.context.warnings += notes
    if meta.dig(document.value, "metadata", ENTRIES) == []:  # normal form drops it, but it asks to clear them
        obj["metadata"][ENTRIES] = [{}]
    _place(call, obj["metadata"])
    return obj


def admit(call: Call, attributes: Attributes) -> Object:
    """Run mutating admission. What a plugin leaves is decoded again, so that it cannot store what no client could."""
    _drop_repeated_owners(call, attributes.object)
    entries = orjson.dumps(attributes.object["metadata"].get(ENTRIES))
    if call.admit(attributes):
        try:
            attributes.object, _ = with_defaults(call, attributes.object)
        except WrongShape as error:
            raise InternalError.of(f"admission left an object that cannot be read: {error}") from None
        _place(call, attributes.object["metadata"])
        _drop_repeated_owners(call, attributes.object)
        check_after_admission(call, attributes.object, orjson.loads(entries))
    return attributes.object


def with_defaults(call: Call, body: Object) -> tuple[Object, list[str]]:
    """The object, and the paths of its unknown fields. Raises WrongShape."""
    kind, schema = call.kind, call.schema
    obj, unknown = schema.decode(body)
    obj["kind"], obj["apiVersion"] = kind.kind, kind.api_version
    if call.subresource is None or call.subresource.strategy:
        normalize = schema.normalizer(obj)
        call.strategy.default(obj)
        spend(len(orjson.dumps(obj)))
        obj = normalize(obj)
    return obj, unknown


def _check_type(call: Call, body: Object, patched: bool) -> None:
    """A built-in kind's type may be left to the path. A custom object must state its own."""
    custom = call.resource.definition is not None and not call.projection
    for name, expected in (("apiVersion", call.kind.api_version), ("kind", call.kind.kind)):
        found = body.get(name) or ""
        if found == expected or not (found or custom):
            continue
        if name == "apiVersion" and any(found == old.api_version for old in SUCCESSORS if SUCCESSORS[old] == call.kind):
            continue
        if custom and name == "kind" and found and isinstance(found, str):
            error = field.invalid(Path("kind"), found, f"must be {expected}")
            raise Invalid.of(call.kind._replace(kind=found), str(meta.dig(body, "metadata", "name") or ""), [error])
        raise _undecodable(call, f"its {name} is {show(found)}, but this path takes {expected}", patched)


def _place(call: Call, metadata: Object) -> None:
    """Make the object agree with the path."""
    namespace, name = call.key
    if namespace and metadata.get("namespace", namespace) != namespace:
        raise BadRequest(
            f"the namespace of the object ({show(metadata['namespace'])}) does not match"
            f" the namespace of the request ({show(namespace)})"
        )
    meta.put(metadata, "namespace", namespace or None)
    if name and metadata.get("name") != name and not (call.subresource and call.subresource.checks_name):
        found = show(metadata.get("name", ""))
        raise BadRequest(f"the name of the object ({found}) does not match the name on the URL ({show(name)})")


def _drop_repeated_owners(call: Call, obj: Object) -> None:
    references = meta.owner_references(obj)
    if len(references) > 1:
        distinct = {frozenset(reference.items()): reference for reference in references}
        if len(distinct) < len(references):
            obj["metadata"]["ownerReferences"] = list(distinct.values())
            call.context.warn("metadata.ownerReferences holds the same entry more than once; the repeats were dropped")


def _notes(fault: str, paths: Sequence[str]) -> list[str]:
    return [f"{fault} field {show(path)}" for path in paths[:MOST_NOTES]]


def _undecodable(call: Call, why: str, patched: bool) -> StatusError:
    if patched:
        return Invalid.of(call.kind._replace(group="", kind=""), "", [field.invalid(Path("patch"), field.OMITTED, why)])
    return BadRequest(f"the body cannot be read as a {call.kind.kind} in version {show(call.kind.version)}: {why}")
