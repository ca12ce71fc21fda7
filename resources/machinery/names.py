"""How resources, kinds and objects are named."""

from typing import NamedTuple


class GroupVersionResource(NamedTuple):
    group: str
    version: str
    resource: str

    @property
    def api_version(self) -> str:
        return join_api_version(self.group, self.version)

    @property
    def group_resource(self) -> str:
        """The name that is the same in every version, such as `deployments.apps`."""
        return f"{self.resource}.{self.group}" if self.group else self.resource


class GroupVersionKind(NamedTuple):
    group: str
    version: str
    kind: str

    @property
    def api_version(self) -> str:
        return join_api_version(self.group, self.version)


class ObjectKey(NamedTuple):
    """An object among those of its resource. The namespace is empty for a cluster-scoped one."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @classmethod
    def parse(cls, text: str) -> "ObjectKey":
        namespace, _, name = text.rpartition("/")
        return cls(namespace, name)


def join_api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def split_api_version(api_version: str) -> tuple[str, str]:
    """The group and the version."""
    group, _, version = api_version.rpartition("/")
    return group, version


CONFIG_MAPS = GroupVersionResource("", "v1", "configmaps")
ENDPOINTS = GroupVersionResource("", "v1", "endpoints")
EVENTS = GroupVersionResource("", "v1", "events")
LIMIT_RANGES = GroupVersionResource("", "v1", "limitranges")
NAMESPACES = GroupVersionResource("", "v1", "namespaces")
NODES = GroupVersionResource("", "v1", "nodes")
PERSISTENT_VOLUME_CLAIMS = GroupVersionResource("", "v1", "persistentvolumeclaims")
PERSISTENT_VOLUMES = GroupVersionResource("", "v1", "persistentvolumes")
PODS = GroupVersionResource("", "v1", "pods")
REPLICATION_CONTROLLERS = GroupVersionResource("", "v1", "replicationcontrollers")
RESOURCE_QUOTAS = GroupVersionResource("", "v1", "resourcequotas")
SECRETS = GroupVersionResource("", "v1", "secrets")
SERVICE_ACCOUNTS = GroupVersionResource("", "v1", "serviceaccounts")
SERVICES = GroupVersionResource("", "v1", "services")
ADMISSION_POLICIES = GroupVersionResource("admissionregistration.k8s.io", "v1", "validatingadmissionpolicies")
ADMISSION_POLICY_BINDINGS = ADMISSION_POLICIES._replace(resource="validatingadmissionpolicybindings")
MUTATING_WEBHOOK_CONFIGURATIONS = GroupVersionResource(
    "admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations"
)
VALIDATING_WEBHOOK_CONFIGURATIONS = MUTATING_WEBHOOK_CONFIGURATIONS._replace(resource="validatingwebhookconfigurations")
CUSTOM_RESOURCE_DEFINITIONS = GroupVersionResource("apiextensions.k8s.io", "v1", "customresourcedefinitions")
API_SERVICES = GroupVersionResource("apiregistration.k8s.io", "v1", "apiservices")
DEPLOYMENTS = GroupVersionResource("apps", "v1", "deployments")
REPLICA_SETS = GroupVersionResource("apps", "v1", "replicasets")
STATEFUL_SETS = GroupVersionResource("apps", "v1", "statefulsets")
LEASES = GroupVersionResource("coordination.k8s.io", "v1", "leases")
INGRESSES = GroupVersionResource("networking.k8s.io", "v1", "ingresses")
INGRESS_CLASSES = INGRESSES._replace(resource="ingressclasses")
POD_DISRUPTION_BUDGETS = GroupVersionResource("policy", "v1", "poddisruptionbudgets")
CLUSTER_ROLE_BINDINGS = GroupVersionResource("rbac.authorization.k8s.io", "v1", "clusterrolebindings")
CLUSTER_ROLES = GroupVersionResource("rbac.authorization.k8s.io", "v1", "clusterroles")
ROLE_BINDINGS = GroupVersionResource("rbac.authorization.k8s.io", "v1", "rolebindings")
ROLES = GroupVersionResource("rbac.authorization.k8s.io", "v1", "roles")
PRIORITY_CLASSES = GroupVersionResource("scheduling.k8s.io", "v1", "priorityclasses")
STORAGE_CLASSES = GroupVersionResource("storage.k8s.io", "v1", "storageclasses")
VOLUME_ATTRIBUTES_CLASSES = STORAGE_CLASSES._replace(resource="volumeattributesclasses")
