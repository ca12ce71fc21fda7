"""A write as an AdmissionRequest."""

from admission.versions import kind_in
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES, GroupVersionResource
from resources.registry.context import Attributes
from resources.registry.options import DeleteOptions


def admission_request(attributes: Attributes, version: GroupVersionResource | None = None) -> Object:
    """Without `uid` and the objects, as CEL sees it. `version` is the resource by which a rule matched."""
    version = version or attributes.resource
    optional = {
        "subResource": attributes.subresource,
        "requestSubResource": attributes.subresource,
        "name": attributes.name,
        "namespace": attributes.name if attributes.resource == NAMESPACES else attributes.namespace,
    }
    return {
        "uid": "",
        "kind": kind_in(attributes, version)._asdict(),
        "resource": version._asdict(),
        "requestKind": attributes.kind._asdict(),
        "requestResource": attributes.resource._asdict(),
        **{name: value for name, value in optional.items() if value},
        "operation": attributes.operation.value,
        "userInfo": attributes.context.user.info,
        "object": None,
        "oldObject": None,
        "dryRun": attributes.dry_run,
        "options": _options(attributes),
    }


def _options(attributes: Attributes) -> Object:
    options = attributes.options
    fields: Object
    if isinstance(options, DeleteOptions):
        fields = {
            "gracePeriodSeconds": options.grace_period_seconds,
            "preconditions": _given({"uid": options.uid, "resourceVersion": options.resource_version}) or None,
            "orphanDependents": options.orphan_dependents,
            "propagationPolicy": options.propagation_policy,
        }
    else:
        fields = {"fieldManager": options.field_manager or None, "fieldValidation": options.field_validation or None}
    kind = {"kind": f"{attributes.operation.title()}Options", "apiVersion": "meta.k8s.io/v1"}
    return kind | _given(fields | {"dryRun": list(options.dry_run) or None})


def _given(fields: Object) -> Object:
    return {name: value for name, value in fields.items() if value is not None}
