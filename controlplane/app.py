"""One control plane: its store, catalog, admission chain, authorizer and controllers. Two of them share nothing."""

import contextlib
import copy
import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from admission import chain
from controlplane.audit.log import AuditLog
from controlplane.auth.account_issuer import AccountIssuer
from controlplane.auth.authentication import Authenticator
from controlplane.auth.default_roles import ensure_default_roles
from controlplane.auth.rbac import RbacAuthorizer
from controlplane.config.controllers import doubts, switched_off
from controlplane.config.keys import Keys
from controlplane.config.options import Config
from controlplane.config.profiles import ADMISSION_PLUGIN_NAMES, PROFILES
from controlplane.config.variables import MOST_SIMULATED_NODES
from controlplane.database import encryption, preparation
from controlplane.extensions import loading
from controlplane.metrics import Metrics
from controlplane.workqueue.controller import Controller
from controlplane.workqueue.manager import Manager
from resources.client import Client
from resources.deletion.finalizers import NAMESPACE_CONTENTS
from resources.kinds.catalog import built_in_resources
from resources.kinds.core.services.allocation import API_SERVICE, Pools
from resources.kinds.core.services.strategy import ServiceStrategy
from resources.kinds.custom.catalog import CustomKind, CustomKinds
from resources.kinds.scheduling import SYSTEM_PRIORITIES, is_system_class
from resources.machinery import meta
from resources.machinery.errors import AlreadyExists, Invalid
from resources.machinery.gates import FeatureGates
from resources.machinery.names import (
    CUSTOM_RESOURCE_DEFINITIONS,
    NAMESPACES,
    NODES,
    PRIORITY_CLASSES,
    SERVICES,
    ObjectKey,
)
from resources.registry.access import MASTERS, User
from resources.registry.catalog import Catalog
from resources.registry.context import Admission, Context, new_request_id
from resources.registry.resource import Resource
from resources.storage import reads
from resources.storage.backends import Backend
from resources.storage.backends.borrowed import Borrowed
from resources.storage.encryption import Keyring
from resources.storage.object_cache import Derived, ObjectCache
from resources.storage.query import Query
from resources.storage.store import Store

SYSTEM_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")

logger = logging.getLogger(__name__)


