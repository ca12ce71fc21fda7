"""Moves the stored Secrets, past revisions included, to another key. No revision changes, so no watcher notices."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from resources.storage.encryption import LABEL_BYTES, RESOURCE, Key
from resources.storage.rows import Row
from resources.storage.statements import ROW_COLUMNS

if TYPE_CHECKING:
    from resources.storage.store import Store

_BATCH_ROWS = 200
_BATCH_BYTES = 4 << 20
_LABEL = f"substr(l.body, 1, {LABEL_BYTES})"
_BODIES = "FROM controlplane_log l WHERE l.resource = ? AND l.body IS NOT NULL"


def census(store: "Store") -> dict[bytes, int]:
    """How many bodies each key seals, by its label."""
    return dict(store.fetch(f"SELECT {_LABEL}, COUNT(*) {_BODIES} GROUP BY 1", (RESOURCE,)))


def reseal(store: "Store", key: Key) -> int:
    """Returns how many bodies it moved. It holds the write lock only to store each batch."""
    moved = 0
    with closing(store.backend.writer()) as writer:
        for rows in _batches(store, key):
            bodies = [(key.seal(store.keyring.open(row)), row.revision) for row in rows]
            writer.begin()
            writer.execute_many("UPDATE controlplane_log SET body = ? WHERE revision = ?", bodies)
            writer.commit()
            moved += len(rows)
    return moved


def _batches(store: "Store", key: Key) -> Iterator[list[Row]]:
    stale = f"{_BODIES} AND {_LABEL} <> ? AND l.revision > ?"
    sizes = f"SELECT l.revision, length(l.body) {stale} ORDER BY l.revision LIMIT {_BATCH_ROWS}"
    after = 0
    while found := store.fetch(sizes, (RESOURCE, key.label, after)):
        total = 0
        through = max(revision for revision, size in found if (total := total + size) - size < _BATCH_BYTES)
        rows = store.fetch(f"SELECT {ROW_COLUMNS} {stale} AND l.revision <= ?", (RESOURCE, key.label, after, through))
        yield list(map(Row._make, rows))
        after = through
