"""The objects in its namespace that a pod names in its spec."""

from collections.abc import Iterator
from typing import Any

from resources.machinery.meta import Object
from resources.machinery.names import (
    CONFIG_MAPS,
    PERSISTENT_VOLUME_CLAIMS,
    SECRETS,
    SERVICE_ACCOUNTS,
    GroupVersionResource,
)

_CONTAINERS = ("containers", "initContainers", "ephemeralContainers")
_PATHS = {
    CONFIG_MAPS: (
        "volumes.configMap.name",
        "volumes.projected.sources.configMap.name",
        *(f"{field}.envFrom.configMapRef.name" for field in _CONTAINERS),
        *(f"{field}.env.valueFrom.configMapKeyRef.name" for field in _CONTAINERS),
    ),
    SECRETS: (
        "imagePullSecrets.name",
        "volumes.secret.secretName",
        "volumes.projected.sources.secret.name",
        "volumes.csi.nodePublishSecretRef.name",
        *(f"{field}.envFrom.secretRef.name" for field in _CONTAINERS),
        *(f"{field}.env.valueFrom.secretKeyRef.name" for field in _CONTAINERS),
    ),
    PERSISTENT_VOLUME_CLAIMS: ("volumes.persistentVolumeClaim.claimName",),
    SERVICE_ACCOUNTS: ("serviceAccountName",),
}
USED = frozenset(_PATHS)


def names(pod: Object, resource: GroupVersionResource) -> set[str]:
    return {name for path in _PATHS[resource] for name in _values(pod.get("spec"), path.split(".")) if name}


def _values(value: Any, steps: list[str]) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _values(item, steps)
    elif not steps:
        yield value
    elif isinstance(value, dict):
        yield from _values(value.get(steps[0]), steps[1:])
