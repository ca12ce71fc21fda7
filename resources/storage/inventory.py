"""What is stored and what was, found without reading any object."""

from resources.machinery.names import ObjectKey
from resources.storage import database
from resources.storage.query import Query
from resources.storage.statements import Statement, indexable


def resources() -> set[str]:
    """Those that have objects, whether or not they are served."""
    return {resource for (resource,) in database.fetch("SELECT DISTINCT resource FROM objects")}


def namespaces() -> set[str]:
    """Those that have objects, whether or not they exist."""
    return {name for (name,) in database.fetch("SELECT DISTINCT namespace FROM objects WHERE namespace > ''")}


def counts(namespace: str | None) -> list[tuple[str, str, int]]:
    """Each namespace and resource that has objects, and how many."""
    statement = Statement(Query(namespace=namespace))
    sql = f"{statement.select('o.namespace, o.resource, COUNT(*)')} GROUP BY o.namespace, o.resource"
    return database.fetch(sql, statement.parameters)


def terminating() -> list[tuple[str, ObjectKey]]:
    """The resource and key of each object that is terminating, those longest unchanged first."""
    found = database.fetch("SELECT revision, resource, path FROM objects WHERE terminating")
    return [(resource, ObjectKey.parse(path)) for _, resource, path in sorted(found)]


def removed(uid: str) -> tuple[str, ObjectKey] | None:
    """The resource and key of the object with this uid, if the log has its removal."""
    found = database.fetch("SELECT resource, path FROM log WHERE type = 'DELETED' AND uid = ?", (indexable(uid),))
    return (found[0][0], ObjectKey.parse(found[0][1])) if found else None
