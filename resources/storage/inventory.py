"""What is stored and what was, found without reading any object."""

from typing import TYPE_CHECKING

from resources.machinery.names import ObjectKey
from resources.storage.query import Query
from resources.storage.statements import Statement, indexable

if TYPE_CHECKING:
    from resources.storage.store import Store


def resources(store: "Store") -> set[str]:
    """Those that have objects, whether or not they are served."""
    return {resource for (resource,) in store.fetch("SELECT DISTINCT resource FROM controlplane_objects")}


def namespaces(store: "Store") -> set[str]:
    """Those that have objects, whether or not they exist."""
    return {name for (name,) in store.fetch("SELECT DISTINCT namespace FROM controlplane_objects WHERE namespace > ''")}


def counts(store: "Store", namespace: str | None) -> list[tuple[str, str, int]]:
    """Each namespace and resource that has objects, and how many."""
    statement = Statement(Query(namespace=namespace))
    sql = f"{statement.select('o.namespace, o.resource, COUNT(*)')} GROUP BY o.namespace, o.resource"
    return store.fetch(sql, statement.parameters)


def terminating(store: "Store") -> list[tuple[str, ObjectKey]]:
    """The resource and key of each object that is terminating, those longest unchanged first."""
    found = store.fetch("SELECT revision, resource, path FROM controlplane_objects WHERE terminating")
    return [(resource, ObjectKey.parse(path)) for _, resource, path in sorted(found)]


def removed(store: "Store", uid: str) -> tuple[str, ObjectKey] | None:
    """The resource and key of the object with this uid, if the log has its removal."""
    found = store.fetch(
        "SELECT resource, path FROM controlplane_log WHERE type = 'DELETED' AND uid = ?", (indexable(uid),)
    )
    return (found[0][0], ObjectKey.parse(found[0][1])) if found else None
