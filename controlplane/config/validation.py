"""Judges the setting CONTROLPLANE. Each fault is one line that names its key."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import Promise

from controlplane.config import controllers, proxies
from controlplane.config.profiles import PROFILES
from controlplane.config.variables import MOST_SIMULATED_NODES
from resources.machinery import service_ranges, webhooks
from resources.machinery.gates import FeatureGates

Rule = Callable[[Any], object]  # It raises ValueError or ImproperlyConfigured for a wrong value.
LOGO_TYPES = {".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg", ".webp": "image/webp"}


def _must_be(wanted: str, fits: Callable[[Any], object]) -> Rule:
    def rule(value: Any) -> None:
        if not fits(value):
            raise ValueError(f"must be {wanted}, not {value!r}")

    return rule


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and _is_text(text := os.fspath(value)) and "\0" not in str(text)


def _logo(value: Any) -> None:
    _PATH(value)
    if (file := Path(value).expanduser()).suffix.lower() not in LOGO_TYPES or not os.path.isfile(file):
        raise ValueError(f"must be the path of a file that exists and ends in {' or '.join(LOGO_TYPES)}, not {value!r}")


def _feature_gates(value: Any) -> None:
    _must_be("a string such as 'DryRun=false'", lambda value: isinstance(value, str))(value)
    FeatureGates.parse(value)


def _controllers(value: Any) -> None:
    _NAMES(value)
    controllers.switched_off(value)


def _redis_url(value: Any) -> None:
    if not isinstance(value, str):
        raise ValueError("must be a string")  # The value is not shown, since it may hold a password.
    if value:
        from controlplane.config.redis_url import check  # It imports redis-py, which is slow.

        check(value)


def _secret(value: Any) -> None:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError("must be one line of text")


def _matching(wanted: str, pattern: str) -> Rule:
    return _must_be(wanted, lambda value: isinstance(value, str) and re.fullmatch(pattern, value))


def _webhook_services(value: Any) -> None:
    _DICT(value)
    for service, address in value.items():
        webhooks.parse_services(f"{service}={address}")


def _authentication_configuration(value: Any) -> None:
    from controlplane.config.authentication import parse  # It imports pydantic, which is slow.

    parse(value)


def _proxy_addresses(value: Any) -> None:
    _NAMES(value)
    for each in value:
        if ip_network(each).prefixlen == 0:
            raise ValueError(f"{each} would let anyone claim any name; give the proxy's own address")


def _header_names(value: Any) -> None:
    _NAMES(value)
    for each in value:
        _must_be("the name of a header", re.compile("[A-Za-z0-9-]+").fullmatch)(each)


def _trusted_proxies(value: Any) -> None:
    _NAMES(value)
    proxies.networks(tuple(value))


def _issuers(value: Any) -> None:
    _NAMES(value)
    for issuer in value:
        _must_be("names, or URLs with no query or fragment", _ISSUER.fullmatch)(issuer)
    _must_be("free of repeats", lambda value: len(set(value)) == len(value))(value)


_ISSUER = re.compile(r"[^\s:]+|[a-z][a-z0-9+.-]*:(//)?[^\s/?#][^\s?#]*")
_DICT = _must_be("a dict", lambda value: isinstance(value, Mapping))
_NAMES = _must_be("a list of names", lambda value: isinstance(value, list | tuple) and all(map(_is_text, value)))
_PATH = _must_be("a path", _is_path)
_SECONDS = _must_be("a number of seconds above 0", lambda value: type(value) in (int, float) and 0 < value < math.inf)
_SWITCH = _must_be("True or False", lambda value: isinstance(value, bool))
RULES: dict[str, Rule] = {
    "TITLE": _must_be("a string that is not empty", lambda value: isinstance(value, Promise) or _is_text(value)),
    "LOGO": _logo,
    "PROFILE": _must_be(" or ".join(PROFILES), lambda value: _is_text(value) and value in PROFILES),
    "DATABASE": _must_be("an alias in DATABASES", _is_text),
    "DATA_DIR": _PATH,
    "KEYS_DIR": _PATH,
    "AUDIT_LOG": _PATH,
    "REDIS_URL": _redis_url,
    "FEATURE_GATES": _feature_gates,
    "CONTROLLERS": _controllers,
    "SERVICE_CLUSTER_IP_RANGE": service_ranges.cluster_ips,
    "SERVICE_NODE_PORT_RANGE": service_ranges.node_ports,
    "EXTENSIONS": _NAMES,
    "ADMISSION_PLUGINS": _NAMES,
    "ENABLED_ADMISSION_PLUGINS": _NAMES,
    "DISABLED_ADMISSION_PLUGINS": _NAMES,
    "ADMISSION_CONFIGURATION": _DICT,
    "AUTHENTICATION_CONFIGURATION": _authentication_configuration,
    "AUTHENTICATORS": _NAMES,
    "REQUESTHEADER_ALLOWED_ADDRESSES": _proxy_addresses,
    "REQUESTHEADER_USERNAME_HEADERS": _header_names,
    "REQUESTHEADER_UID_HEADERS": _header_names,
    "REQUESTHEADER_GROUP_HEADERS": _header_names,
    "REQUESTHEADER_EXTRA_HEADERS_PREFIX": _header_names,
    "WEBHOOK_SERVICES": _webhook_services,
    "EXTERNAL_URL": lambda value: value == "" or proxies.external_url(value),
    "TRUSTED_PROXIES": _trusted_proxies,
    "SERVICE_ACCOUNT_ISSUERS": _issuers,
    "SERVICE_ACCOUNT_SIGNING_KEY_FILE": _PATH,
    "SERVICE_ACCOUNT_KEY_FILES": _must_be(
        "a list of paths", lambda value: isinstance(value, list | tuple) and all(map(_is_path, value))
    ),
    "OIDC_CLIENT_ID": _matching("a string of ASCII", "[ -~]*"),
    "OIDC_CLIENT_SECRET": _secret,
    "OIDC_ISSUER_URL": _matching("an https:// URL", "(https://[!-~]+)?"),
    "OIDC_SCOPES": _NAMES,
    "SSO_SESSION_SECONDS": _SECONDS,
    "SIMULATED_NODES": _must_be(
        f"a whole number from 0 to {MOST_SIMULATED_NODES}",
        lambda value: type(value) is int and 0 <= value <= MOST_SIMULATED_NODES,
    ),
    "SIMULATE_WORKLOADS": _SWITCH,
    "WATCH_RETENTION_SECONDS": _SECONDS,
    "HISTORY_SECONDS": _SECONDS,
    "HISTORY_BYTES": _must_be("a whole number of bytes", lambda value: type(value) is int and value >= 0),
    "EVENT_TTL_SECONDS": _SECONDS,
    "SHUTDOWN_GRACE_SECONDS": _SECONDS,
}


def faults(given: Mapping[Any, Any]) -> Iterator[str]:
    """A key whose value is None has its default."""
    for key, value in given.items():
        if key not in RULES:
            yield f"CONTROLPLANE has no key {key!r}; its keys are {', '.join(RULES)}"
        elif value is not None:
            try:
                RULES[key](value)
            except (ValueError, ImproperlyConfigured) as error:
                yield f"CONTROLPLANE[{key!r}]: {' '.join(str(error).split())}"
    for name, profile in PROFILES.items():
        for key, subject in ("SIMULATED_NODES", "nodes"), ("SIMULATE_WORKLOADS", "workloads"):
            if given.get("PROFILE") == name and given.get(key) and not profile.has_nodes:
                yield f"the profile {name} serves no nodes or pods, so it cannot simulate {subject}"
