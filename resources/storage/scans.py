"""Reads all that a query selects in bounded memory, for work that may meet any number of objects.

A scan is no snapshot, and does not see a transaction's staged writes. An object that matches throughout is met exactly
once, whatever the caller does to those before it. One that changes meanwhile may be met or missed.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from resources.storage import reads
from resources.storage.query import Identity, Query
from resources.storage.rows import Row
from resources.storage.statements import HAS_KEY, Statement

if TYPE_CHECKING:
    from resources.storage.store import Store

CHUNK_KEYS = 1024
_READ_TOGETHER = 64  # bodies, each of which may be large


def identities(store: "Store", query: Query) -> Iterator[list[Identity]]:
    """In chunks, none of which is empty."""
    if len(few := reads.paths(store, query, CHUNK_KEYS)) < CHUNK_KEYS:
        yield from filter(None, [few])
        return
    # Only within one resource does every index give the paths in order.
    statement = Statement(query)
    for (resource,) in sorted(store.fetch(statement.select("DISTINCT o.resource"), statement.parameters)):
        yield from _of_resource(store, query._replace(resource=resource))


def _of_resource(store: "Store", query: Query) -> Iterator[list[Identity]]:
    after, last = reads.bounds(query.namespace)
    while True:
        # As parts of the query, the namespace and `having` would each choose where the search starts.
        statement = Statement(query._replace(namespace="" if query.namespace == "" else None, having=None))
        statement.where(f"{statement.driver}.path > ? AND {statement.driver}.path < ?", after, last)
        if query.having is not None:
            statement.where(HAS_KEY.format(""), query.having)
        sql = f"{statement.select('o.resource, o.path')} ORDER BY {statement.driver}.path LIMIT {CHUNK_KEYS}"
        if not (chunk := store.fetch(sql, statement.parameters)):
            return
        after = chunk[-1][1]
        yield chunk


def rows(store: "Store", query: Query) -> Iterator[Row]:
    for chunk in identities(store, query):
        for start in range(0, len(chunk), _READ_TOGETHER):
            yield from reads.get_many(store, chunk[start : start + _READ_TOGETHER]).values()
