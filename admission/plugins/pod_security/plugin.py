"""Decides which writes are held to a standard, and refuses, warns of or audits those that break it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from admission.plugin import ValidatingPlugin
from admission.plugins.pod_security.configuration import DEFAULTS, configuration_faults
from admission.plugins.pod_security.existing_pods import warnings_about_pods
from admission.plugins.pod_security.policy import (
    PREFIX,
    PRIVILEGED,
    Policy,
    Standard,
    faults_in,
    policy_of,
    settings_in,
)
from admission.plugins.pod_security.standards import CONTAINER_GROUPS, violations
from resources.client import Client
from resources.machinery import field, meta
from resources.machinery.errors import Forbidden, raise_if_invalid
from resources.machinery.field import Path, show
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES, PODS, GroupVersionResource, ObjectKey
from resources.registry.context import Attributes, Operation
from resources.storage.object_cache import ObjectCache
from resources.storage.rows import Row

_TEMPLATE = ("spec", "template")
_POD_PATHS = {
    "pods": (),
    "podtemplates": ("template",),
    "replicationcontrollers": _TEMPLATE,
    "daemonsets.apps": _TEMPLATE,
    "deployments.apps": _TEMPLATE,
    "replicasets.apps": _TEMPLATE,
    "statefulsets.apps": _TEMPLATE,
    "jobs.batch": _TEMPLATE,
    "cronjobs.batch": ("spec", "jobTemplate", *_TEMPLATE),
}


class PodSecurity(ValidatingPlugin):
    operations = frozenset({Operation.CREATE, Operation.UPDATE})
    reads = frozenset({NAMESPACES, PODS})
    defaults = DEFAULTS

    def __init__(self, client: Client, configuration: Mapping[str, Any]) -> None:
        super().__init__(client, configuration)
        self._policies = ObjectCache(client.store, NAMESPACES.group_resource, self._stored_policy)

    def check(self) -> Iterator[str]:
        yield from list(super().check()) or configuration_faults(self.configuration)

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        if operation not in self.operations:
            return False
        if subresource:
            return resource == PODS and subresource == "ephemeralcontainers"
        return resource == NAMESPACES or resource.group_resource in _POD_PATHS

    def validate(self, attributes: Attributes) -> None:
        if attributes.resource == NAMESPACES:
            self._validate_namespace(attributes)
        elif not (policy := self._policy_for(attributes)).allows_all:
            self._validate_pod(attributes, policy)

    def _policy(self, namespace: Object) -> Policy:
        return policy_of(settings_in(meta.labels(namespace)), self.configuration["defaults"])

    def _stored_policy(self, row: Row) -> Policy:
        return self._policy(row.parse())

    def _policy_for(self, attributes: Attributes) -> Policy:
        # An atomic apply or a restore may write the namespace in the same commit as its pods.
        if staged := attributes.transaction.latest_write(
            NAMESPACES.group_resource, ObjectKey("", attributes.namespace)
        ):
            return self._stored_policy(staged.row)
        return self._policies.get(attributes.namespace) or policy_of({}, self.configuration["defaults"])

    def _exempt(self, what: str) -> Sequence[str]:
        names: Sequence[str] = self.configuration["exemptions"].get(what, ())
        return names

    def _exemption(self, attributes: Attributes, pod: Object) -> str | None:
        if attributes.namespace in self._exempt("namespaces"):
            return "namespace"
        if attributes.user.name in self._exempt("usernames"):
            return "user"
        return "runtimeClass" if meta.dig(pod, "spec", "runtimeClassName") in self._exempt("runtimeClasses") else None

    def _validate_pod(self, attributes: Attributes, policy: Policy) -> None:
        context, is_pod = attributes.context, attributes.resource == PODS
        pod = meta.dig(attributes.object, *_POD_PATHS[attributes.resource.group_resource])
        # A pod that predates its namespace's label must still take new labels and lose its finalizers.
        if not pod or (is_pod and attributes.old_object and _images(pod) == _images(attributes.old_object)):
            return
        if exemption := self._exemption(attributes, pod):
            context.annotations[f"{PREFIX}exempt"] = exemption
            return
        reports = {standard: _report(pod, standard) for standard in set(policy)}
        if report := reports[policy.audit]:
            context.annotations[f"{PREFIX}audit-violations"] = f"would violate {report}"
        if is_pod:
            context.annotations[f"{PREFIX}enforce-policy"] = str(policy.enforce)
            if report := reports[policy.enforce]:
                raise Forbidden.of(PODS, attributes.name, f"violates {report}")
        if report := reports[policy.warn]:
            context.warn(f"would violate {report}")

    def _validate_namespace(self, attributes: Attributes) -> None:
        old, name = attributes.old_object, attributes.name
        settings, before = settings_in(meta.labels(attributes.object)), settings_in(meta.labels(old)) if old else {}
        if settings == before:
            return
        errors = (
            field.invalid(Path("metadata.labels").key(PREFIX + label), settings[label], expected)
            for label, expected in faults_in(settings)
            if settings[label] != before.get(label)
        )
        raise_if_invalid(attributes.kind, name, errors)
        policy = self._policy(attributes.object)
        if old and not _may_refuse_more(policy.enforce, self._policy(old).enforce):
            return
        if name in self._exempt("namespaces"):
            if not policy.allows_all and policy != policy_of({}, self.configuration["defaults"]):
                attributes.context.warn(f"namespace {show(name)} is exempt from Pod Security, so its labels do nothing")
        elif old:
            for warning in warnings_about_pods(attributes, policy.enforce, self._exempt("runtimeClasses")):
                attributes.context.warn(warning)


def _may_refuse_more(new: Standard, old: Standard) -> bool:
    return new.level != PRIVILEGED and (new.version != old.version or new.is_stricter(old))


def _images(pod: Object) -> list[dict[str, str]]:
    return [{each["name"]: each.get("image") for each in pod["spec"].get(group, ())} for group in CONTAINER_GROUPS]


def _report(pod: Object, standard: Standard) -> str:
    """Empty if the pod meets the standard."""
    listed = ", ".join(f"{control} ({'; '.join(faults)})" for control, faults in violations(pod, standard).items())
    return listed and f'PodSecurity "{standard}": {listed}'
