"""The profiles: which built-in kinds are served, and which admission plugins and controllers run for them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from resources.machinery.names import GroupVersionResource


class Profile(NamedTuple):
    resources: Collection[str] | None  # Each is `resource.group`, or `*.group` for a whole group. None is all.
    admission_plugins: Sequence[str]  # all that can run, in their order
    controllers: Sequence[str]  # modules of `controlplane.controllers`
    has_nodes: bool  # whether nodes can be simulated

    def serves(self, name: GroupVersionResource) -> bool:
        return self.resources is None or name.group_resource in self.resources or f"*.{name.group}" in self.resources

    def plugins_with(self, listed: Sequence[str], enabled_names: Collection[str]) -> list[str]:
        """The listed paths, with each enabled built-in plugin just after the last that precedes it in Kubernetes."""
        paths, position = list(listed), 0
        for path in self.admission_plugins:
            name, names = plugin_name(path), list(map(plugin_name, paths))
            if name in names:
                position = max(position, names.index(name) + 1)
            elif name in enabled_names:
                paths.insert(position, path)
                position += 1
        return paths


def plugin_name(path: str) -> str:
    return path.rpartition(".")[2]


# kube-apiserver runs these unless told otherwise. Here they are off, except for Priority with simulated nodes.
KUBERNETES_DEFAULT_PLUGINS = (
    "Priority",
    "DefaultTolerationSeconds",
    "TaintNodesByCondition",
    "RuntimeClass",
    "ServiceAccount",
)
_OFF_BY_DEFAULT = {
    *KUBERNETES_DEFAULT_PLUGINS,
    "AlwaysPullImages",
    "OwnerReferencesPermissionEnforcement",
    "PodTopologyLabels",
}
_OWNER_PLUGIN = "admission.plugins.owner_references.OwnerReferencesPermissionEnforcement"
_MIDDLE_PLUGINS = (
    "admission.plugins.limit_ranger.LimitRanger",
    "admission.plugins.service_account.ServiceAccount",
    "admission.plugins.node_taints.TaintNodesByCondition",
    "admission.plugins.always_pull_images.AlwaysPullImages",
    "admission.plugins.pod_security.PodSecurity",
    "admission.plugins.priority.Priority",
    "admission.plugins.node_taints.DefaultTolerationSeconds",
    "admission.plugins.default_storage_class.DefaultStorageClass",
    "admission.plugins.storage_protection.StorageObjectInUseProtection",
    _OWNER_PLUGIN,
    "admission.plugins.claim_resize.PersistentVolumeClaimResize",
    "admission.plugins.runtime_class.RuntimeClass",
    "admission.plugins.certificates.CertificateApproval",
    "admission.plugins.certificates.CertificateSigning",
    "admission.plugins.certificates.CertificateSubjectRestriction",
    "admission.plugins.default_ingress_class.DefaultIngressClass",
    "admission.plugins.pod_topology_labels.PodTopologyLabels",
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
    admission_plugins=(_FIRST_PLUGIN, _OWNER_PLUGIN, *_LAST_PLUGINS),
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
    admission_plugins=(_FIRST_PLUGIN, *_MIDDLE_PLUGINS, *_LAST_PLUGINS),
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
ADMISSION_PLUGIN_NAMES = tuple(map(plugin_name, KUBERNETES.admission_plugins))


def default_plugins(*, simulates_nodes: bool) -> list[str]:
    off = _OFF_BY_DEFAULT - {"Priority"} if simulates_nodes else _OFF_BY_DEFAULT
    return [path for path in KUBERNETES.admission_plugins if plugin_name(path) not in off]
