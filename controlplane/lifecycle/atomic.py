"""Server-side apply of many objects, all or none. Every object is tried, so that one reply has every error."""

import uuid
from collections.abc import Sequence
from typing import Any

from controlplane.audit.events import Scope
from controlplane.lifecycle import batch, history_diff
from controlplane.lifecycle.batch import AtomicWrites
from controlplane.lifecycle.review import Outdated, Review
from controlplane.lifecycle.targets import Target
from resources.machinery import syntax
from resources.machinery.documents import Document
from resources.machinery.errors import (
    BadRequest,
    Forbidden,
    Invalid,
    NotFound,
    RequestEntityTooLarge,
    ServiceUnavailable,
    StatusError,
    Timeout,
)
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES, POD_DISRUPTION_BUDGETS, RESOURCE_QUOTAS, ObjectKey
from resources.registry.call import Call
from resources.registry.context import Context
from resources.registry.execution import ExtensionFailure
from resources.registry.merging import with_current_status
from resources.registry.options import PatchType, WriteOptions
from resources.registry.patch import patch
from resources.storage.query import Query, any_of

MOST_OBJECTS = 5000
_ERRORS_IN_MESSAGE = 20
_RBAC = "rbac.authorization.k8s.io"
# No rule ties the spec of these to their status, so a new spec can be stored with a status that admission never saw.
_BUSY_STATUS = (RESOURCE_QUOTAS, POD_DISRUPTION_BUDGETS)

_Name = tuple[str, str, str, str]  # a group, kind, namespace and name


class NotChecked(StatusError):
    """What is wrong with an object cannot be told while another that it needs is refused."""

    code, reason = 424, "NotChecked"


class Refused(StatusError):
    """Each cause is one object's, and has its position in `field`. The code is theirs if they agree, or else 422."""

    def __init__(self, objects: Sequence[Object], errors: dict[int, StatusError]) -> None:
        causes = [
            {
                "reason": error.reason,
                "message": _message(objects[position], error),
                "field": f"objects[{position}]",
            }
            for position, error in sorted(errors.items())
        ]
        faults = [error for error in errors.values() if not isinstance(error, NotChecked)]
        lines = [f"nothing was applied, because of errors in {len(faults)} of {len(objects)} objects"]
        lines += [cause["message"] for cause in causes[:_ERRORS_IN_MESSAGE]]
        super().__init__("\n".join(lines), {"causes": causes})
        self.errors = errors
        outcomes = {(error.code, error.reason) for error in faults}
        self.code, self.reason = outcomes.pop() if len(outcomes) == 1 else (Invalid.code, Invalid.reason)


def apply_all(
    context: Context,
    objects: Sequence[Object],
    namespace: str,
    manager: str,
    force: bool = False,
    dry_run: bool = False,
    scope: Scope | None = None,
    review: Review | None = None,
    predecessor: str = "",
) -> Object:
    """`namespace` is for the objects that name none. The results are in the order of the objects. Raises Refused.

    A `review` is a person's: its dry run has diffs, and the fields that they have edited are theirs to apply.
    """
    if len(objects) > MOST_OBJECTS:
        raise RequestEntityTooLarge(f"an atomic apply takes at most {MOST_OBJECTS} objects, not {len(objects)}")
    options = WriteOptions(
        field_manager=manager,
        force=force,
        force_own=bool(review),
        predecessor=predecessor,
        dry_run=("All",) if dry_run else (),
    )
    options.validate(context.plane.gates, "PatchOptions", PatchType.APPLY)
    results = batch.run(
        context,
        lambda writes: _Attempt(writes, namespace, options, review).apply(objects),
        dry_run=dry_run,
        scope=scope,
    )
    return {"dryRun": dry_run, "results": results}


