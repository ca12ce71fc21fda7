"""The controls of the baseline and restricted Pod Security Standards, in each of their versions.

A control yields the fields that break it. Its name is the one that Kubernetes reports, since tools match on those.
"""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

from admission.plugins.pod_security.policy import BASELINE, PRIVILEGED, RESTRICTED, Standard
from resources.machinery.field import show
from resources.machinery.meta import Object, dig

CONTAINER_GROUPS = ("initContainers", "containers", "ephemeralContainers")
MOST_FAULTS = 5  # reported for one control

_CONFINED = ("RuntimeDefault", "Localhost")
_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"
_DEFAULT_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_SAFE_VOLUMES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    "secret",
)
_HANDLERS = (
    *(("livenessProbe",), ("readinessProbe",), ("startupProbe",)),
    *(("lifecycle", "postStart"), ("lifecycle", "preStop")),
)
# These two give the minor version from which each value is allowed.
_SELINUX_TYPES = {"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}

Faults = Iterator[str]


class _Pod:
    """A pod or a template, and the standard that it is held to."""

    def __init__(self, pod: Object, standard: Standard) -> None:
        self.standard = standard
        self.spec: Object = pod.get("spec") or {}
        self.annotations: dict[str, str] = dig(pod, "metadata", "annotations") or {}
        self.containers: list[Object] = [each for group in CONTAINER_GROUPS for each in self.spec.get(group) or ()]
        self.skips_linux_controls = dig(self.spec, "os", "name") == "windows" and standard.is_since(25)

    def in_containers(self, *path: str) -> Iterator[tuple[str, Any]]:
        """A field of each container's security context, as its description and its value."""
        for container in self.containers:
            yield f"securityContext.{'.'.join(path)} of {_named(container)}", dig(container, "securityContext", *path)

    def forbid(self, *path: str, unless: Collection[Any]) -> Faults:
        """The pod's and the containers' security contexts may leave this field out, or give it one of these values."""
        own = f"securityContext.{'.'.join(path)} of the pod", dig(self.spec, "securityContext", *path)
        for where, value in (own, *self.in_containers(*path)):
            if value is not None and value not in unless:
                yield f"{where} may not be {show(value)}"

    def require(self, *path: str, one_of: Collection[Any]) -> Faults:
        """As `forbid`, and each container must set the field or inherit it from the pod."""
        yield from self.forbid(*path, unless=one_of)
        if dig(self.spec, "securityContext", *path) is None:
            for where, value in self.in_containers(*path):
                if value is None:
                    yield f"{where} or of the pod must be {' or '.join(map(show, one_of))}"


def _named(container: Object) -> str:
    return f"container {show(container.get('name', ''))}"


def _apparmor(pod: _Pod) -> Faults:
    yield from pod.forbid("appArmorProfile", "type", unless=_CONFINED)
    for key, value in pod.annotations.items():
        is_confined = value in ("", "runtime/default") or value.startswith("localhost/")
        if key.startswith(_APPARMOR_ANNOTATION) and not is_confined:
            yield f"the annotation {key} may not be {show(value)}"


def _added_capabilities(pod: _Pod, allowed: Collection[str] = _DEFAULT_CAPABILITIES) -> Faults:
    for where, added in pod.in_containers("capabilities", "add"):
        yield from (f"{where} may not hold {show(name)}" for name in added or () if name not in allowed)


def _host_namespaces(pod: _Pod) -> Faults:
    return (f"{name} may not be true" for name in ("hostNetwork", "hostPID", "hostIPC") if pod.spec.get(name))


def _host_paths(pod: _Pod) -> Faults:
    for volume in pod.spec.get("volumes") or ():
        if volume.get("hostPath") is not None:
            yield f"volume {show(volume.get('name', ''))} may not be a hostPath"


def _host_ports(pod: _Pod) -> Faults:
    for container in pod.containers:
        for port in container.get("ports") or ():
            if number := port.get("hostPort"):
                yield f"{_named(container)} may not use the host's port {number}"


def _handler_hosts(pod: _Pod) -> Faults:
    for container in pod.containers:
        for path in ((*handler, action, "host") for handler in _HANDLERS for action in ("httpGet", "tcpSocket")):
            if dig(container, *path):
                yield f"{'.'.join(path)} of {_named(container)} may not be set"


def _selinux(pod: _Pod) -> Faults:
    types = [name for name, minor in _SELINUX_TYPES.items() if pod.standard.is_since(minor)]
    for name, allowed in (("type", types), ("user", [""]), ("role", [""])):
        yield from pod.forbid("seLinuxOptions", name, unless=allowed)


def _seccomp_not_disabled(pod: _Pod) -> Faults:
    if pod.standard.is_since(19):
        yield from pod.forbid("seccompProfile", "type", unless=_CONFINED)
        return
    keys = (f"container.seccomp.security.alpha.kubernetes.io/{each.get('name')}" for each in pod.containers)
    for key in ("seccomp.security.alpha.kubernetes.io/pod", *keys):
        value = pod.annotations.get(key, "runtime/default")
        if value not in ("runtime/default", "docker/default") and not value.startswith("localhost/"):
            yield f"the annotation {key} may not be {show(value)}"


def _sysctls(pod: _Pod) -> Faults:
    for sysctl in dig(pod.spec, "securityContext", "sysctls") or ():
        if (name := sysctl.get("name")) not in _SYSCTLS or not pod.standard.is_since(_SYSCTLS[name]):
            yield f"{show(name)} may not be set"


def _escalation(pod: _Pod) -> Faults:
    if not pod.skips_linux_controls:
        found = pod.in_containers("allowPrivilegeEscalation")
        yield from (f"{where} must be false" for where, value in found if value is not False)


def _dropped_capabilities(pod: _Pod) -> Faults:
    if not pod.skips_linux_controls:
        found = pod.in_containers("capabilities", "drop")
        yield from (f'{where} must hold "ALL"' for where, dropped in found if "ALL" not in (dropped or ()))
        yield from _added_capabilities(pod, ["NET_BIND_SERVICE"])


def _volume_types(pod: _Pod) -> Faults:
    for volume in pod.spec.get("volumes") or ():
        for source in sorted(volume.keys() - {"name", *_SAFE_VOLUMES}):
            yield f"volume {show(volume.get('name', ''))} may not be of type {source}"


def _root_user(pod: _Pod) -> Faults:
    if dig(pod.spec, "securityContext", "runAsUser") == 0:
        yield "securityContext.runAsUser of the pod may not be 0"
    yield from (f"{where} may not be 0" for where, user in pod.in_containers("runAsUser") if user == 0)


def _seccomp_enabled(pod: _Pod) -> Faults:
    if not pod.skips_linux_controls:
        yield from pod.require("seccompProfile", "type", one_of=_CONFINED)


class _Control(NamedTuple):
    level: str
    name: str
    check: Callable[[_Pod], Faults]
    since: int = 0  # a minor version
    replaces: Callable[[_Pod], Faults] | None = None  # a weaker check, which would report the same fields


_CONTROLS = (
    _Control(BASELINE, "forbidden AppArmor profile", _apparmor),
    _Control(BASELINE, "non-default capabilities", _added_capabilities),
    _Control(BASELINE, "host namespaces", _host_namespaces),
    _Control(BASELINE, "hostPath volumes", _host_paths),
    _Control(BASELINE, "hostPort", _host_ports),
    _Control(BASELINE, "probe or lifecycle host", _handler_hosts, 34),
    _Control(BASELINE, "privileged", lambda pod: pod.forbid("privileged", unless=[False])),
    _Control(BASELINE, "procMount", lambda pod: pod.forbid("procMount", unless=["Default"])),
    _Control(BASELINE, "seLinuxOptions", _selinux),
    _Control(BASELINE, "seccompProfile", _seccomp_not_disabled),
    _Control(BASELINE, "forbidden sysctls", _sysctls),
    _Control(BASELINE, "hostProcess", lambda pod: pod.forbid("windowsOptions", "hostProcess", unless=[False])),
    _Control(RESTRICTED, "allowPrivilegeEscalation != false", _escalation, 8),
    _Control(RESTRICTED, "unrestricted capabilities", _dropped_capabilities, 22, _added_capabilities),
    _Control(RESTRICTED, "restricted volume types", _volume_types, 0, _host_paths),
    _Control(RESTRICTED, "runAsNonRoot != true", lambda pod: pod.require("runAsNonRoot", one_of=[True])),
    _Control(RESTRICTED, "runAsUser=0", _root_user, 23),
    _Control(RESTRICTED, "seccompProfile", _seccomp_enabled, 19, _seccomp_not_disabled),
)


def violations(pod: Object, standard: Standard) -> dict[str, list[str]]:
    """The first faults of a pod or a template, by the name of the control that they break."""
    if standard.level == PRIVILEGED:
        return {}
    controls = [
        each for each in _CONTROLS if each.level in (BASELINE, standard.level) and standard.is_since(each.since)
    ]
    replaced, subject = {each.replaces for each in controls}, _Pod(pod, standard)
    return {
        control.name: faults
        for control in controls
        if control.check not in replaced and (faults := list(islice(control.check(subject), MOST_FAULTS)))
    }
