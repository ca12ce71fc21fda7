"""Ways into a pod's spec that several modules need."""

from collections.abc import Iterator

from resources.machinery.field import Path
from resources.machinery.meta import Object, dig

SPEC = Path("spec")
WHOLE_POD = Path("[]")  # how Kubernetes writes an empty path
LASTING_GROUPS = ("initContainers", "containers")
CONTAINER_GROUPS = (*LASTING_GROUPS, "ephemeralContainers")
PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
REQUIRED_TERMS = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED_TERMS = "preferredDuringSchedulingIgnoredDuringExecution"


def containers(spec: Object, groups: tuple[str, ...] = CONTAINER_GROUPS) -> list[Object]:
    return [container for group in groups for container in spec.get(group) or ()]


def entries(holder: Object, name: str, path: Path) -> Iterator[tuple[Object, Path]]:
    """The items of a list field, each with its path."""
    for position, item in enumerate(holder.get(name) or ()):
        yield item, path.child(name).index(position)


def located_containers(
    spec: Object, path: Path, groups: tuple[str, ...] = CONTAINER_GROUPS
) -> Iterator[tuple[Object, Path]]:
    for group in groups:
        yield from entries(spec, group, path)


def is_sidecar(init_container: Object) -> bool:
    return init_container.get("restartPolicy") == "Always"


def pod_affinity_terms(spec: Object, path: Path = SPEC) -> Iterator[tuple[Object, Path]]:
    for name in ("podAffinity", "podAntiAffinity"):
        if affinity := dig(spec, "affinity", name):
            here = path.child("affinity", name)
            yield from entries(affinity, REQUIRED_TERMS, here)
            for weighted, place in entries(affinity, PREFERRED_TERMS, here):
                yield weighted.get("podAffinityTerm", {}), place.child("podAffinityTerm")
