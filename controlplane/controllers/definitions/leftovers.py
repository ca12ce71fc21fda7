"""Removes objects whose kind is no longer served, such as those of a definition that was forced out.

Nobody can reach them, yet they would hold their namespace and their owners, and turn up under the next definition of
that name. With no schema or strategy left they cannot take the write path, so their rows are removed directly.
"""

import math
from functools import cache

from resources.client import Client
from resources.kinds.catalog import built_in_resources
from resources.machinery.errors import Conflict, StatusError
from resources.machinery.names import ObjectKey
from resources.registry.execution import execute_each
from resources.storage import scans
from resources.storage.batches import Author, Write
from resources.storage.query import Guard, Query
from resources.storage.rows import ChangeType
from resources.storage.transaction import Transaction


@cache
def _built_in() -> frozenset[str]:
    return frozenset(each.storage_name for each in built_in_resources())


def is_custom(storage_name: str) -> bool:
    return storage_name not in _built_in()


def discard(client: Client, storage_name: str, guard: Guard, written_before: float = math.inf) -> None:
    if not is_custom(storage_name):
        return
    context = client.new_context()
    author = Author(context.user.name, context.request_id, client.cause or context.request_id)

    def remove(path: str, transaction: Transaction) -> None:
        if not transaction.holds(guard):
            raise Conflict(f"the definition {storage_name} has changed")
        row = transaction.get(storage_name, ObjectKey.parse(path))
        if row is None or row.time >= written_before:
            return
        write = Write(
            type=ChangeType.DELETED,
            row=row._replace(deletion=row.deletion or author.cause, encoding="", body=b""),
            namespace=row.key.namespace,
            uid=row.parse()["metadata"]["uid"],
            terminating=bool(row.deletion),
            terms=frozenset(),
            old_terms=frozenset(),
            author=author,
            cached=False,
        )
        transaction.stage(write)

    for chunk in scans.identities(client.store, Query(storage_name)):
        for outcome in execute_each(context, (path for _, path in chunk), remove):
            if isinstance(outcome, StatusError):
                raise outcome
