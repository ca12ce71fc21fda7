"""Validation of a pod's containers: ordinary, init, sidecar and ephemeral."""

from collections.abc import Iterable

from resources.kinds.core import rules
from resources.kinds.core.pods.compute import CPU_AND_MEMORY, validate_container_resources
from resources.kinds.core.pods.environment import validate_env, validate_env_from
from resources.kinds.core.pods.probes import validate_probes_and_hooks
from resources.kinds.core.pods.security import validate_container_context
from resources.kinds.core.pods.spec import LASTING_GROUPS, PROBES, containers, entries, is_sidecar, located_containers
from resources.kinds.core.pods.volumes import validate_mounts_and_devices
from resources.kinds.core.rules import each, fields, one_of
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.network import validate_port, validate_port_name
from resources.machinery.validation import Errors, validate_one_of

_NOT_FOR_EPHEMERAL = ("ports", "resizePolicy", "lifecycle", *PROBES)

_port_fields = each(
    fields(
        "containerPort",
        name=validate_port_name,
        containerPort=validate_port,
        hostPort=lambda number, path: validate_port(number, path) if number else (),
        protocol=one_of("SCTP", "TCP", "UDP"),
    )
)


def _validate_ports(ports: list[Object], path: Path) -> Errors:
    yield from _port_fields(ports, path)
    for position, name in rules.repeats(port.get("name") for port in ports):
        if name and not any(validate_port_name(name, path)):
            yield field.duplicate(path.index(position).child("name"), name)


_container_fields = fields(
    "name",
    "image",
    name=rules.dns_label,
    ports=_validate_ports,
    env=validate_env,
    envFrom=validate_env_from,
    imagePullPolicy=one_of("Always", "IfNotPresent", "Never"),
    terminationMessagePolicy=one_of("FallbackToLogsOnError", "File"),
    securityContext=validate_container_context,
)


def validate_containers(spec: Object, path: Path, volumes: dict[str, Object]) -> Errors:
    if not spec.get("containers"):
        yield field.required(path.child("containers"), "a pod needs at least one container")
    names: set[str] = set()
    claim_names = {claim["name"] for claim in spec.get("resourceClaims", ())}
    for container, here in located_containers(spec, path, ("containers", "initContainers", "ephemeralContainers")):
        yield from _container_fields(container, here)
        if container["name"] and container["name"] in names:
            yield field.duplicate(here.child("name"), container["name"])
        names.add(container["name"])
        if resources := container.get("resources"):
            yield from validate_container_resources(resources, here.child("resources"), claim_names)
        if "volumeMounts" in container or "volumeDevices" in container:
            yield from validate_mounts_and_devices(container, here, volumes)
        if "resizePolicy" in container:
            yield from _validate_resize_policy(container["resizePolicy"], here.child("resizePolicy"), spec)
        if dig(container, "securityContext", "procMount") == "Unmasked" and spec.get("hostUsers", True):
            yield field.invalid(here.child("securityContext", "procMount"), "Unmasked", "needs hostUsers to be false")
    grace_period = spec["terminationGracePeriodSeconds"]
    for container, here in entries(spec, "containers", path):
        yield from validate_probes_and_hooks(container, here, grace_period)
    yield from _validate_host_ports(entries(spec, "containers", path))
    for container, here in entries(spec, "initContainers", path):
        # Init containers run one at a time, and Kubernetes gives each the index 0 here.
        yield from _validate_host_ports([(container, path.child("initContainers").index(0))])
        yield from _validate_init_container(container, here, grace_period)
    if "ephemeralContainers" in spec:
        yield from _validate_ephemeral_containers(spec, path)


def _validate_host_ports(running_together: Iterable[tuple[Object, Path]]) -> Errors:
    taken = set()
    for container, path in running_together:
        for port, here in entries(container, "ports", path):
            if port.get("hostPort"):
                address = f"{port['protocol']}/{port.get('hostIP', '')}/{port['hostPort']}"
                if address in taken:
                    yield field.duplicate(here.child("hostPort"), address)
                taken.add(address)


def _validate_resize_policy(policies: list[Object], path: Path, spec: Object) -> Errors:
    for position, name in rules.repeats(policy["resourceName"] for policy in policies):
        yield field.duplicate(path.index(position), name)
    for policy in policies:
        for name, choices in (("resourceName", CPU_AND_MEMORY), ("restartPolicy", ("NotRequired", "RestartContainer"))):
            if policy[name]:
                yield from validate_one_of(policy[name], choices, path)
            else:
                yield field.required(path, f"each policy needs a {name}")
        if spec["restartPolicy"] == "Never" and policy["restartPolicy"] != "NotRequired":
            yield field.invalid(path, policy["restartPolicy"], "must be NotRequired in a pod that never restarts")


def _validate_init_container(container: Object, path: Path, grace_period: int) -> Errors:
    if is_sidecar(container):
        yield from validate_probes_and_hooks(container, path, grace_period)
        return
    why = "an init container can have this only with the restartPolicy Always"
    yield from rules.forbid(container, ("lifecycle", *PROBES), path, why)


def _validate_ephemeral_containers(spec: Object, path: Path) -> Errors:
    why = "an ephemeral container cannot have this"
    targets = {container["name"] for container in containers(spec, LASTING_GROUPS)}
    for container, here in entries(spec, "ephemeralContainers", path):
        if (target := container.get("targetContainerName")) and target not in targets:
            yield field.not_found(here.child("targetContainerName"), target)
        yield from rules.unpadded(container.get("image", ""), here.child("image"))
        yield from rules.forbid(container, _NOT_FOR_EPHEMERAL, here, why)
        if container.get("resources"):
            yield field.forbidden(here.child("resources"), why)
        for mount, place in entries(container, "volumeMounts", here):
            yield from rules.forbid(mount, ("subPath", "subPathExpr"), place, why)
