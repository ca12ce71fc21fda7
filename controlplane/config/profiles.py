"""The profiles: which built-in kinds are served, and which admission plugins and controllers run for them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from resources.machinery.names import GroupVersionResource


class Profile(NamedTuple):
    resources: Collection[str] | None  # Each is `resource.group`, or `*.group` for a whole group. None is all.
    admission_plugins: Sequence[str]  # in the order in which they run
    controllers: Sequence[str]  # modules of `controlplane.controllers`
    has_nodes: bool  # whether nodes can be simulated

    def serves(self, name: GroupVersionResource) -> bool:
        return self.resources is None or name.group_resource in self.resources or f"*.{name.group}" in self.resources


PRIORITY = "admission.plugins.priority.Priority"  # By default it runs only with simulated nodes.
_WORKLOAD_PLUGINS = (
    "admission.plugins.limit_ranger.LimitRanger",
    "admission.plugins.pod_security.PodSecurity",
    PRIORITY,
    "admission.plugins.default_storage_class.DefaultStorageClass",
    "admission.plugins.storage_protection.StorageObjectInUseProtection",
    "admission.plugins.claim_resize.PersistentVolumeClaimResize",
    "admission.plugins.certificates.CertificateApproval",
    "admission.plugins.certificates.CertificateSigning",
    "admission.plugins.certificates.CertificateSubjectRestriction",
    "admission.plugins.default_ingress_class.DefaultIngressClass",
)
_FIRST_PLUGIN = "admission.plugins.namespace_lifecycle.NamespaceLifecycle"
_LAST_PLUGINS = (
    "admission.plugins.mutating_webhook.MutatingAdmissionWebhook",
    "admission.plugins.deletion_protection.DeletionProtection",
    "admission.plugins.validating_admission_policy.ValidatingAdmissionPolicy",
    "admission.plugins.validating_webhook.ValidatingAdmissionWebhook",
    "admission.plugins.resource_quota.ResourceQuota",
)

MINIMAL = Profile(
    resources={
        *("configmaps", "events", "namespaces", "resourcequotas", "secrets", "serviceaccounts"),
        "*.admissionregistration.k8s.io",
        "*.apiextensions.k8s.io",
        "*.authentication.k8s.io",
        "*.authorization.k8s.io",
        "*.coordination.k8s.io",
        "*.events.k8s.io",
        "*.rbac.authorization.k8s.io",
    },
    admission_plugins=(_FIRST_PLUGIN, *_LAST_PLUGINS),
    controllers=(
        "compaction",
        "definitions",
        "event_expiry",
        "garbage_collector",
        "namespaces",
        "policy_status",
        "resource_quota",
        "role_aggregation",
        "service_accounts",
    ),
    has_nodes=False,
)
KUBERNETES = Profile(
    resources=None,
    admission_plugins=(_FIRST_PLUGIN, *_WORKLOAD_PLUGINS, *_LAST_PLUGINS),
    controllers=sorted(
        (
            *MINIMAL.controllers,
            "api_services",
            "attributes_class_protection",
            "claim_protection",
            "disruption",
            "volume_protection",
        )
    ),
    has_nodes=True,
)
PROFILES = {"kubernetes": KUBERNETES, "minimal": MINIMAL}
