"""Patch an object: apply the patch to the present state, and then update."""

from resources.machinery import meta
from resources.machinery.documents import Document
from resources.machinery.patch.json_patch import apply_json_patch
from resources.machinery.patch.merge import apply_merge_patch
from resources.machinery.patch.strategic import apply_strategic_patch
from resources.registry import decoding
from resources.registry.call import Call
from resources.registry.options import PatchType
from resources.registry.update import Updated, update_object


def patch(call: Call, patch_type: PatchType, document: Document) -> Updated:
    stored = call.load()
    current = meta.clone(call.view(stored.object))
    match patch_type:
        case PatchType.JSON:
            patched = apply_json_patch(current, document.value)
        case PatchType.MERGE:
            patched = apply_merge_patch(current, document.value)
        case PatchType.STRATEGIC:
            patched = apply_strategic_patch(current, document.value, call.schema.tree)
    view = decoding.decode(call, Document(patched, document.duplicates), patched=True)
    return Updated(update_object(call, view, stored))
