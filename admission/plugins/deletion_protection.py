"""Refuses any deletion that would take a protected object, and decides who may protect one."""

from collections.abc import Iterable, Mapping
from functools import partial

from admission.cascade import Cascade
from admission.plugin import ValidatingPlugin
from resources.concurrency.event_loop import off_loop
from resources.deletion.containers import CONTAINERS, StoredKey
from resources.deletion.owners import dependents_of
from resources.deletion.propagation import requested_policy
from resources.kinds.protection import ANNOTATION, EVERY_PROTECTED, VERB, Protected, is_protected, value_of
from resources.machinery import field, meta
from resources.machinery.errors import Forbidden, Invalid
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import PODS, ObjectKey
from resources.machinery.validation import METADATA
from resources.registry.access import Access
from resources.registry.context import Attributes, Context, Operation
from resources.registry.list import Page
from resources.registry.options import DeleteOptions, Propagation
from resources.registry.resource import Resource
from resources.storage import reads
from resources.storage.query import Query, none_of
from resources.storage.transaction import Transaction

_NOTHING_PROTECTED = none_of(EVERY_PROTECTED)
_NOTHING: Object = {}
_FEW_PROTECTED = 8  # Up to this many, a look at each is cheaper than a search below what is deleted.
_ROOTS_PER_QUERY = 64
_MOST_EXEMPT = 10_000  # uids in one guard, which is within both databases' limits on parameters


class DeletionProtection(ValidatingPlugin):
    def validate(self, attributes: Attributes) -> None:
        if attributes.operation is Operation.DELETE:
            if not attributes.transaction.holds(_NOTHING_PROTECTED):
                assert isinstance(attributes.options, DeleteOptions)
                _check_delete(attributes, attributes.old_object, attributes.options)
            return
        if attributes.subresource == "eviction":
            _check_eviction(attributes)
            return
        new, old = attributes.object.get("metadata", _NOTHING), attributes.old_object.get("metadata", _NOTHING)
        if (new.get("annotations") or _NOTHING).get(ANNOTATION) != (old.get("annotations") or _NOTHING).get(ANNOTATION):
            _check_annotation(attributes)
        elif old and (
            new.get("ownerReferences") != old.get("ownerReferences") or new.get("finalizers") != old.get("finalizers")
        ):
            _warn_if_abandoned(attributes)

    def validate_collection(self, context: Context, resource: Resource, page: Page, options: DeleteOptions) -> None:
        transaction = Transaction(context.store)
        if not transaction.exists(EVERY_PROTECTED):
            return
        # Owners in different chunks may take an object only together, so all chunks that reach one are judged as one.
        deleting: dict[StoredKey, Propagation] = {}
        for rows in filter(None, page.chunks):
            chunk = {StoredKey(row.resource, row.key): row for row in rows}
            if any(map(transaction.exists, _protected_below(transaction, chunk))):
                deleting |= {key: requested_policy(resource.strategy, chunk[key].parse(), options) for key in chunk}
        if deleting and (taken := _first_taken(context, transaction, deleting)):
            raise Protected.of(resource.name, "", f"nothing was deleted, {_because_of(context, taken)}")


def _check_eviction(attributes: Attributes) -> None:
    if attributes.transaction.holds(_NOTHING_PROTECTED):
        return
    # The eviction reads the pod again, and it may have been protected by then.
    itself = EVERY_PROTECTED._replace(
        resource=PODS.group_resource, namespace=attributes.namespace, name=attributes.name
    )
    if pod := _pod_of(attributes):
        _check_delete(attributes, pod, DeleteOptions.from_body(attributes.object.get("deleteOptions") or {}))
    attributes.transaction.guard(none_of(itself))


def _pod_of(attributes: Attributes) -> Object | None:
    row = attributes.transaction.get(PODS.group_resource, ObjectKey(attributes.namespace, attributes.name))
    return row.parse() if row else None


def _check_delete(attributes: Attributes, obj: Object, options: DeleteOptions) -> None:
    context, transaction = attributes.context, attributes.transaction
    if is_protected(obj):
        why = f"it is protected from deletion; remove its annotation {ANNOTATION} first"
        raise Protected.of(attributes.resource, attributes.name, why)
    resource = context.catalog[attributes.resource]
    subject, policy = (
        StoredKey(resource.storage_name, meta.key_of(obj)),
        requested_policy(resource.strategy, obj, options),
    )
    if subject.resource not in CONTAINERS and (
        policy is Propagation.ORPHAN or transaction.holds(none_of(dependents_of(obj["metadata"]["uid"])))
    ):
        return
    if taken := _first_taken(context, transaction, {subject: policy}):
        raise Protected.of(attributes.resource, attributes.name, f"it cannot be deleted, {_because_of(context, taken)}")


