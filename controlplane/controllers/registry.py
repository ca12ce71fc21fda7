"""The controllers that run, by name. The dispatcher and every worker must know the same ones."""

from django.core.exceptions import ImproperlyConfigured

from controlplane.controllers import (
    claim_protection,
    compaction,
    definitions,
    disruption,
    event_expiry,
    garbage_collector,
    namespaces,
    policy_status,
    resource_quota,
    restore,
    role_aggregation,
    service_accounts,
    simulation,
    volume_protection,
)
from controlplane.controllers.base import Controller

controllers: dict[str, Controller] = {}


def register(*added: Controller) -> None:
    """Call this before the controllers start."""
    for controller in added:
        if controllers.setdefault(controller.name, controller) is not controller:
            raise ImproperlyConfigured(f"two controllers are named {controller.name!r}")


register(
    *claim_protection.CONTROLLERS,
    *compaction.CONTROLLERS,
    *definitions.CONTROLLERS,
    *disruption.CONTROLLERS,
    *event_expiry.CONTROLLERS,
    *garbage_collector.CONTROLLERS,
    *namespaces.CONTROLLERS,
    *policy_status.CONTROLLERS,
    *role_aggregation.CONTROLLERS,
    *resource_quota.CONTROLLERS,
    *restore.CONTROLLERS,
    *service_accounts.CONTROLLERS,
    *simulation.CONTROLLERS,
    *volume_protection.CONTROLLERS,
)
