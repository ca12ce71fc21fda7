"""Keeps objects out of namespaces that are missing or being deleted, and keeps the system's namespaces in place."""

from admission.plugin import MutatingPlugin
from resources.machinery.errors import AlreadyExists, Forbidden, NotFound
from resources.machinery.names import NAMESPACES, GroupVersionResource
from resources.registry.context import Attributes, Operation
from resources.storage.query import Query, any_of, none_of

# A review stores nothing, and its answer must not tell whether a namespace exists.
LOCAL_REVIEWS = GroupVersionResource("authorization.k8s.io", "v1", "localsubjectaccessreviews")
STORED_NAMESPACES = NAMESPACES.group_resource


class NamespaceLifecycle(MutatingPlugin):
    """It runs in the mutating phase so that its refusal comes before any other."""

    operations = frozenset({Operation.CREATE, Operation.DELETE})
    reads = frozenset({NAMESPACES})
    defaults = {"immortalNamespaces": ["default", "kube-system", "kube-public"]}

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        if operation is Operation.DELETE:
            return resource == NAMESPACES
        return resource != LOCAL_REVIEWS and super().handles(operation, resource, subresource)

    def admit(self, attributes: Attributes) -> bool:
        if attributes.operation is Operation.DELETE:
            if attributes.name in self.configuration["immortalNamespaces"]:
                raise Forbidden.of(NAMESPACES, attributes.name, "this namespace may not be deleted")
        elif attributes.resource == NAMESPACES:
            if attributes.context.plane.empties_namespaces:
                _require_nothing_left(attributes)
        elif attributes.namespace:
            _require_active_namespace(attributes)
        return False


def _require_active_namespace(attributes: Attributes) -> None:
    namespace, transaction = attributes.namespace, attributes.transaction
    if transaction.holds(any_of(Query(STORED_NAMESPACES, "", namespace, terminating=False))):
        return
    if not transaction.holds(any_of(Query(STORED_NAMESPACES, "", namespace))):
        raise NotFound.of(NAMESPACES, namespace)
    cause = {
        "reason": "NamespaceTerminating",
        "message": f"namespace {namespace} is being terminated",
        "field": "metadata.namespace",
    }
    why = f"unable to create new content in namespace {namespace} because it is being terminated"
    raise Forbidden.of(attributes.resource, attributes.name, why, [cause])


def _require_nothing_left(attributes: Attributes) -> None:
    """A namespace that was forced out is emptied afterwards. Its successor must not inherit what it held."""
    name, transaction = attributes.name, attributes.transaction
    if not name or transaction.holds(none_of(Query(namespace=name))):
        return
    if transaction.holds(none_of(Query(STORED_NAMESPACES, "", name))):
        raise AlreadyExists.of(NAMESPACES, name, terminating=True)
