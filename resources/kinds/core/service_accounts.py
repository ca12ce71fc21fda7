"""ServiceAccount."""

from collections.abc import Iterator

from resources.kinds.cells import length_at
from resources.kinds.kind import Kind
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import SERVICE_ACCOUNTS
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

_MOUNTABLE_SECRETS = "kubernetes.io/enforce-mountable-secrets"


class ServiceAccountStrategy(Strategy):
    # Cached, so that the watches of an account that is deleted end.
    options = Options(namespaced=True, return_deleted_object=True, finalizers_need_domain=True, cached=True)

    def prepare_for_create(self, obj: Object) -> None:
        if "secrets" in obj:  # only the name counts: an account cannot point into another namespace
            obj["secrets"] = [{"name": secret["name"]} if "name" in secret else {} for secret in obj["secrets"]]

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        self.prepare_for_create(obj)

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        if _MOUNTABLE_SECRETS in meta.annotations(obj):
            yield f"metadata.annotations[{_MOUNTABLE_SECRETS}]: deprecated; keep secrets apart by namespace"

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        if _MOUNTABLE_SECRETS not in meta.annotations(old):
            yield from self.warnings_on_create(obj)


_COLUMNS = (NAME, Column("Secrets", length_at("secrets"), "How many secrets it lists."), AGE)

KINDS = [Kind(SERVICE_ACCOUNTS, ServiceAccountStrategy(), _COLUMNS)]
