"""A control plane's configuration: each key of the setting CONTROLPLANE, in lower case, with its default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import profiles, proxies, validation, variables
from resources.machinery import service_ranges


@dataclass(frozen=True, kw_only=True)
class Config:
    title: str = "controlplane"
    logo: Path | None = None
    profile: str = "kubernetes"
    database: str = "default"  # an alias in the setting DATABASES
    data_dir: Path
    keys_dir: Path
    audit_log: Path | None = None
    redis_url: str = ""
    feature_gates: str = ""
    controllers: Sequence[str] = ("*",)
    service_cluster_ip_range: str = service_ranges.CLUSTER_IPS
    service_node_port_range: str = service_ranges.NODE_PORTS
    extensions: Sequence[str] = ()
    admission_plugins: Sequence[str]
    enabled_admission_plugins: Sequence[str] = ()
    disabled_admission_plugins: Sequence[str] = ()
    admission_configuration: Mapping[str, Any] = field(default_factory=dict)
    authentication_configuration: Mapping[str, Any] | None = None
    authenticators: Sequence[str] = ()
    requestheader_allowed_addresses: Sequence[str] = ()
    requestheader_username_headers: Sequence[str] = ("X-Remote-User",)
    requestheader_uid_headers: Sequence[str] = ()
    requestheader_group_headers: Sequence[str] = ()
    requestheader_extra_headers_prefix: Sequence[str] = ()
    webhook_services: Mapping[str, str] = field(default_factory=dict)
    external_url: str = ""
    trusted_proxies: Sequence[str] = ()
    service_account_issuers: Sequence[str] = ()
    service_account_signing_key_file: Path | None = None
    service_account_key_files: Sequence[str | Path] = ()
    oidc_client_id: str = ""
    oidc_client_secret: str = field(default="", repr=False)
    oidc_issuer_url: str = ""
    oidc_scopes: Sequence[str] = ("email", "profile")
    sso_session_seconds: float = 8 * 3600
    simulated_nodes: int = 0
    simulate_workloads: bool = False
    watch_retention_seconds: float = 300
    history_seconds: float = 7 * 24 * 3600
    history_bytes: int = 1 << 30
    event_ttl_seconds: float = 3600
    shutdown_grace_seconds: float = 25
    # Whether the Django project is our own, so that its users, its database and its event loop are ours alone.
    standalone: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any], *, standalone: bool = False) -> "Config":
        """From the keys of the setting. Raises ImproperlyConfigured."""
        if fault := next(validation.faults(given), ""):
            raise ImproperlyConfigured(fault)
        chosen = {key.lower(): value for key, value in given.items() if value is not None}
        chosen.setdefault("keys_dir", chosen.setdefault("data_dir", variables.data_dir()))
        for name in chosen.keys() & {"logo", "data_dir", "keys_dir", "audit_log", "service_account_signing_key_file"}:
            chosen[name] = Path(chosen[name]).expanduser().absolute()
        if url := chosen.get("external_url"):
            chosen["external_url"] = proxies.external_url(url)
        if chosen.get("simulate_workloads") and not chosen.get("simulated_nodes"):
            chosen["simulated_nodes"] = 1  # With none, no workload would ever be ready.
        built_in = profiles.KUBERNETES.admission_plugins
        usual = profiles.default_plugins(simulates_nodes=bool(chosen.get("simulated_nodes")))
        # A list that was made from the default one may name plugins for kinds that this profile lacks.
        idle = set(built_in) - set(profiles.PROFILES[chosen.get("profile", cls.profile)].admission_plugins)
        chosen["admission_plugins"] = [each for each in chosen.get("admission_plugins", usual) if each not in idle]
        return cls(**chosen, standalone=standalone)

    @classmethod
    def from_settings(cls) -> "Config":
        """Raises ImproperlyConfigured."""
        return cls.of(given_settings(), standalone=is_standalone())


def is_standalone() -> bool:
    return bool(getattr(settings, "CONTROLPLANE_STANDALONE", False))


def given_settings() -> dict[str, Any]:
    """The keys that the project's settings and the variables give, not yet judged. Raises ImproperlyConfigured."""
    given = getattr(settings, "CONTROLPLANE", {})
    if not isinstance(given, Mapping):
        raise ImproperlyConfigured(f"the setting CONTROLPLANE must be a dict, not a {type(given).__name__}")
    given = {key: value for key, value in given.items() if value is not None or key not in validation.RULES}
    if is_standalone():
        # `controlplane.settings` has each key as a setting of its own, which a module that imports it may change.
        return {key: getattr(settings, key, None) for key in validation.RULES} | given
    beside_project = {"DATA_DIR": Path(getattr(settings, "BASE_DIR", ""), ".controlplane")}
    return beside_project | given | variables.settings()


def asgi_application() -> str:
    """The dotted path of the project's ASGI application: the one that it names, or where `startproject` puts it."""
    beside = settings.WSGI_APPLICATION or f"{getattr(settings, 'ROOT_URLCONF', '')}.urlpatterns"
    return getattr(settings, "ASGI_APPLICATION", "") or ".".join([*beside.split(".")[:-2], "asgi", "application"])
