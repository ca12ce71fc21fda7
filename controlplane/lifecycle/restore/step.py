"""One commit of a large restore, in which each object succeeds or fails alone.

No object is ever stored with a reference to an owner that is not back yet, for the garbage collector would take it.
Owners come first where they can, and the other references are added at the end.

A step's commit and the record of it are two transactions. New uids are drawn in the plan, so a step that runs again
after a crash knows its own objects.
"""

import copy
import time
import uuid
from collections.abc import Iterator, MutableMapping, Sequence
from functools import cache, partial

from controlplane.lifecycle.batch import AtomicWrites
from controlplane.lifecycle.past import may_see
from controlplane.lifecycle.restore import revival
from controlplane.lifecycle.restore.deletion import Deletion, Past
from controlplane.lifecycle.restore.plan import BYTES_PER_COMMIT
from controlplane.lifecycle.restore.report import Report
from controlplane.lifecycle.restore.revival import Revival
from controlplane.lifecycle.targets import Target
from controlplane.models import RestoreItem
from resources.machinery import meta, names
from resources.machinery.errors import Forbidden, NotFound, StatusError, Timeout
from resources.machinery.meta import Object
from resources.registry.context import Context
from resources.storage import history

Stage = RestoreItem.Stage

MOST_OBJECTS = 500
_LONGEST_SECONDS = 2.0
_CONTAINERS = {names.NAMESPACES.group_resource, names.CUSTOM_RESOURCE_DEFINITIONS.group_resource}


def items_of(context: Context, deletion: Deletion) -> Iterator[RestoreItem]:
    def tier(resource: str) -> int:
        return 0 if resource in _CONTAINERS else 2 if resource in revival.LIMITS else 1

    position = 0
    gone = deletion.owners_first(tier, cache(partial(revival.rank_of, context)))
    for members, is_gone in ((gone, True), (deletion.orphans(), False)):
        for each in members:
            stage = Stage.LIMIT if position and each.resource in revival.LIMITS else Stage.CREATE
            yield RestoreItem(
                position=position,
                stage=stage if is_gone else Stage.LINK,
                resource=each.resource,
                path=each.path,
                revision=each.revision,
                uid=each.uid,
                successor=str(uuid.uuid4()) if is_gone else "",
            )
            position += 1


class Step:
    def __init__(self, context: Context, batch: AtomicWrites, uids: MutableMapping[str, str], *, patient: bool) -> None:
        """If it is `patient`, an object that meets a server's error keeps its place, and is not given up."""
        self._context, self._uids, self._patient = context, uids, patient
        self._transaction = batch.transaction
        self._revival = Revival(context, batch, uids)
        self._size = 0
        self.items: list[RestoreItem] = []  # those that it came to, as they are afterwards
        self.report = Report()
        self.obstacle = ""  # the error for which an object kept its place

    def run(self, items: Sequence[RestoreItem]) -> "Step":
        """Raises only if the object that was asked for cannot come back."""
        latest = time.monotonic() + _LONGEST_SECONDS
        for item in map(copy.copy, items):  # The step may run again.
            self._revival.report = own = Report()
            try:
                self._advance(item)
            except StatusError as error:
                self._refused(item, error)
            else:
                for each in own.objects:
                    if each["notes"]:
                        item.result = each | {"notes": [*(item.result or {}).get("notes", ()), *each["notes"]]}
                self.report.include(own)
            self.items.append(item)
            if self.obstacle or self._size > BYTES_PER_COMMIT or time.monotonic() > latest:
                break
        return self

    def _advance(self, item: RestoreItem) -> None:
        if (entry := history.entry_at(self._transaction.store, item.revision)) is None:
            self.report.complete = False
            raise NotFound("its history passed beyond retention, or was purged, while the restore was under way")
        self._size += len(entry.row.body)
        past = Past.at(entry)
        if item.stage == Stage.LINK:
            self._link(item, past)
            item.stage = Stage.OVER
        elif not may_see(self._context, entry):
            raise Forbidden("you may no longer read its history", {})
        else:
            item.stage = Stage.LINK if self._create(item, past) else Stage.OVER

    def _create(self, item: RestoreItem, past: Past) -> bool:
        """Returns whether it may have links to make later."""
        live = self._transaction.get(item.resource, item.key)
        uid = live.parse()["metadata"]["uid"] if live else None
        if uid == item.successor or history.removal_of(self._transaction.store, item.successor):
            self._revival.note_restored(past)
            return True
        if uid and item.position and (item.resource, item.key.name) in revival.SELF_MADE:
            self._uids[item.uid] = item.successor = uid
            return False
        awaited = self._awaited_owners(past)
        self._revival.create(past, without_owners={each["uid"] for each in awaited})
        return bool(awaited) or item.resource == names.PERSISTENT_VOLUME_CLAIMS.group_resource

    def _link(self, item: RestoreItem, past: Past) -> None:
        self._revival.adopt(past, item.successor or item.uid)
        if not item.successor:
            return
        if item.resource == names.PERSISTENT_VOLUME_CLAIMS.group_resource:
            self._revival.rebind(past)
        lost = [f"its owner {each['kind']} {each['name']} did not come back" for each in self._awaited_owners(past)]
        if lost:
            self._revival.report.objects.append(self._entry(item, "restored", lost))

    def _awaited_owners(self, past: Past) -> list[Object]:
        references = (each for each in meta.owner_references(past.object) if each["uid"] in self._uids)
        return [each for each in references if not self._revival.is_back(each, past.entry.key.namespace)]

    def _refused(self, item: RestoreItem, error: StatusError) -> None:
        is_root = item.position == 0 and item.stage == Stage.CREATE
        if isinstance(error, Timeout):
            raise error
        if error.code >= 500 and self._patient and (is_root or item.stage != Stage.CREATE):
            self.obstacle = error.message
        elif is_root:
            with revival.blaming(item.resource, item.key):
                raise error
        elif item.stage == Stage.CREATE and not self._revival.dry_run:
            item.stage = Stage.RETRY
        else:
            item.stage = Stage.OVER
            if not item.successor and not may_see(self._context, item):
                self.report.hidden["failed"] += 1
                return
            item.result = self._entry(item, "failed", [error.message])
            self.report.objects.append(item.result)

    def _entry(self, item: RestoreItem, action: str, notes: list[str]) -> Object:
        if resource := self._context.catalog.for_storage(item.resource):
            reference = Target(resource, item.key).reference
        else:  # Its kind is no longer defined.
            plural, _, group = item.resource.partition(".")
            reference = {"apiVersion": f"{group}/", "kind": plural, "resource": plural, **item.key._asdict()}
        return reference | {"action": action, "revision": item.revision, "notes": notes}
