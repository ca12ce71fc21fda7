"""Reads the `CONTROLPLANE_` variables, which flags also set. A bad value raises ImproperlyConfigured."""

import math
import os
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from controlplane.config import controllers
from controlplane.config.profiles import PROFILES
from resources.machinery import documents, gates, service_ranges, webhooks
from resources.machinery.errors import StatusError

MOST_SIMULATED_NODES = 100


class Variable(StrEnum):
    ADMISSION_CONTROL_CONFIG_FILE = "CONTROLPLANE_ADMISSION_CONTROL_CONFIG_FILE"
    AUDIT_LOG = "CONTROLPLANE_AUDIT_LOG"
    AUTHENTICATION_CONFIG = "CONTROLPLANE_AUTHENTICATION_CONFIG"
    AUTHENTICATORS = "CONTROLPLANE_AUTHENTICATORS"
    CERTIFICATE_SECONDS = "CONTROLPLANE_CERTIFICATE_SECONDS"
    CLIENT_CA_FILE = "CONTROLPLANE_CLIENT_CA_FILE"
    CONTROLLERS = "CONTROLPLANE_CONTROLLERS"
    DATA_DIR = "CONTROLPLANE_DATA_DIR"
    DEV_PORT_FILE = "CONTROLPLANE_DEV_PORT_FILE"  # `dev` sets it for the servers that it starts.
    DISABLE_ADMISSION_PLUGINS = "CONTROLPLANE_DISABLE_ADMISSION_PLUGINS"
    ENABLE_ADMISSION_PLUGINS = "CONTROLPLANE_ENABLE_ADMISSION_PLUGINS"
    EVENT_TTL_SECONDS = "CONTROLPLANE_EVENT_TTL_SECONDS"
    EXTENSIONS = "CONTROLPLANE_EXTENSIONS"
    EXTERNAL_URL = "CONTROLPLANE_EXTERNAL_URL"
    FEATURE_GATES = "CONTROLPLANE_FEATURE_GATES"
    HISTORY_BYTES = "CONTROLPLANE_HISTORY_BYTES"
    HISTORY_SECONDS = "CONTROLPLANE_HISTORY_SECONDS"
    KEYS_DIR = "CONTROLPLANE_KEYS_DIR"
    LOG_FORMAT = "CONTROLPLANE_LOG_FORMAT"
    LOG_LEVEL = "CONTROLPLANE_LOG_LEVEL"
    OIDC_CLIENT_ID = "CONTROLPLANE_OIDC_CLIENT_ID"
    OIDC_CLIENT_SECRET = "CONTROLPLANE_OIDC_CLIENT_SECRET"
    OIDC_CLIENT_SECRET_FILE = "CONTROLPLANE_OIDC_CLIENT_SECRET_FILE"
    OIDC_ISSUER_URL = "CONTROLPLANE_OIDC_ISSUER_URL"
    OIDC_SCOPES = "CONTROLPLANE_OIDC_SCOPES"
    PROFILE = "CONTROLPLANE_PROFILE"
    REQUESTHEADER_ALLOWED_ADDRESSES = "CONTROLPLANE_REQUESTHEADER_ALLOWED_ADDRESSES"
    REQUESTHEADER_EXTRA_HEADERS_PREFIX = "CONTROLPLANE_REQUESTHEADER_EXTRA_HEADERS_PREFIX"
    REQUESTHEADER_GROUP_HEADERS = "CONTROLPLANE_REQUESTHEADER_GROUP_HEADERS"
    REQUESTHEADER_UID_HEADERS = "CONTROLPLANE_REQUESTHEADER_UID_HEADERS"
    REQUESTHEADER_USERNAME_HEADERS = "CONTROLPLANE_REQUESTHEADER_USERNAME_HEADERS"
    SERVICE_ACCOUNT_ISSUER = "CONTROLPLANE_SERVICE_ACCOUNT_ISSUER"
    SERVICE_ACCOUNT_KEY_FILE = "CONTROLPLANE_SERVICE_ACCOUNT_KEY_FILE"
    SERVICE_ACCOUNT_SIGNING_KEY_FILE = "CONTROLPLANE_SERVICE_ACCOUNT_SIGNING_KEY_FILE"
    SERVICE_CLUSTER_IP_RANGE = "CONTROLPLANE_SERVICE_CLUSTER_IP_RANGE"
    SERVICE_NODE_PORT_RANGE = "CONTROLPLANE_SERVICE_NODE_PORT_RANGE"
    SHUTDOWN_GRACE_SECONDS = "CONTROLPLANE_SHUTDOWN_GRACE_SECONDS"
    SIMULATE_NODES = "CONTROLPLANE_SIMULATE_NODES"
    SIMULATE_WORKLOADS = "CONTROLPLANE_SIMULATE_WORKLOADS"
    SSO_SESSION_SECONDS = "CONTROLPLANE_SSO_SESSION_SECONDS"
    TLS_CA_FILE = "CONTROLPLANE_TLS_CA_FILE"
    TLS_CERT_FILE = "CONTROLPLANE_TLS_CERT_FILE"
    TLS_PRIVATE_KEY_FILE = "CONTROLPLANE_TLS_PRIVATE_KEY_FILE"
    TLS_SAN = "CONTROLPLANE_TLS_SAN"
    TRUSTED_PROXIES = "CONTROLPLANE_TRUSTED_PROXIES"
    WATCH_RETENTION_SECONDS = "CONTROLPLANE_WATCH_RETENTION_SECONDS"
    WEBHOOK_SERVICES = "CONTROLPLANE_WEBHOOK_SERVICES"

    @property
    def flag(self) -> str:
        return "--" + self.name.lower().replace("_", "-")

    @property
    def text(self) -> str:
        return os.environ.get(self, "")


