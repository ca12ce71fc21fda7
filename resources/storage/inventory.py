"""What is stored and what was, found without reading any object."""

from resources.machinery.names import ObjectKey
from resources.storage import database
from resources.storage.statements import indexable


def resources() -> set[str]:
    """Those that have objects, whether or not they are served."""
    return {resource for (resource,) in database.fetch("SELECT DISTINCT resource FROM objects")}


def removed(uid: str) -> tuple[str, ObjectKey] | None:
    """The resource and key of the object with this uid, if the log has its removal."""
    found = database.fetch("SELECT resource, path FROM log WHERE type = 'DELETED' AND uid = ?", (indexable(uid),))
    return (found[0][0], ObjectKey.parse(found[0][1])) if found else None