class ControlPlane:
    """Building one touches neither the disk nor the database, and starts no thread. `start` makes it fit for use."""

    def __init__(self, config: Config, backend: Backend | None = None) -> None:
        self.config, self.webhook_services = config, config.webhook_services
        self.profile = PROFILES[config.profile]
        self.gates = FeatureGates.parse(config.feature_gates)
        self.collects_garbage = True
        self._switched_off = switched_off(config.controllers)
        self.empties_namespaces = NAMESPACE_CONTENTS.controller not in self._switched_off
        self._service_pools = Pools(config.service_cluster_ip_range, config.service_node_port_range)
        self.keys = Keys(config.keys_dir)
        self.account_issuer = AccountIssuer(config, self.keys)
        self.store = Store(backend or backend_for(config), Keyring(config.keys_dir / "encryption.keys"))
        self.audit_log = AuditLog(config.audit_log, config.data_dir)
        self.metrics = Metrics(config.data_dir / "metrics")
        self.authenticator, self.authorizer = Authenticator(self), RbacAuthorizer(self.store)
        self.admission: chain.Chain = chain.NotYetLoaded(())
        self.custom_kinds = CustomKinds(config.webhook_services)
        self.manager = Manager(self)
        self.shutting_down = threading.Event()  # It is not set when one worker process replaces another.
        self._refresh = self.store.refresh
        definitions = ObjectCache(self.store, CUSTOM_RESOURCE_DEFINITIONS.group_resource, self.custom_kinds.of)
        self._catalog = Derived(self._catalog_with, definitions)
        self._starting, self.is_started = threading.RLock(), False

    def start(self, *, migrate: bool = False) -> None:
        """Check the database and the keys, and then `load`. Only the first call does anything.

        Raises ImproperlyConfigured.
        """
        if self.is_started:
            return
        with self._starting:
            if not self.is_started:
                with preparation.starting_alone(self):
                    self.audit_log.prepare()
                    self.keys.load()
                    self.account_issuer.load(self.authenticator.issuers)
                    (preparation.migrate if migrate else preparation.require_migrated)(self)
                    preparation.restore_counter(self)
                    encryption.prepare(self)
                    self.load()

    def load(self) -> None:
        """Load the extensions and the admission plugins, and make the first objects. Raises ImproperlyConfigured."""
        config, client = self.config, self.system_client("apiserver", manager="kube-apiserver")
        self.admission = chain.Chain(())  # The plugins use their client as they are built.
        try:
            self._require_no_unserved_objects()
            additions = loading.load(self)
            _ = self.authenticator.classes  # so that a wrong name stops the start
            # These come before the plugins, so that no webhook, policy or quota can keep the server from starting.
            client.atomically(_create_system_namespaces)
            client.atomically(ensure_default_roles)
            if self.profile.serves(PRIORITY_CLASSES):
                client.atomically(_create_system_priority_classes)
            if self.profile.serves(SERVICES):
                with contextlib.suppress(AlreadyExists, Invalid):  # Invalid: a user's service has taken the address.
                    client.create(SERVICES, _kubernetes_service(self._service_pools))
            self.admission = chain.load_chain(
                self.profile.plugins_with(config.admission_plugins, config.enabled_admission_plugins),
                config.disabled_admission_plugins,
                config.admission_configuration,
                client,
                additions,
                enabled_names=config.enabled_admission_plugins,
                built_in_names=ADMISSION_PLUGIN_NAMES,
            )
        except BaseException:
            self.admission = chain.NotYetLoaded(())
            vars(self).pop("controllers", None)  # A later attempt adds the extensions' controllers again.
            raise
        for doubt in doubts(config.controllers, simulates_workloads=config.simulate_workloads):
            logger.warning("%s", doubt)
        self.is_started = True

    def close(self) -> None:
        """Stop the controllers, and let go of the threads and files, in a process that goes on without them."""
        self.manager.stop()
        self.store.follower.stop()
        self.store.close()

    def catalog(self) -> Catalog:
        """What is served at this moment. Every request begins here, which brings all object caches up to date."""
        self._refresh()
        return self._catalog.current()

    def new_context(
        self, user: User, admission: Admission | None = None, request_id: str = "", manager: str = "unknown"
    ) -> Context:
        return Context(
            plane=self,
            user=user,
            catalog=self.catalog(),
            admission=admission or self.admission,
            authorizer=self.authorizer,
            request_id=request_id or new_request_id(),
            default_manager=manager,
        )

    def system_client(self, name: str, cause: str = "", manager: str = "kube-controller-manager") -> Client:
        """A client that may do anything, for the part of the server with this name."""
        user = User(f"system:controller:{name}", (MASTERS, "system:authenticated"))
        return Client(self, partial(self.new_context, user, manager=manager), cause)

    def joining_transaction(self) -> "ControlPlane":
        """This control plane, with reads and writes inside the calling thread's `transaction.atomic`, if it is in one.

        The object caches go on showing what is committed, since that transaction may yet be rolled back.
        """
        if not self.store.connection.in_atomic_block or isinstance(self.store.backend, Borrowed):
            return self
        joined = copy.copy(self)
        joined.store = Store(Borrowed(self.store.backend), self.store.keyring)
        return joined

    @cached_property
    def controllers(self) -> dict[str, Controller]:
        """By name. The dispatcher and every worker must know the same ones."""
        # Only a process that runs them, or that has extensions with controllers, pays for these imports.
        from controlplane import controllers, simulation
        from controlplane.lifecycle.restore import controller as restore

        simulating = simulation.controllers(self.config) if self.profile.has_nodes else ()
        built_in = (*controllers.built_in(self.profile), *restore.controllers(), *simulating)
        return {each.name: each for each in built_in if each.name not in self._switched_off}

    def readiness_checks(self) -> Mapping[str, Callable[[], bool]]:
        return {
            "database": self.store.serves_reads,
            "disk": self.store.has_room,
            "writes": self.store.takes_writes,
            "shutdown": lambda: not self.shutting_down.is_set(),
            **self.admission.readiness_checks(),
        }

    @cached_property
    def _served(self) -> list[Resource]:
        services = ServiceStrategy(self._service_pools)
        served = (each for each in _built_in() if self.profile.serves(each.name))
        return [replace(each, strategy=services) if each.name == SERVICES else each for each in served]

    def _catalog_with(self, custom_kinds: Mapping[str, CustomKind]) -> Catalog:
        return Catalog([*self._served, *(each for kind in custom_kinds.values() for each in kind.resources)])

    def _require_no_unserved_objects(self) -> None:
        """Nobody could reach such objects, and they would keep their namespaces and owners from being deleted."""
        unserved = {each.storage_name for each in _built_in() if not self.profile.serves(each.name)}
        if unserved:  # A definition may serve a kind under the name of a built-in one.
            defined = reads.paths(self.store, Query(CUSTOM_RESOURCE_DEFINITIONS.group_resource))
            unserved -= {ObjectKey.parse(path).name for _, path in defined}
        if held := sorted(name for name in unserved if _has_objects_of_users(self.store, name)):
            raise ImproperlyConfigured(
                f"the store holds {', '.join(held)}, which the profile {self.config.profile} does not serve;"
                " start with the profile kubernetes, and delete them before you switch"
            )


