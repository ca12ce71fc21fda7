"""Stages a restore's writes: creates what is gone, and points what survived at the new objects."""

import uuid
from collections.abc import Container, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import replace

from controlplane.controllers.ownership import Owners
from controlplane.lifecycle.batch import AtomicWrites, rank
from controlplane.lifecycle.restore import renewal
from controlplane.lifecycle.restore.deletion import Past
from controlplane.lifecycle.restore.plan import Plan
from controlplane.lifecycle.restore.report import Report, listed, named
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.deletion.owners import Owner, OwnerState, drop_references
from resources.machinery import meta, names
from resources.machinery.documents import Document
from resources.machinery.errors import AlreadyExists, Conflict, Forbidden, Invalid, StatusError
from resources.machinery.meta import Object, dig
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, SERVICES, ObjectKey
from resources.registry import codec, decoding, ownership
from resources.registry.access import Access
from resources.registry.call import Call
from resources.registry.context import Context
from resources.registry.create import create_object
from resources.registry.resource import Resource
from resources.registry.update import update, update_object

# A controller puts these in every namespace, so its own copy is no clash.
SELF_MADE = {
    (names.SERVICE_ACCOUNTS.group_resource, "default"),
    (names.CONFIG_MAPS.group_resource, "kube-root-ca.crt"),
}
# These come last, or they would change or refuse neighbours that were there before them.
LIMITS = {names.LIMIT_RANGES.group_resource, names.RESOURCE_QUOTAS.group_resource}


def rank_of(context: Context, storage_name: str) -> int:
    resource = context.catalog.for_storage(storage_name)
    return rank(resource.api_version, resource.kind.kind) if resource else rank("", "")


def revive(context: Context, plan: Plan, batch: AtomicWrites) -> Report:
    """All of a plan, or none. With every new uid drawn first, each object has its final references, in cycles too."""
    return Revival(context, batch, {past.entry.uid: str(uuid.uuid4()) for past in plan.gone}).run(plan)


