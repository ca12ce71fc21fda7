"""Roles and their bindings."""

from resources.kinds.kind import Kind
from resources.kinds.rbac.bindings import COLUMNS, BindingStrategy
from resources.kinds.rbac.roles import RoleStrategy
from resources.machinery.names import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES

KINDS = [
    Kind(ROLES, RoleStrategy(namespaced=True)),
    Kind(CLUSTER_ROLES, RoleStrategy(namespaced=False)),
    Kind(ROLE_BINDINGS, BindingStrategy(namespaced=True), COLUMNS),
    Kind(CLUSTER_ROLE_BINDINGS, BindingStrategy(namespaced=False), COLUMNS),
]
