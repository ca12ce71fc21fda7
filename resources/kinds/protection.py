"""An object with the annotation cannot be deleted. The admission plugin DeletionProtection enforces it."""

from resources.machinery.errors import Forbidden
from resources.machinery.meta import Object
from resources.storage.query import PROTECTED, PROTECTION_ANNOTATION, Query

ANNOTATION = PROTECTION_ANNOTATION
EVERY_PROTECTED = Query(terms=(PROTECTED,))
VERB = "protect"  # which RBAC must grant for any change to the annotation


class Protected(Forbidden):
    """A deletion would take a protected object."""


def value_of(obj: Object) -> str | None:
    annotations: dict[str, str] = obj["metadata"].get("annotations") or {}
    return annotations.get(ANNOTATION)


def is_protected(obj: Object) -> bool:
    return value_of(obj) == "true"
