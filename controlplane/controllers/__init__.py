"""The reconcilers of the built-in kinds. `controlplane.workqueue` runs them."""

from importlib import import_module

from controlplane.workqueue.controller import Controller

_MODULES = (
    "claim_protection",
    "compaction",
    "definitions",
    "disruption",
    "event_expiry",
    "garbage_collector",
    "namespaces",
    "policy_status",
    "resource_quota",
    "role_aggregation",
    "service_accounts",
    "volume_protection",
)


def built_in() -> list[Controller]:
    """New ones at each call, since some remember what they have seen."""
    return [each for name in _MODULES for each in import_module(f"{__name__}.{name}").controllers()]