def settings() -> dict[str, Any]:
    """The keys of the setting CONTROLPLANE for which a variable is set."""
    readers: dict[str, tuple[Variable, Callable[[Variable], Any]]] = {
        "ADMISSION_CONFIGURATION": (Variable.ADMISSION_CONTROL_CONFIG_FILE, _admission_configuration),
        "AUDIT_LOG": (Variable.AUDIT_LOG, path),
        "AUTHENTICATION_CONFIGURATION": (Variable.AUTHENTICATION_CONFIG, _authentication_configuration),
        "AUTHENTICATORS": (Variable.AUTHENTICATORS, names),
        "CONTROLLERS": (Variable.CONTROLLERS, _checked(names, controllers.switched_off)),
        "DATA_DIR": (Variable.DATA_DIR, path),
        "DISABLED_ADMISSION_PLUGINS": (Variable.DISABLE_ADMISSION_PLUGINS, names),
        "ENABLED_ADMISSION_PLUGINS": (Variable.ENABLE_ADMISSION_PLUGINS, names),
        "EVENT_TTL_SECONDS": (Variable.EVENT_TTL_SECONDS, seconds),
        "EXTENSIONS": (Variable.EXTENSIONS, names),
        "EXTERNAL_URL": (Variable.EXTERNAL_URL, lambda variable: variable.text),
        "FEATURE_GATES": (Variable.FEATURE_GATES, _feature_gates),
        "HISTORY_BYTES": (Variable.HISTORY_BYTES, _size),
        "HISTORY_SECONDS": (Variable.HISTORY_SECONDS, seconds),
        "KEYS_DIR": (Variable.KEYS_DIR, path),
        "OIDC_CLIENT_ID": (Variable.OIDC_CLIENT_ID, _text),
        "OIDC_CLIENT_SECRET": (
            (Variable.OIDC_CLIENT_SECRET_FILE, _secret_in_file)
            if Variable.OIDC_CLIENT_SECRET_FILE.text
            else (Variable.OIDC_CLIENT_SECRET, _text)
        ),
        "OIDC_ISSUER_URL": (Variable.OIDC_ISSUER_URL, _text),
        "OIDC_SCOPES": (Variable.OIDC_SCOPES, names),
        "PROFILE": (Variable.PROFILE, _profile),
        "REQUESTHEADER_ALLOWED_ADDRESSES": (Variable.REQUESTHEADER_ALLOWED_ADDRESSES, names),
        "REQUESTHEADER_EXTRA_HEADERS_PREFIX": (Variable.REQUESTHEADER_EXTRA_HEADERS_PREFIX, names),
        "REQUESTHEADER_GROUP_HEADERS": (Variable.REQUESTHEADER_GROUP_HEADERS, names),
        "REQUESTHEADER_UID_HEADERS": (Variable.REQUESTHEADER_UID_HEADERS, names),
        "REQUESTHEADER_USERNAME_HEADERS": (Variable.REQUESTHEADER_USERNAME_HEADERS, names),
        "SERVICE_ACCOUNT_ISSUERS": (Variable.SERVICE_ACCOUNT_ISSUER, names),
        "SERVICE_ACCOUNT_KEY_FILES": (Variable.SERVICE_ACCOUNT_KEY_FILE, _paths),
        "SERVICE_ACCOUNT_SIGNING_KEY_FILE": (Variable.SERVICE_ACCOUNT_SIGNING_KEY_FILE, path),
        "SERVICE_CLUSTER_IP_RANGE": (Variable.SERVICE_CLUSTER_IP_RANGE, _checked(_text, service_ranges.cluster_ips)),
        "SERVICE_NODE_PORT_RANGE": (Variable.SERVICE_NODE_PORT_RANGE, _checked(_text, service_ranges.node_ports)),
        "SHUTDOWN_GRACE_SECONDS": (Variable.SHUTDOWN_GRACE_SECONDS, seconds),
        "SIMULATED_NODES": (Variable.SIMULATE_NODES, _simulated_nodes),
        "SIMULATE_WORKLOADS": (Variable.SIMULATE_WORKLOADS, switch),
        "TRUSTED_PROXIES": (Variable.TRUSTED_PROXIES, names),
        "SSO_SESSION_SECONDS": (Variable.SSO_SESSION_SECONDS, seconds),
        "WATCH_RETENTION_SECONDS": (Variable.WATCH_RETENTION_SECONDS, seconds),
        "WEBHOOK_SERVICES": (Variable.WEBHOOK_SERVICES, _webhook_services),
    }
    return {key: read(variable) for key, (variable, read) in readers.items() if variable.text}


