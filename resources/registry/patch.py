"""Patch an object: apply the patch to the present state, and then update."""

import re
from itertools import islice
from operator import itemgetter

from resources.machinery import meta
from resources.machinery.documents import Document
from resources.machinery.errors import NotFound
from resources.machinery.field import show
from resources.machinery.names import SECRETS
from resources.machinery.patch.json_patch import apply_json_patch
from resources.machinery.patch.merge import apply_merge_patch
from resources.machinery.patch.strategic import apply_strategic_patch
from resources.registry import decoding
from resources.registry.apply import apply
from resources.registry.call import Call, Stored
from resources.registry.options import PatchType
from resources.registry.redaction import discreet
from resources.registry.update import Updated, update_object

_OPERATION_FIELDS = ("op", "path", "from", "value")
_IN_OPERATION_FIELD = re.compile(rf"\[([0-9]+)\]\.(?:{'|'.join(_OPERATION_FIELDS)})(?:[.\[]|\Z)")


def patch(call: Call, patch_type: PatchType, document: Document) -> Updated:
    stored = call.find()
    if call.resource.name != SECRETS:
        return _patch(call, patch_type, document, stored)
    with discreet(call.context, stored.object if stored else {}):
        return _patch(call, patch_type, document, stored)


def _patch(call: Call, patch_type: PatchType, document: Document, stored: Stored | None) -> Updated:
    if patch_type is PatchType.APPLY:
        return apply(call, document, stored)
    if stored is None:
        raise NotFound.of(call.resource.name, call.key.name)
    current = meta.clone(call.view(stored.object))
    duplicates, notes = document.duplicates, []
    match patch_type:
        case PatchType.JSON:
            patched = apply_json_patch(current, document.value)
            duplicates, notes = [], _stray_fields(document)
        case PatchType.MERGE:
            patched = apply_merge_patch(current, document.value)
        case PatchType.STRATEGIC:
            patched = apply_strategic_patch(current, document.value, call.schema.tree)
            patched |= {"apiVersion": call.kind.api_version, "kind": call.kind.kind}  # it cannot change the type
    view = decoding.decode(call, Document(patched, duplicates), patched=True, patch_notes=notes)
    return Updated(update_object(call, view, stored))


def _stray_fields(document: Document) -> list[str]:
    """What the operations of a well-formed JSON patch hold twice or in vain, in the order of the operations."""
    matches = filter(None, map(_IN_OPERATION_FIELD.match, document.duplicates))
    strays = [(int(match[1]), "duplicate", match.string) for match in matches]
    for position, operation in enumerate(document.value or ()):
        unknown = (name for name in operation or () if name not in _OPERATION_FIELDS)
        strays += [(position, "unknown", f"[{position}].{name}") for name in islice(unknown, decoding.MOST_NOTES)]
    strays.sort(key=itemgetter(0))
    return [f"json patch {fault} field {show(path)}" for _, fault, path in strays[: decoding.MOST_NOTES]]
