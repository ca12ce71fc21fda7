"""Joins the layers: the catalog, the admission chain, and the client through which the server itself writes."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from functools import cache, partial

from django.conf import settings

from admission import chain
from controlplane.auth.default_roles import ensure_default_roles
from controlplane.auth.rbac import authorizer
from controlplane.extensions import loading
from resources.client import Client
from resources.kinds.catalog import built_in_resources
from resources.kinds.custom.catalog import CustomKind, custom_kind
from resources.machinery import gates, webhooks
from resources.machinery.errors import AlreadyExists, Invalid
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES, SERVICES, ObjectKey
from resources.registry.access import MASTERS, User
from resources.registry.catalog import Catalog
from resources.registry.context import Admission, Context, new_request_id
from resources.registry.resource import Resource
from resources.storage import mirror
from resources.storage.store import store

SYSTEM_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")
_KUBERNETES_SERVICE = {
    "metadata": {
        "namespace": "default",
        "name": "kubernetes",
        "labels": {"component": "apiserver", "provider": "kubernetes"},
    },
    "spec": {"clusterIP": "10.96.0.1", "ports": [{"name": "https", "port": 443, "targetPort": 6443}]},
}

shutting_down = threading.Event()  # Set when the whole server stops, and not when one worker replaces another.


@cache
def _built_in() -> tuple[Resource, ...]:
    return built_in_resources("controlplane.auth.kinds")


def _catalog_with(custom_kinds: Mapping[str, CustomKind]) -> Catalog:
    return Catalog([*_built_in(), *(each for kind in custom_kinds.values() for each in kind.resources)])


_catalog = mirror.Derived(_catalog_with, mirror.Mirror(CUSTOM_RESOURCE_DEFINITIONS.group_resource, custom_kind))


def catalog() -> Catalog:
    """What is served at this moment. Every request begins here, which brings all the mirrors up to date."""
    mirror.refresh()
    return _catalog.current()


def new_context(
    user: User, admission: Admission | None = None, request_id: str = "", manager: str = "unknown"
) -> Context:
    return Context(
        user=user,
        catalog=catalog(),
        admission=admission or chain.installed(),
        authorizer=authorizer,
        request_id=request_id or new_request_id(),
        default_manager=manager,
    )


def system_client(name: str, cause: str = "", manager: str = "kube-controller-manager") -> Client:
    """A client that may do anything, for the part of the server with this name."""
    user = User(f"system:controller:{name}", (MASTERS, "system:authenticated"))
    return Client(partial(new_context, user, manager=manager), cause)


def start_up() -> None:
    """Prepare a process to serve or to run controllers, extensions included. Raises ImproperlyConfigured."""
    gates.configure(settings.FEATURE_GATES)
    webhooks.configure(settings.WEBHOOK_SERVICES)
    client = system_client("apiserver", manager="kube-apiserver")
    chain.install(chain.Chain(()))  # The plugins use their client as they are built.
    additions = loading.load(settings.EXTENSIONS, lambda name: system_client(name, manager=name))
    # These come before the plugins, so that no webhook, policy or quota can keep the server from starting.
    client.atomically(ensure_default_roles)
    client.atomically(_create_system_namespaces)
    with contextlib.suppress(AlreadyExists, Invalid):  # Invalid: a user's service has taken the address.
        client.create(SERVICES, _KUBERNETES_SERVICE)
    chain.install(
        chain.load_chain(
            settings.ADMISSION_PLUGINS,
            settings.DISABLED_ADMISSION_PLUGINS,
            settings.ADMISSION_CONFIGURATION,
            client,
            additions,
        )
    )


def readiness_checks() -> Mapping[str, Callable[[], bool]]:
    return {
        "database": lambda: store.revision() > 0,
        "disk": store.has_room,
        "writes": store.takes_writes,
        "shutdown": lambda: not shutting_down.is_set(),
        **chain.installed().readiness_checks(),
    }


def _create_system_namespaces(client: Client) -> None:
    for name in SYSTEM_NAMESPACES:
        if client.get_or_none(NAMESPACES, ObjectKey("", name)) is None:
            client.create(NAMESPACES, {"metadata": {"name": name}})