def _protected_below(transaction: Transaction, roots: Iterable[StoredKey]) -> list[Query]:
    """Between them, these find every protected object that could go with one of the roots."""
    # The database has yet to learn of the owners that this transaction has set, so their dependents are searched too.
    staged = transaction.paths(Query(having="owner", below=()))
    identities = (*(root.identity for root in roots), *staged)
    starts = range(0, len(identities), _ROOTS_PER_QUERY)
    return [EVERY_PROTECTED._replace(below=identities[start : start + _ROOTS_PER_QUERY]) for start in starts]


def _candidates(transaction: Transaction, searches: list[Query], limit: int | None = None) -> list[StoredKey]:
    """At least the protected objects that the searches find, up to the limit for each."""
    found = transaction.paths(EVERY_PROTECTED, _FEW_PROTECTED + 1)
    if len(found) > _FEW_PROTECTED:
        found = off_loop(lambda: [identity for query in searches for identity in transaction.paths(query, limit)])
    return [StoredKey(resource, ObjectKey.parse(path)) for resource, path in found]


def _first_taken(
    context: Context, transaction: Transaction, deleting: Mapping[StoredKey, Propagation]
) -> StoredKey | None:
    """A protected object that would go. If there is none, the transaction commits only while that stays so."""
    revision, searches = reads.revision(transaction.store), _protected_below(transaction, deleting)
    for limit in (_FEW_PROTECTED, None):  # One is enough for a refusal, so the first few are judged before the rest.
        candidates = _candidates(transaction, searches, limit)
        judge = partial(Cascade, context.catalog, transaction, candidates, deleting=deleting)
        cascade = off_loop(judge) if len(candidates) > _FEW_PROTECTED else judge()
        if taken := next(cascade.protected_taken_by(deleting), None):
            return taken
        if len(candidates) < _FEW_PROTECTED:
            break
    # Protected objects that stay, through another owner or by orphaning, get guards that an ordinary update passes.
    staying = cascade.protected_below(deleting)
    for guard in cascade.guards_for(staying):
        transaction.guard(guard)
    exempt = tuple(staying.values())[:_MOST_EXEMPT]
    for query in searches:
        transaction.guard_first(none_of(query._replace(newer_than=revision, other_than=exempt)))
    return None


def _because_of(context: Context, taken: StoredKey) -> str:
    resource, (namespace, name) = context.catalog.for_storage(taken.resource), taken.key
    if not (resource and context.allows(Access.to("get", resource.name, taken.key))):
        return "because a protected object that you may not read would go too"
    where = f" in the namespace {show(namespace)}" if namespace else ""
    return f"because {taken.resource} {show(name)}{where} would go too, and is protected by the annotation {ANNOTATION}"


def _check_annotation(attributes: Attributes) -> None:
    context, obj = attributes.context, attributes.object
    resource, value, is_new = context.catalog[attributes.resource], value_of(obj), not attributes.old_object
    if attributes.kind.kind == "Binding" and not resource.definition:  # whose annotations are copied to the pod
        pod = _pod_of(attributes)
        if pod is None or value_of(pod) == value:
            return
        resource, obj, is_new = context.catalog[PODS], pod, False
    elif is_new and (attributes.subresource or resource.action):  # nothing is stored
        return
    key = ObjectKey(attributes.namespace, attributes.name)
    context.require(Access.to(VERB, resource.name, key))
    if value not in (None, "true", "false"):
        fault = field.invalid(METADATA.child("annotations").key(ANNOTATION), value, 'must be "true" or "false"')
        raise Invalid.of(resource.kind, key.name, [fault])
    if value != "true":
        return
    subject = StoredKey(resource.storage_name, key)
    cascade = Cascade(context.catalog, attributes.transaction, [subject], written={subject: obj})
    for guard in cascade.guards_for([subject]):
        attributes.transaction.guard(guard)
    if subject in cascade.going:
        if not is_new or cascade.goes_with_container(subject):
            why = "it is too late to protect it: it, or its owner, namespace or definition, is already being deleted"
            raise Forbidden.of(resource.name, key.name, why)
        context.warn("its owners are gone or going, and only its protection keeps it from the garbage collector")


def _warn_if_abandoned(attributes: Attributes) -> None:
    """An edit of owners or finalizers is allowed. It is the collector's delete that will be refused."""
    context, transaction, obj = attributes.context, attributes.transaction, attributes.object
    if not transaction.exists(EVERY_PROTECTED):
        return
    if not (is_protected(obj) or transaction.exists(dependents_of(obj["metadata"]["uid"]))):
        return
    subject = StoredKey(context.catalog[attributes.resource].storage_name, meta.key_of(obj))
    subjects = [subject, *_candidates(transaction, _protected_below(transaction, [subject]))]
    cascade = Cascade(context.catalog, transaction, subjects, written={subject: obj})
    if taken := next(cascade.protected_taken_by([subject]), None):
        context.warn(f"the garbage collector will not finish its work here, {_because_of(context, taken)}")
