"""A Binding assigns a pod to a node, once. It is not stored."""

from typing import TYPE_CHECKING

from resources.kinds.core import rules
from resources.kinds.core.pods.status import SCHEDULED, put_condition
from resources.machinery import field, meta
from resources.machinery.errors import BadRequest, Conflict, raise_if_invalid, success
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import PODS, ObjectKey
from resources.machinery.validation import METADATA, Errors, validate_annotations, validate_labels

if TYPE_CHECKING:
    from resources.registry.call import Call

_POD_BINDING = PODS._replace(resource="pods/binding")
_target = rules.fields("name", name=rules.dns_subdomain, kind=rules.one_of("Node"))


def bind(call: "Call", binding: Object) -> Object:
    name = dig(binding, "metadata", "name") or ""
    if call.key.name and name != call.key.name:
        raise BadRequest(f"the Binding is named {field.show(name)}, but the URL names {field.show(call.key.name)}")
    raise_if_invalid(call.kind, name, _validate(binding))
    pod_call = call.sibling(PODS, ObjectKey(call.key.namespace, name))
    stored = pod_call.load()
    _check_preconditions(binding["metadata"], stored.object["metadata"])
    if obstacle := _obstacle(stored.object):
        raise Conflict.of(_POD_BINDING, name, f"pod {name} {obstacle}")
    pod = meta.clone(stored.object)
    pod["spec"]["nodeName"] = binding["target"]["name"]
    if added := meta.annotations(binding):
        pod["metadata"]["annotations"] = meta.annotations(pod) | added
    if call.context.binds_with_labels and (added := meta.labels(binding)):
        raise_if_invalid(call.kind, name, validate_labels(added, METADATA.child("labels")))
        pod["metadata"]["labels"] = meta.labels(pod) | added
    put_condition(pod["status"], SCHEDULED, "True")
    pod_call.save(pod_call.schema.normalize(pod), stored)
    return success(code=201)


def _validate(binding: Object) -> Errors:
    if not dig(binding, "metadata", "name"):
        yield field.required(METADATA.child("name"), "must name the pod")
    yield from validate_annotations(dig(binding, "metadata", "annotations"), METADATA.child("annotations"))
    yield from _target(binding.get("target", {}), Path("target"))


def _check_preconditions(wanted: Object, actual: Object) -> None:
    for key in ("uid", "resourceVersion"):
        if wanted.get(key, actual[key]) != actual[key]:
            why = f"Precondition failed: the Binding has the {key} {field.show(wanted[key])}, the pod {actual[key]}"
            raise Conflict.of(PODS, actual["name"], why)


def _obstacle(pod: Object) -> str | None:
    if meta.is_terminating(pod):
        return "is being deleted"
    if node := pod["spec"].get("nodeName"):
        return f"is already assigned to node {field.show(node)}"
    return "still has scheduling gates" if "schedulingGates" in pod["spec"] else None