def data_dir() -> Path:
    return _absolute(Variable.DATA_DIR.text or ".controlplane")


def path(variable: Variable) -> Path | None:
    return _absolute(variable.text) if variable.text else None


def _paths(variable: Variable) -> list[Path]:
    return list(map(_absolute, names(variable)))


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _text(variable: Variable) -> str:
    return variable.text


def _checked(read: Callable[[Variable], Any], check: Callable[[Any], object]) -> Callable[[Variable], Any]:
    """So that a fault names the flag, and not the key of the setting."""

    def checked(variable: Variable) -> Any:
        try:
            check(value := read(variable))
        except ValueError as error:
            raise ImproperlyConfigured(f"{variable.flag}: {error}") from None
        return value

    return checked


def switch(variable: Variable) -> bool:
    if (text := variable.text.lower()) not in ("true", "false", "1", "0"):
        raise ImproperlyConfigured(f"{variable} must be true or false, not {variable.text!r}")
    return text in ("true", "1")


def _secret_in_file(variable: Variable) -> str:
    try:
        if secret := _absolute(variable.text).read_text().strip():
            return secret
        reason: str | None = "it is empty"
    except OSError as error:
        reason = error.strerror
    except UnicodeError:
        reason = "it is not text"
    raise ImproperlyConfigured(f"cannot use {variable.flag} {variable.text}: {reason}")


def _profile(variable: Variable) -> str:
    if variable.text not in PROFILES:
        raise ImproperlyConfigured(f"{variable.flag} must be {' or '.join(PROFILES)}, not {variable.text!r}")
    return variable.text


def _feature_gates(variable: Variable) -> str:
    try:
        gates.FeatureGates.parse(variable.text)
    except ValueError as error:
        raise ImproperlyConfigured(str(error)) from None
    return variable.text


def _webhook_services(variable: Variable) -> dict[str, str]:
    try:
        return webhooks.parse_services(variable.text)
    except ValueError as error:
        raise ImproperlyConfigured(str(error)) from None


def log_format() -> str:
    if (name := Variable.LOG_FORMAT.text or "text") not in ("text", "json"):
        raise ImproperlyConfigured(f"{Variable.LOG_FORMAT.flag} must be text or json, not {name!r}")
    return name


def log_level() -> str:
    if (name := Variable.LOG_LEVEL.text or "warning").lower() not in ("debug", "info", "warning", "error"):
        raise ImproperlyConfigured(f"{Variable.LOG_LEVEL.flag} must be debug, info, warning or error, not {name!r}")
    return name.upper()


def _simulated_nodes(variable: Variable) -> int:
    text = variable.text
    if text not in map(str, range(MOST_SIMULATED_NODES + 1)):
        flag = variable.flag
        raise ImproperlyConfigured(f"{flag} must be a whole number from 0 to {MOST_SIMULATED_NODES}, not {text!r}")
    return int(text)


def names(variable: Variable) -> list[str]:
    return list(filter(None, map(str.strip, variable.text.split(","))))


def seconds(variable: Variable, default: float = math.nan) -> float:
    try:
        value = float(variable.text or default)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(f"{variable} must be a number of seconds above 0, not {variable.text!r}")
    return value


def _size(variable: Variable) -> int:
    text = variable.text
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{variable} must be a whole number of bytes, not {text!r}")
    return int(text)


def _admission_configuration(variable: Variable) -> dict[str, Any]:
    """Each plugin's settings, from a YAML file that holds them under the plugin's name."""
    return _yaml_file(variable.text, "admission", "maps the name of each plugin to its settings")


def _authentication_configuration(variable: Variable) -> dict[str, Any]:
    from controlplane.config.authentication import parse  # It imports pydantic, which is slow.

    return _yaml_file(variable.text, "authentication", "is an AuthenticationConfiguration", parse)


def _yaml_file(path: str, subject: str, content: str, check: Callable[[Any], object] = dict) -> dict[str, Any]:
    """`check` raises ValueError for a wrong document."""

    def refuse(reason: str | None) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"cannot use the {subject} configuration {path}: {reason}")

    try:
        found = documents.read_yaml_documents(Path(path).read_bytes())
    except OSError as error:
        raise refuse(error.strerror) from None
    except StatusError as error:
        raise refuse(error.message) from None
    match [tuple(each) for each in found] or [({}, [])]:
        case [(dict(document), [])]:
            try:
                check(document)
            except ValueError as error:
                raise refuse(str(error)) from None
            return document
        case [(dict(), [repeated, *_])]:
            raise refuse(f"{repeated} is given more than once")
    raise refuse(f"it must be one YAML document that {content}")


def redis_url() -> str:
    """Empty if the controllers run inside the server."""
    if url := os.environ.get("REDIS_URL", ""):
        from controlplane.config.redis_url import check  # It imports redis-py, which is slow.

        check(url)
    return url