class _Attempt:
    def __init__(self, writes: AtomicWrites, namespace: str, options: WriteOptions, review: Review | None) -> None:
        self._batch, self._namespace, self._options, self._review = writes, namespace, options, review
        self._diffs = review is not None and writes.dry_run
        self._seen: set[tuple[str, ObjectKey]] = set()
        self._failed: set[_Name] = set()

    def apply(self, objects: Sequence[Object]) -> list[Object]:
        results: dict[int, Object] = {}
        errors: dict[int, StatusError] = {}
        for position, obj in sorted(enumerate(objects), key=lambda entry: _order(entry[1])):
            try:
                results[position] = self._apply(obj)
            except (Outdated, ServiceUnavailable, Timeout):
                raise
            except StatusError as error:
                if isinstance(error, ExtensionFailure) and not self._batch.dry_run:
                    error.report()
                errors[position] = error
        if errors:
            raise Refused(objects, errors)
        return [results[position] for position in range(len(objects))]

    def _apply(self, obj: Object) -> Object:
        target = self._target(obj)
        if (identity := (target.resource.storage_name, target.key)) in self._seen:
            raise BadRequest("this object is given more than once")
        self._seen.add(identity)
        try:
            with self._batch.write("patch", target, self._options) as call:
                if self._review:
                    self._review.pin(target, call.transaction)
                before = call.transaction.get(*identity) if self._diffs else None
                outcome = self._patch(call, obj)
        except StatusError:
            self._note_failure(target, obj)
            raise
        result = {
            "object": target.reference,
            "outcome": outcome,
            "warnings": list(dict.fromkeys(call.context.warnings)),
        }
        if self._diffs:
            result["diff"] = history_diff.diff(before, call.transaction.get(*identity))
        return result

    def _target(self, obj: Object) -> Target:
        for path in (("apiVersion",), ("kind",), ("metadata", "name")):
            if not _text(obj, *path):
                raise BadRequest(f"{'.'.join(path)} is required, and must be a string")
        if (_group(obj), obj["kind"], "", "") in self._failed:
            raise NotChecked("not checked, because its definition has an error")
        resource = self._batch.resource_for(obj["apiVersion"], obj["kind"])
        if resource is None:
            raise NotFound(f"the server has no kind {show(obj['kind'])} in {show(obj['apiVersion'])}")
        namespace = _text(obj, "metadata", "namespace") or self._namespace
        key = ObjectKey(namespace if resource.namespaced else "", obj["metadata"]["name"])
        if resource.namespaced and not namespace:
            raise BadRequest("metadata.namespace is required")
        for part in filter(None, key):
            if fault := syntax.path_segment(part):
                raise BadRequest(f"the name {show(part)} {fault}")
        return Target(resource, key)

    def _patch(self, call: Call, obj: Object) -> str:
        transaction, stored_as = call.transaction, call.resource.storage_name
        earlier = transaction.latest_write(stored_as, call.key)
        # Controllers and quota charges rewrite a status all the time, which must not send the whole set round again.
        stored = None if earlier or _text(obj, "metadata", "resourceVersion") else transaction.get(stored_as, call.key)
        if stored and call.resource.name in _BUSY_STATUS:
            transaction.merge_on_conflict(stored, with_current_status)
        try:
            updated = patch(call, PatchType.APPLY, Document(obj, []))
        except (NotFound, Forbidden) as error:
            needed = _needed_by(obj, call.key.namespace)
            if needed in self._failed and needed[3] in error.message:
                raise NotChecked(f"not checked, because the {needed[1]} {show(needed[3])} has an error") from None
            raise
        if transaction.latest_write(stored_as, call.key) is not earlier:
            return "created" if updated.created else "configured"
        if earlier is None:  # It must still be as the caller wants it when the others commit.
            revision = int(updated.object["metadata"]["resourceVersion"])
            if stored and stored.revision == revision and "status" in call.resource.subresources:
                transaction.merge_on_conflict(stored, with_current_status)
            else:
                transaction.guard(any_of(Query(stored_as, *call.key, revision=revision)))
        return "unchanged"

    def _note_failure(self, target: Target, obj: Object) -> None:
        self._failed.add((_group(obj), obj["kind"], *target.key))
        if (_group(obj), obj["kind"]) == ("apiextensions.k8s.io", "CustomResourceDefinition"):
            group, kind = target.key.name.partition(".")[2], _text(obj, "spec", "names", "kind")
            self._failed |= {(group, kind, "", ""), (_text(obj, "spec", "group") or group, kind, "", "")}
        elif target.resource.name == NAMESPACES:
            # Nothing will commit now, so a bare stand-in can let the objects in it show their own errors.
            call = Call(self._batch.context, self._batch.transaction, target.resource, target.key)
            if call.find() is None:
                metadata = {"name": target.key.name, "uid": str(uuid.uuid4())}
                call.save({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, None)


def _needed_by(obj: Object, namespace: str) -> _Name:
    """The role of a binding or the priority class of a pod, without which admission refuses it."""
    if _group(obj) == _RBAC:
        kind = _text(obj, "roleRef", "kind")
        return _RBAC, kind, namespace if kind == "Role" else "", _text(obj, "roleRef", "name")
    return "scheduling.k8s.io", "PriorityClass", "", _text(obj, "spec", "priorityClassName")


def _order(obj: Object) -> tuple[int, bool, str, str, str]:
    """The outcome must not depend on the order of the input. A service that names its address or port goes first."""
    ports = _at(obj, "spec", "ports")
    chooses = bool(_text(obj, "spec", "clusterIP")) or (
        isinstance(ports, list) and any(_at(port, "nodePort") for port in ports)
    )
    kind, (namespace, name) = _text(obj, "kind"), (_text(obj, "metadata", key) for key in ("namespace", "name"))
    return batch.rank(_text(obj, "apiVersion"), kind), not chooses, kind, namespace, name


def _message(obj: Object, error: StatusError) -> str:
    namespace, name = _text(obj, "metadata", "namespace"), _text(obj, "metadata", "name")
    subject = f"{_text(obj, 'kind')[:63] or 'object'} {show(name)}"
    label = f"{subject} in {show(namespace)}" if namespace else subject
    if error.message.startswith(f"{subject} "):
        return label + error.message.removeprefix(subject)
    return f"{label}: {error.message}"


def _group(obj: Object) -> str:
    return _text(obj, "apiVersion").rpartition("/")[0]


def _at(value: Any, *path: str) -> Any:
    """Nothing is known yet of the shape of what was sent."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(obj: Object, *path: str) -> str:
    return found if isinstance(found := _at(obj, *path), str) else ""