class Revival:
    def __init__(self, context: Context, batch: AtomicWrites, uids: MutableMapping[str, str]) -> None:
        """`uids` leads from each old uid to its successor."""
        self._context, self._batch, self._uids = context, batch, uids
        self._owners = Owners(Client.of(context))
        self._returning: set[str] = set()  # the new uids that this commit is sure to store
        self.report, self.dry_run = Report(), batch.dry_run

    def run(self, plan: Plan) -> Report:
        self.report.complete = plan.complete
        self._returning = set(self._uids.values())
        missing = sorted(self._missing(plan), key=self._order)
        for past in missing:
            with blaming(past.entry.resource, past.entry.key):
                self.create(past)
        for past in missing:
            if past.entry.resource == PERSISTENT_VOLUME_CLAIMS.group_resource:
                self.rebind(past)
        for past in plan.orphans:
            self.adopt(past, past.entry.uid)
        return self.report

    def is_back(self, reference: Object, namespace: str) -> bool:
        """Whether an owner of the past has a successor that exists, or will after this commit."""
        if (successor := self._uids.get(reference["uid"])) is None or successor in self._returning:
            return successor is not None
        owner = self._owners.named_by(reference | {"uid": successor}, namespace)
        return self._owners.state(owner) in (OwnerState.PRESENT, OwnerState.OUT_OF_SCOPE)

    def note_restored(self, past: Past) -> None:
        self.report.restored = True
        self.report.finalizers.update(renewal.outside_finalizers(past.object, past.entry.resource))

    def _missing(self, plan: Plan) -> list[Past]:
        missing, taken = [], []
        for past in plan.gone:
            resource, key = past.entry.resource, past.entry.key
            if (live := self._batch.transaction.get(resource, key)) is None:
                missing.append(past)
            elif (resource, key.name) in SELF_MADE and past is not plan.gone[0]:
                self._uids[past.entry.uid] = live.parse()["metadata"]["uid"]
                self._returning.add(self._uids[past.entry.uid])
            else:
                taken.append(named(resource, key))
        if taken:
            raise AlreadyExists(f"nothing was restored, because these names were taken since: {listed(taken)}")
        # A name may have been used again while the deletion ran. The object that had it first comes back.
        youngest_first = sorted(missing, key=lambda past: (past is plan.gone[0], -past.entry.revision))
        kept = {past.entry.row[:2]: past for past in youngest_first}
        self._returning -= {self._uids[past.entry.uid] for past in missing if kept[past.entry.row[:2]] is not past}
        return [past for past in missing if kept[past.entry.row[:2]] is past]

    def _order(self, past: Past) -> tuple[bool, int]:
        return past.entry.resource in LIMITS, rank_of(self._context, past.entry.resource)

    def _resource(self, storage_name: str) -> Resource | None:
        found = self._context.catalog.for_storage(storage_name)
        return found if found and not found.definition else self._batch.catalog.for_storage(storage_name)

    def create(self, past: Past, without_owners: Container[str] = ()) -> None:
        entry = past.entry
        if (resource := self._resource(entry.resource)) is None:
            raise Conflict("its kind is not defined; restore the definition first")
        target = Target(resource, entry.key)
        with self._batch.write("create", target) as call:
            old = codec.decode(resource, entry.row)
            drop_references(old, without_owners)
            body = renewal.renewed(entry.resource, old, self._uids)
            notes = renewal.drop_lost_owners(body, self._owners, self._returning)
            if resource.name == SERVICES:
                lost = renewal.give_up_taken(body["spec"], call.transaction)
                notes += (f"its {each} was taken since, so it has a new one" for each in lost)
            if resource.name == PERSISTENT_VOLUMES and self._would_be_reclaimed(body):
                del body["spec"]["claimRef"]["uid"], body["status"]
                notes.append("its claim is gone, so it is now reserved for the next claim of that name")
            # No manager is recorded for this write: the fields keep the ones they had, as helm and kubectl expect.
            earlier = None if resource.definition else old  # A definition's owner may have made it stricter on purpose.
            create_object(call, decoding.decode(call, Document(body, [])), self._uids[entry.uid], earlier)
            if status := renewal.lasting_status(resource, body):
                notes += self._set_status(call, status)
        self._returning.add(self._uids[entry.uid])
        self.note_restored(past)
        self.report.add(target, "restored", entry.revision, notes)

    def _would_be_reclaimed(self, volume: Object) -> bool:
        claim = volume["spec"].get("claimRef", {})
        uid = claim.get("uid")
        if not uid or uid in self._returning or volume["spec"]["persistentVolumeReclaimPolicy"] != "Delete":
            return False
        holder = Owner(PERSISTENT_VOLUME_CLAIMS.group_resource, claim.get("namespace", ""), claim.get("name", ""), uid)
        return self._owners.state(holder) is OwnerState.ABSENT

    def _set_status(self, call: Call, status: Object) -> list[str]:
        """The object is worth having without it, so a refusal is only a note."""
        call = replace(call, subresource=call.resource.subresources["status"])
        try:
            if not call.context.allows(Access.to("update", call.resource.name, call.key, "status")):
                return ["its status was left out, and starts afresh: your roles do not let you write a status"]
            with call.transaction.savepoint():
                stored = call.load()
                obj = decoding.decode(call, Document(stored.object | {"status": status}, []))
                update_object(call, obj, stored, ownership.stored_claims(stored.object))
        except (Forbidden, Invalid) as refusal:
            return [f"its status was left out: {refusal.message}"]
        return []

    def rebind(self, claim: Past) -> None:
        """A volume that outlived its claim still names the old uid."""
        if not (name := claim.object["spec"].get("volumeName")):
            return
        target = Target(self._context.catalog[PERSISTENT_VOLUMES], ObjectKey("", name))
        volume, uid = self._live(target), self._uids[claim.entry.uid]
        holder = dig(volume, "spec", "claimRef", "uid")
        if volume and holder == claim.entry.uid:
            volume["spec"]["claimRef"]["uid"] = uid
            self._relink(target, volume, {"phase": "Bound"} if volume["status"].get("phase") == "Released" else None)
        elif (volume is None or holder not in (None, uid)) and target.readable_by(self._context):
            whose = named(claim.entry.resource, claim.entry.key)
            self.report.warnings.append(f"The volume {name} of {whose} is gone, or now belongs to another claim.")

    def adopt(self, past: Past, uid: str) -> None:
        """Give the live object with this uid the references that it had to the owners that are back."""
        if (resource := self._resource(past.entry.resource)) is None:
            return
        target = Target(resource, past.entry.key)
        obj = self._live(target)
        if obj is None or obj["metadata"]["uid"] != uid:
            return
        present, references = meta.owner_references(obj), []
        for reference in meta.owner_references(past.object):
            successor = self._uids.get(reference["uid"])
            adopted_since = reference.get("controller") and meta.controller_of(obj)
            if reference in present and successor is None:
                references.append(reference)
            elif self.is_back(reference, past.entry.key.namespace) and not adopted_since:
                references.append(reference | {"uid": successor})
        references += [each for each in present if each not in references and each["uid"] not in self._uids]
        if references != present:
            obj["metadata"]["ownerReferences"] = references
            meta.put(obj["metadata"], "labels", renewal.following(meta.labels(obj), self._uids) or None)
            self._relink(target, obj)

    def _live(self, target: Target) -> Object | None:
        row = self._batch.transaction.get(target.resource.storage_name, target.key)
        return None if row is None or row.deletion else codec.decode(target.resource, row)

    def _relink(self, target: Target, obj: Object, status: Object | None = None) -> None:
        """A survivor that the caller may not change is left as it is, and does not hold up the rest."""
        readable, revision = target.readable_by(self._context), int(obj["metadata"].get("resourceVersion", 0))
        try:
            with self._batch.write("update", target) as call:
                update(call, Document(obj, []))
                notes = self._set_status(call, status) if status else []
        except (Forbidden, Invalid) as refusal:
            action, notes = "unchanged", [f"it could not be pointed at the restored object: {refusal.message}"]
        else:
            action = "relinked"
        if readable:
            self.report.add(target, action, revision, notes)
        else:
            self.report.hidden[action] += 1


@contextmanager
def blaming(resource: str, key: ObjectKey) -> Iterator[None]:
    try:
        yield
    except StatusError as error:
        error.message = f"cannot restore {named(resource, key)}: {error.message}"
        raise
