"""Who is making a request, and what admission is told about each of its writes."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from resources.machinery.errors import Timeout
from resources.machinery.gates import FeatureGates
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource
from resources.registry.access import Access, Authorizer, User
from resources.registry.catalog import Catalog
from resources.registry.options import DeleteOptions, WriteOptions

if TYPE_CHECKING:
    from resources.storage.store import Store
    from resources.storage.transaction import Transaction


def new_request_id() -> str:
    """A UUID of version 7. It begins with the time, so the log's indexes of these ids grow at their ends."""
    time_part, rest = f"{time.time_ns() // 1_000_000:012x}", os.urandom(9).hex()
    return f"{time_part[:8]}-{time_part[8:]}-7{rest[:3]}-a{rest[3:6]}-{rest[6:]}"


class Operation(StrEnum):
    CREATE = "CREATE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"


@dataclass(kw_only=True, slots=True)
class Attributes:
    """One write, as admission sees it. A mutating plugin changes `object` in place."""

    operation: Operation
    resource: GroupVersionResource
    subresource: str
    kind: GroupVersionKind
    namespace: str
    name: str  # empty while a create's name is yet to be generated
    object: Object  # empty for a delete
    old_object: Object  # empty for a create
    options: WriteOptions | DeleteOptions
    context: "Context"
    transaction: "Transaction"  # takes guards and further writes, which commit with this one
    is_restore: bool = False  # a create that brings back a built-in object, with all that admission once gave it

    @property
    def user(self) -> User:
        return self.context.user

    @property
    def dry_run(self) -> bool:
        return bool(self.options.dry_run)


class Admission(Protocol):
    def admit(self, attributes: Attributes) -> bool:
        """Run the mutating plugins. Returns whether any of them may have changed the object."""

    def validate(self, attributes: Attributes) -> None:
        """Run the validating plugins."""


class Plane(Protocol):
    """What the verbs need of the control plane that they run in."""

    store: "Store"
    gates: FeatureGates
    webhook_services: Mapping[str, str]
    collects_garbage: bool  # If not, a delete records no propagation policy, as with --enable-garbage-collector=false.
    empties_namespaces: bool  # whether the namespace controller runs


@dataclass(kw_only=True, slots=True)
class Context:
    plane: Plane
    user: User
    catalog: Catalog
    admission: Admission
    authorizer: Authorizer
    impersonator: User | None = None  # who is really calling, if not `user`
    access: Access | None = None  # what a request over HTTP asked for
    delete_options: DeleteOptions | None = None  # of a delete over HTTP
    default_manager: str = "unknown"  # of the fields that a write with no `fieldManager` sets
    created_name: str = ""  # of a create, whose path has none
    binds_with_labels: bool = False  # whether a Binding's labels go to its pod, which admission decides
    annotations: dict[str, str] = field(default_factory=dict)  # for the audit record
    request_id: str = field(default_factory=new_request_id)
    cause: str = ""  # the id of the request that set off a controller's work
    deadline: float | None = None  # on the monotonic clock
    is_abandoned: bool = False  # by its client
    outlives_client: bool = False  # for work of several commits, which a hang-up would leave half done
    warnings: list[str] = field(default_factory=list)
    steps: list[tuple[str, float]] = field(default_factory=list)  # and when each ended, on the monotonic clock

    @property
    def store(self) -> "Store":
        return self.plane.store

    def allows(self, access: Access) -> bool:
        return self.authorizer.allows(self.user, access)

    def require(self, access: Access) -> None:
        if not self.authorizer.allows(self.user, access):
            raise access.refusal(self.user)

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def finished(self, step: str) -> None:
        """Count the time since the last step towards this one."""
        self.steps.append((step, time.monotonic()))

    def check_deadline(self) -> None:
        """Long loops call this, so that work stops when its time is up or its client has gone."""
        if (self.is_abandoned and not self.outlives_client) or (
            self.deadline is not None and time.monotonic() > self.deadline
        ):
            raise Timeout.of_request()