def backend_for(config: Config) -> Backend:
    if config.database not in connections:
        raise ImproperlyConfigured(f"CONTROLPLANE names the database {config.database!r}, which DATABASES lacks")
    match vendor := connections[config.database].vendor:
        case "postgresql":
            from resources.storage.backends.postgresql import PostgreSql

            return PostgreSql(config.database)
        case "sqlite":
            from resources.storage.backends.sqlite import Sqlite

            return Sqlite(config.database, config.data_dir)
    raise ImproperlyConfigured(f"the database {config.database!r} is {vendor}, and must be SQLite or PostgreSQL")


@cache
def _built_in() -> tuple[Resource, ...]:
    """They never change, so every control plane can use the same ones."""
    return built_in_resources("controlplane.auth.kinds")


def _has_objects_of_users(store: Store, resource: str) -> bool:
    """The service `kubernetes`, the system classes and simulated nodes are the server's, unless something waits."""
    # One more than the server can have made is enough to tell.
    for row in reads.select(store, Query(resource), MOST_SIMULATED_NODES + 1):
        if resource == NODES.group_resource:
            from controlplane.simulation import nodes

            is_own = bool(nodes.number_of(row.key.name)) and meta.labels(row.parse()).get(nodes.LABEL) == "true"
        elif resource == PRIORITY_CLASSES.group_resource:
            is_own = is_system_class(row.parse())
        else:
            is_own = resource == SERVICES.group_resource and row.key == API_SERVICE
        if not is_own or row.parse()["metadata"].keys() & {"deletionTimestamp", "ownerReferences"}:
            return True
    return False


def _kubernetes_service(pools: Pools) -> meta.Object:
    labels = {"component": "apiserver", "provider": "kubernetes"}
    return {
        "metadata": {"namespace": API_SERVICE.namespace, "name": API_SERVICE.name, "labels": labels},
        "spec": {"clusterIP": str(pools.network[1]), "ports": [{"name": "https", "port": 443, "targetPort": 6443}]},
    }


def _create_system_priority_classes(client: Client) -> None:
    for name, value in SYSTEM_PRIORITIES.items():
        if client.get_or_none(PRIORITY_CLASSES, ObjectKey("", name)) is None:
            client.create(PRIORITY_CLASSES, {"metadata": {"name": name}, "value": value})


def _create_system_namespaces(client: Client) -> None:
    for name in SYSTEM_NAMESPACES:
        if client.get_or_none(NAMESPACES, ObjectKey("", name)) is None:
            client.create(NAMESPACES, {"metadata": {"name": name}})
