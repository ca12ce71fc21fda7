"""A control plane's configuration: each key of the setting CONTROLPLANE, in lower case, with its default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import variables

_PRIORITY = "admission.plugins.priority.Priority"  # Only simulated nodes need it.
_ADMISSION_PLUGINS = (
    "admission.plugins.namespace_lifecycle.NamespaceLifecycle",
    "admission.plugins.limit_ranger.LimitRanger",
    _PRIORITY,
    "admission.plugins.default_storage_class.DefaultStorageClass",
    "admission.plugins.storage_protection.StorageObjectInUseProtection",
    "admission.plugins.mutating_webhook.MutatingAdmissionWebhook",
    "admission.plugins.deletion_protection.DeletionProtection",
    "admission.plugins.validating_admission_policy.ValidatingAdmissionPolicy",
    "admission.plugins.validating_webhook.ValidatingAdmissionWebhook",
    "admission.plugins.resource_quota.ResourceQuota",
)


@dataclass(frozen=True, kw_only=True)
class Config:
    title: str = "controlplane"
    profile: str = "kubernetes"
    database: str = "default"  # an alias in the setting DATABASES
    data_dir: Path
    keys_dir: Path
    audit_log: Path | None = None
    redis_url: str = ""
    feature_gates: str = ""
    extensions: Sequence[str] = ()
    admission_plugins: Sequence[str]
    disabled_admission_plugins: Sequence[str] = ()
    admission_configuration: Mapping[str, Any] = field(default_factory=dict)
    webhook_services: Mapping[str, str] = field(default_factory=dict)
    simulated_nodes: int = 0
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
        if unknown := sorted(map(repr, given.keys() - KEYS)):
            raise ImproperlyConfigured(f"CONTROLPLANE has no key {unknown[0]}; its keys are {', '.join(KEYS)}")
        chosen = {key.lower(): value for key, value in given.items() if value is not None}
        chosen.setdefault("keys_dir", chosen.setdefault("data_dir", variables.data_dir()))
        for name in chosen.keys() & {"data_dir", "keys_dir", "audit_log"}:
            chosen[name] = Path(chosen[name]).absolute()
        usual = [each for each in _ADMISSION_PLUGINS if each != _PRIORITY or chosen.get("simulated_nodes")]
        chosen.setdefault("admission_plugins", usual)
        return cls(**chosen, standalone=standalone)

    @classmethod
    def from_settings(cls) -> "Config":
        given = getattr(settings, "CONTROLPLANE", {})
        if getattr(settings, "CONTROLPLANE_STANDALONE", False):
            # `controlplane.settings` has each key as a setting of its own, which a module that imports it may change.
            return cls.of({key: getattr(settings, key, None) for key in KEYS} | given, standalone=True)
        beside_project = {"DATA_DIR": Path(getattr(settings, "BASE_DIR", ""), ".controlplane")}
        return cls.of(beside_project | given | variables.settings())


KEYS = tuple(each.name.upper() for each in fields(Config) if each.name != "standalone")
