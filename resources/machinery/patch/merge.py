"""JSON Merge Patch (RFC 7386)."""

from typing import Any

from resources.machinery.errors import BadRequest
from resources.machinery.meta import Object, clone


def apply_merge_patch(doc: Object, patch: Any) -> Object:
    if not isinstance(patch, dict):
        raise BadRequest("a merge patch must be a JSON object")
    for key, value in patch.items():
        if value is None:
            doc.pop(key, None)
        elif not isinstance(doc.get(key), dict):
            doc[key] = without_nulls(value)
        elif isinstance(value, dict):
            apply_merge_patch(doc[key], value)
        else:
            doc[key] = clone(value)
    return doc


def without_nulls(value: Any) -> Any:
    """A copy with no null fields. Unlike the RFC, Kubernetes drops them from objects inside lists too."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
