"""Returns a live object to an earlier revision, by an ordinary update."""

from controlplane.controllers.ownership import Owners
from controlplane.lifecycle.batch import AtomicWrites
from controlplane.lifecycle.restore import renewal
from controlplane.lifecycle.restore.report import Report
from controlplane.lifecycle.review import Review
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.machinery import meta
from resources.machinery.documents import Document
from resources.registry import codec, decoding, ownership
from resources.registry.context import Context
from resources.registry.update import check_uid, update_object
from resources.storage.history import Entry


def revert(context: Context, target: Target, entry: Entry, review: Review, batch: AtomicWrites) -> Report:
    with batch.write("update", target) as call:
        review.pin(target, call.transaction)
        stored = call.load()
        obj = decoding.decode(call, Document(codec.decode(target.resource, entry.row), []))
        check_uid(call, obj, stored)
        # A finalizer stands for something that exists now, whatever the object said then.
        for name in ("resourceVersion", "finalizers"):
            meta.put(obj["metadata"], name, meta.clone(stored.object["metadata"].get(name)))
        notes = renewal.drop_lost_owners(obj, Owners(Client.of(context)))
        # Fields go back to their managers of the time, so that the next apply finds no conflict with the caller.
        claims = {who: claim for who, claim in ownership.stored_claims(obj).items() if who.subresource != "status"}
        claims |= {who: c for who, c in ownership.stored_claims(stored.object).items() if who.subresource == "status"}
        update_object(call, call.schema.normalize(obj), stored, claims)
        changed = call.load().row.body != stored.row.body
    report = Report()
    report.add(target, "reverted" if changed else "unchanged", entry.revision, [*notes, *call.context.warnings])
    return report
