"""Sorts requests into flows: by who is calling, and by the sort of work that the request line asks for."""

import re
from collections import OrderedDict
from enum import StrEnum
from functools import cached_property

from controlplane.audit.events import Scope
from controlplane.auth import client_certificate, impersonation
from controlplane.auth.identity import ANONYMOUS_NAME
from controlplane.config import proxies
from controlplane.config.keys import Keys
from controlplane.config.options import Config
from controlplane.lifecycle.targets import GROUP
from resources.registry.access import MASTERS
from resources.registry.context import Context

SMALL_BODY_BYTES = 64 * 1024  # A body up to this size is limited by count alone, so large ones cannot exclude it.
_MOST_CREDENTIALS = 16_384

Caller = tuple[str, str]  # the sort of caller, and its name
ADMINISTRATORS: Caller = ("group", MASTERS)
UNIDENTIFIED: Caller = ("", "")

_ACCOUNT = re.compile(r"system:serviceaccount:([^:]+):")
_WATCH = re.compile(rb"(?:^|&)watch=(?:[tT]rue|1)(?:&|$)")
_RESOURCE = re.compile(r"(?:/api/[^/]+|/apis/([^/]+)/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(/[^/])?")
CREDENTIAL_HEADERS = (b"authorization", b"cookie", impersonation.PREFIX)


class Level(StrEnum):
    """A priority level. Each has seats of its own, so none can keep another waiting."""

    PROBES = "probes"
    ADMINISTRATORS = "administrators"
    UNIDENTIFIED = "unidentified"
    LEASES = "leases"
    OBJECTS = "objects"
    WATCHES = "watches"
    BULK = "bulk"


def level_of(scope: Scope, body_size: int) -> Level:
    """For an ordinary caller. A request that costs more than its level suggests is still charged in full."""
    method, path = scope["method"], scope["path"]
    if body_size > SMALL_BODY_BYTES:
        return Level.BULK
    if not (found := _RESOURCE.match(path)):
        return Level.OBJECTS if path.startswith(("/api", "/version")) else Level.BULK
    group, _, resource, is_named = found.groups()
    if method == "GET" and (resource == "watch" or (not is_named and _WATCH.search(scope["query_string"]))):
        return Level.WATCHES
    if group == GROUP or not (is_named or method == "POST"):
        return Level.BULK
    return Level.LEASES if group == "coordination.k8s.io" else Level.OBJECTS


def targets_of(scope: Scope) -> tuple[tuple[str, ...], ...]:
    """A request's method and resource in its namespace, and then in any namespace."""
    found = _RESOURCE.match(scope["path"])
    namespace, resource = (found[2] or "", found[3]) if found else ("", scope["path"])
    return (scope["method"], resource, namespace), (scope["method"], resource)


def caller_of(context: Context, scope: Scope, config: Config) -> Caller:
    """Whoever may edit a namespace can make and impersonate its service accounts, so neither gains a further share."""
    user = context.user
    if context.impersonator and MASTERS not in context.impersonator.groups:
        user = context.impersonator
    if MASTERS in user.groups:
        return ADMINISTRATORS
    if user.name == ANONYMOUS_NAME:
        return stranger(scope, config)
    account = _ACCOUNT.match(user.name)
    return ("namespace", account[1]) if account else ("user", user.name)


def stranger(scope: Scope, config: Config) -> Caller:
    """Callers who are not signed in differ by their address, so that one cannot keep the others from signing in."""
    return "address", proxies.network_of(proxies.route(scope, config.trusted_proxies)[0])


def fingerprint_of(scope: Scope, headers: tuple[bytes, ...] = CREDENTIAL_HEADERS) -> int | None:
    """Of a request's credentials, if it has any."""
    values = [header for header in scope["headers"] if header[0].startswith(headers)]
    if certificate := scope.get(client_certificate.SCOPE_KEY):
        values.append(("certificate", certificate.digest))
    return hash(tuple(map(tuple, values))) if values else None


class RecentCallers:
    """Whom credentials stood for when they were last used. It chooses a queue, and never authenticates."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._callers: OrderedDict[int | None, Caller] = OrderedDict()

    @cached_property
    def _admin(self) -> int | None:
        """The keys are loaded only when the server starts."""
        return fingerprint_of({"headers": [(b"authorization", f"Bearer {self._keys.admin_token}".encode())]})

    def guess(self, fingerprint: int | None) -> Caller:
        if fingerprint == self._admin:
            return ADMINISTRATORS
        if caller := self._callers.get(fingerprint):
            self._callers.move_to_end(fingerprint)
        return caller or UNIDENTIFIED

    def remember(self, fingerprint: int | None, caller: Caller) -> None:
        if fingerprint is not None:
            self._callers[fingerprint] = caller
            if len(self._callers) > _MOST_CREDENTIALS:
                self._callers.popitem(last=False)
