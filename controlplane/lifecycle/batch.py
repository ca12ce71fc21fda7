"""Many writes as the caller, in one commit or none. Each is authorized, admitted and audited as if it came alone.

A definition is established in the commit that writes it, so its objects can follow it in the same batch.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from controlplane.audit.events import DECISION, Scope, record_uses
from controlplane.context import plane_of
from controlplane.lifecycle.establishing import Establisher
from controlplane.lifecycle.targets import Target
from resources.machinery import names
from resources.machinery.errors import MethodNotAllowed, StatusError
from resources.machinery.meta import Object
from resources.registry.call import Call
from resources.registry.catalog import Catalog
from resources.registry.context import Context
from resources.registry.execution import execute
from resources.registry.options import WriteOptions
from resources.registry.resource import Resource
from resources.storage.transaction import Transaction

T = TypeVar("T")

DRY_RUN = "audit.controlplane/dry-run"

# Admission reads these when it judges the kinds after them.
_FIRST = (
    ("", "Namespace"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("node.k8s.io", "RuntimeClass"),
    ("storage.k8s.io", "StorageClass"),
    ("", "ResourceQuota"),
    ("", "LimitRange"),
    ("", "ServiceAccount"),
    ("rbac.authorization.k8s.io", "ClusterRole"),
    ("rbac.authorization.k8s.io", "Role"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io", "RoleBinding"),
    ("", "Secret"),
    ("", "ConfigMap"),
)
_RANKS = {kind: position for position, kind in enumerate(_FIRST)}
_ABANDONED = {"code": 424, "status": "Failure", "message": "the writes that it belongs with were not committed"}


def rank(api_version: str, kind: str) -> int:
    """Write the lowest first."""
    return _RANKS.get((api_version.rpartition("/")[0], kind), len(_RANKS))


@dataclass
class _Use:
    context: Context
    status: Object


class AtomicWrites:
    def __init__(self, context: Context, transaction: Transaction, dry_run: bool) -> None:
        self.transaction, self.dry_run = transaction, dry_run
        self.uses: list[_Use] = []
        self.context = replace(context, catalog=plane_of(context).catalog())
        self._establisher = Establisher()
        self._defined: dict[str, tuple[Resource, ...]] = {}  # and not yet in the catalog

    @property
    def catalog(self) -> Catalog:
        """With the kinds that the batch has defined so far."""
        if self._defined:
            self.context.catalog, self._defined = self.context.catalog.replacing(self._defined), {}
        return self.context.catalog

    def resource_for(self, api_version: str, kind: str) -> Resource | None:
        found = self.context.catalog.for_kind(api_version, kind)
        return found if found and not found.definition else self.catalog.for_kind(api_version, kind)

    @contextmanager
    def write(self, verb: str, target: Target, options: WriteOptions | None = None) -> Iterator[Call]:
        """The call for one verb of the registry. If the block raises, nothing of it stays, and the batch can go on."""
        resource, key = target
        is_definition = resource.name == names.CUSTOM_RESOURCE_DEFINITIONS
        # The name in a create is not known to RBAC, so a grant that is limited to names does not allow one.
        access = target.access(verb)._replace(name="") if verb == "create" else target.access(verb)
        catalog = self.context.catalog if is_definition else self.catalog
        annotations = {DECISION: "forbid"} | ({DRY_RUN: "All"} if self.dry_run else {})
        context = replace(self.context, catalog=catalog, access=access, annotations=annotations, warnings=[])
        options = replace(options or WriteOptions(), dry_run=("All",) if self.dry_run else ())
        use = _Use(context, {"code": 201 if verb == "create" else 200})
        self.uses.append(use)
        try:
            context.check_deadline()
            context.require(access)
            annotations[DECISION] = "allow"
            if verb not in resource.verbs:
                raise MethodNotAllowed(f"{resource.name.group_resource} does not take the verb {verb}", {})
            with self.transaction.savepoint():
                call = Call(context, self.transaction, resource, key, None, options)
                yield call
                if is_definition:
                    self._defined[key.name] = self._establisher.establish(call)
        except StatusError as error:
            use.status = error.status
            raise


def run(context: Context, work: Callable[[AtomicWrites], T], *, dry_run: bool = False, scope: Scope | None = None) -> T:
    """Commit all that `work` writes, unless it raises. It may run again. `scope` is the request that asked for it."""
    received, committed = time.time(), False
    uses: list[_Use] = []

    def attempt(transaction: Transaction) -> T:
        nonlocal uses
        batch = AtomicWrites(context, transaction, dry_run)
        uses = batch.uses
        return work(batch)

    try:
        result = execute(context, attempt, dry_run=dry_run)
        committed = True
        return result
    finally:
        outcomes = ((use.context, use.status if committed or use.status["code"] >= 400 else _ABANDONED) for use in uses)
        record_uses(plane_of(context), outcomes, received, scope)
