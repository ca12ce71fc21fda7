"""Applies batches inside an open transaction, in as few statements as their guards allow.

The objects that guards name are read together and then followed in memory. Writes wait until a guard has to ask the
database, and then go out together.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from resources.storage import reads
from resources.storage.backends import Writer
from resources.storage.batches import Batch, Rebase, Write, unchanged
from resources.storage.query import Guard, Identity, State
from resources.storage.rows import ChangeType, encode_body
from resources.storage.statements import NAMED_OBJECTS, Statement, in_bulk, indexable

if TYPE_CHECKING:
    from resources.storage.store import Store

_STATES = f"SELECT o.resource, o.path, o.terminating, o.uid, o.revision FROM {NAMED_OBJECTS}"
_INSERT_LOG = (
    "INSERT INTO controlplane_log (revision, resource, path, uid, type, previous, time, username, request_id,"
    " cause, deletion, encoding, body) VALUES {}"
)
_INSERT_OBJECTS = "INSERT INTO controlplane_objects (resource, path, namespace, uid, revision, terminating) VALUES {}"
_INSERT_TERMS = "INSERT INTO controlplane_terms (key, value, resource, path) VALUES {}"
_UPDATE_OBJECT = "UPDATE controlplane_objects SET revision = ?, terminating = ? WHERE resource = ? AND path = ?"
_DELETE_OBJECTS = "DELETE FROM controlplane_objects WHERE resource = ? AND path IN ({})"
_DELETE_TERMS = "DELETE FROM controlplane_terms WHERE resource || ' ' || path IN ({})"


class Appender:
    def __init__(self, store: "Store", connection: Writer, revision: int, batches: Sequence[Batch]) -> None:
        self._store = store
        self._connection = connection
        self._first = self._revision = revision
        self._time = time.time()
        self._changes_cached = False
        self._pending: dict[Identity, Write] = {}
        self._states: dict[Identity, State | None] = {}
        # Other guards that are known to hold, by resource and by what they ask for.
        self._held: defaultdict[tuple[str | None, bool], set[Guard]] = defaultdict(set)
        guards = (step for batch in batches for step in batch if isinstance(step, Guard))
        self._read_states(filter(None, (guard.query.identity for guard in guards)))

    def apply(self, batch: Batch) -> Guard | None:
        start, saved = self._revision, False
        last_guard = max((position for position, step in enumerate(batch) if not isinstance(step, Write)), default=0)
        failed = None
        for position, staged in enumerate(batch):
            step = self._rebased(staged) if isinstance(staged, Rebase) else staged
            if isinstance(step, Write):
                if position < last_guard and not saved:
                    self._flush()
                    self._connection.execute("SAVEPOINT batch")
                    saved = True
                self._write(step)
            elif step and not self._holds(step):
                failed, self._revision = step, start
                break
        if saved:
            if failed:
                self._connection.execute("ROLLBACK TO SAVEPOINT batch")
                for known in (self._pending, self._states, self._held):
                    known.clear()
            self._connection.execute("RELEASE SAVEPOINT batch")
        return failed

    def finish(self) -> None:
        self._flush()
        if self._changes_cached:
            self._connection.execute(
                "UPDATE controlplane_counter SET revision = ?, cache_generation = cache_generation + 1",
                (self._revision,),
            )
        elif self._revision != self._first:
            self._connection.execute("UPDATE controlplane_counter SET revision = ?", (self._revision,))

    def _rebased(self, step: Rebase) -> Write | Guard | None:
        """The write to make, if any, or else the guard that fails."""
        base, write, guard = step.base, step.write, unchanged(step.base)
        if self._holds(guard):
            return write
        self._flush()
        statement = Statement(guard.query._replace(revision=None))
        if not (found := self._connection.fetch(statement.select_rows(), statement.parameters)):
            return guard
        current = reads.opened(self._store, found[0])
        if (current.encoding, current.deletion) != (base.encoding, base.deletion):
            return guard
        if (merged := step.merge(base.parse(), (write.row if write else base).parse(), current.parse())) is None:
            return guard
        if write:
            write.row = write.row._replace(revision=current.revision, body=encode_body(merged))
        return write

    def _holds(self, guard: Guard) -> bool:
        query = guard.query
        if identity := query.identity:
            if identity not in self._states:
                self._read_states([identity])
            return query.accepts(self._states[identity]) == guard.exists
        held = self._held[query.resource, guard.exists]
        if guard not in held:
            self._flush()
            if reads.exists(self._connection, query) == guard.exists:
                held.add(guard)
        return guard in held

    def _read_states(self, identities: Iterable[Identity]) -> None:
        unknown = dict.fromkeys(identities)
        self._states |= unknown
        for sql, parameters in in_bulk(_STATES, list(unknown)):
            for found in self._connection.fetch(sql, parameters):
                self._states[found[:2]] = found[2:]

    def _write(self, write: Write) -> None:
        write.revision = self._revision = self._revision + 1
        self._changes_cached |= write.cached
        identity, is_removal = write.row[:2], write.type is ChangeType.DELETED
        if identity in self._pending:
            self._flush()
        self._pending[identity] = write
        self._states[identity] = None if is_removal else (write.terminating, write.uid, write.revision)
        for resource in (write.row.resource, None) if self._held else ():
            self._held.pop((resource, True), None)
            if not is_removal:  # which cannot make a query find something
                self._held.pop((resource, False), None)

    def _flush(self) -> None:
        """No two pending writes are to one object, so their order does not matter."""
        if not self._pending:
            return
        log, added, modified, unindexed, terms = [], [], [], [], []
        removed: defaultdict[str, list[tuple[str]]] = defaultdict(list)
        for (resource, path), write in self._pending.items():
            log.append(self._log_row(write))
            reindexed = write.terms != write.old_terms
            if write.type is ChangeType.ADDED:
                added.append((resource, path, write.namespace, write.uid, write.revision, write.terminating))
            elif write.type is ChangeType.MODIFIED:
                modified.append((write.revision, write.terminating, resource, path))
            else:
                removed[resource].append((path,))
            if write.type is ChangeType.DELETED or (reindexed and write.type is ChangeType.MODIFIED):
                unindexed.append((f"{resource} {path}",))
            if reindexed:
                terms += [(key, indexable(value), resource, path) for key, value in write.terms]
        self._pending = {}
        for resource, paths in removed.items():
            self._execute(_DELETE_OBJECTS, paths, resource)
        if unindexed:
            self._execute(_DELETE_TERMS, unindexed)
        if modified:
            self._connection.execute_many(_UPDATE_OBJECT, modified)
        for template, rows in ((_INSERT_LOG, log), (_INSERT_OBJECTS, added), (_INSERT_TERMS, terms)):
            if rows:
                self._execute(template, rows)

    def _execute(self, template: str, rows: Sequence[tuple[Any, ...]], *leading: Any) -> None:
        for sql, parameters in in_bulk(template, rows):
            self._connection.execute(sql, (*leading, *parameters))

    def _log_row(self, write: Write) -> tuple[Any, ...]:
        row, author = write.row, write.author
        # A rotation changes the key under the write lock, so the key that is present now is not about to be retired.
        body = self._store.keyring.seal(row, write.sealed) if write.sealed else row.body
        previous = write.follows.revision if write.follows else row.revision
        return (
            *(write.revision, row.resource, row.path, write.uid, str(write.type)),
            None if write.type is ChangeType.ADDED else previous,
            *(self._time, author.username, author.request_id, author.cause, row.deletion, row.encoding),
            None if write.type is ChangeType.DELETED else body,
        )
