"""Validation of security contexts, and of what a pod's operating system and user namespace rule out."""

import re

from resources.kinds.core import rules
from resources.kinds.core.pods.spec import containers, located_containers
from resources.kinds.core.rules import all_of, between, each, fields, formed, holds, one_of
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors, validate_one_of

_PROFILE_TYPES = ("Localhost", "RuntimeDefault", "Unconfined")
_LONGEST_PROFILE_NAME = 4095
_LINUX_ONLY = ("appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup")
_LINUX_ONLY_IN_POD = (
    *_LINUX_ONLY,
    *("fsGroup", "fsGroupChangePolicy", "sysctls"),
    *("supplementalGroups", "supplementalGroupsPolicy", "seLinuxChangePolicy"),
)
_LINUX_ONLY_IN_CONTAINER = (
    *_LINUX_ONLY,
    *("capabilities", "readOnlyRootFilesystem", "privileged", "allowPrivilegeEscalation", "procMount"),
)

_SYSCTL_PART = r"[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_sysctl_name = syntax.matching(
    rf"{_SYSCTL_PART}(?:[./]{_SYSCTL_PART})*", 253, "must be lower-case words with '.' or '/' between them"
)
_WINDOWS_DOMAIN = re.compile(r'[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}')
_WINDOWS_USER = re.compile(r'(?![. ]+\Z)[^"/\\:;|=,+*?<>@\[\]]{1,104}')
_id = between(0, rules.INT32_MAX)


def _is_windows_account(name: str) -> bool:
    domain, separator, user = name.rpartition("\\")
    known_domain = not separator or _WINDOWS_DOMAIN.fullmatch(domain) or not syntax.dns_subdomain(domain.lower())
    return bool(known_domain and _WINDOWS_USER.fullmatch(user) and not re.search(r"[\0-\x1f\x7f]", name))


def _validate_profile_type(profile: Object, path: Path) -> Errors:
    if profile["type"]:
        yield from validate_one_of(profile["type"], _PROFILE_TYPES, path.child("type"))
    else:
        yield field.required(path.child("type"))


def _validate_seccomp(profile: Object, path: Path) -> Errors:
    yield from _validate_profile_type(profile, path)
    name, here = profile.get("localhostProfile"), path.child("localhostProfile")
    if profile["type"] == "Localhost":
        yield from [field.required(here)] if name is None else rules.descending_path(name, here)
    elif name is not None:
        yield field.invalid(here, name, "needs the type Localhost")


def _validate_app_armor(profile: Object, path: Path) -> Errors:
    yield from _validate_profile_type(profile, path)
    name, here = profile.get("localhostProfile"), path.child("localhostProfile")
    if profile["type"] != "Localhost":
        if name is not None and profile["type"] in _PROFILE_TYPES:
            yield field.invalid(here, name, "needs the type Localhost")
    elif not name:
        yield field.required(here)
    else:
        yield from rules.unpadded(name, here)
        if len(name) > _LONGEST_PROFILE_NAME:
            yield field.too_long(here, _LONGEST_PROFILE_NAME)


def _validate_sysctls(sysctls: list[Object], path: Path) -> Errors:
    yield from each(fields("name", name=formed(_sysctl_name)))(sysctls, path)
    for position, name in rules.repeats(sysctl["name"] for sysctl in sysctls):
        if not _sysctl_name(name):
            yield field.duplicate(path.index(position).child("name"), name)


def _validate_escalation(context: Object, path: Path) -> Errors:
    escalates = context.get("privileged") or "CAP_SYS_ADMIN" in (dig(context, "capabilities", "add") or ())
    if escalates and context.get("allowPrivilegeEscalation") is False:
        yield field.invalid(path, context, "privileged and CAP_SYS_ADMIN need allowPrivilegeEscalation")


_common = fields(
    runAsUser=_id,
    runAsGroup=_id,
    seccompProfile=_validate_seccomp,
    appArmorProfile=_validate_app_armor,
    windowsOptions=fields(
        gmsaCredentialSpecName=rules.dns_subdomain,
        gmsaCredentialSpec=holds(lambda text: 0 < len(text.encode()) <= 64 * 1024, "must hold from 1 byte to 64 KiB"),
        runAsUserName=holds(_is_windows_account, r"must be a Windows account, as USER or DOMAIN\USER"),
    ),
)
validate_container_context = all_of(_common, fields(procMount=one_of("Default", "Unmasked")), _validate_escalation)
_pod_context = all_of(
    _common,
    fields(
        fsGroup=_id,
        supplementalGroups=each(_id),
        sysctls=_validate_sysctls,
        fsGroupChangePolicy=one_of("Always", "OnRootMismatch"),
        supplementalGroupsPolicy=one_of("Merge", "Strict"),
        seLinuxChangePolicy=one_of("Recursive"),
    ),
)


def validate_pod_security(spec: Object, path: Path) -> Errors:
    if context := spec.get("securityContext"):
        yield from _pod_context(context, path.child("securityContext"))
    if spec.get("shareProcessNamespace") and spec.get("hostPID"):
        yield field.invalid(
            path.child("securityContext", "shareProcessNamespace"), True, "cannot be used together with hostPID"
        )
    if spec.get("hostUsers") is False:
        yield from _validate_user_namespace(spec, path)
    if "os" in spec:
        yield from _validate_operating_system(spec, path)
    if any(_host_process(holder) is not None for holder in (spec, *containers(spec))):
        yield from _validate_host_processes(spec, path)


def _validate_user_namespace(spec: Object, path: Path) -> Errors:
    why = "cannot be used when hostUsers is false"
    for name, spelt in (("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")):
        if name in spec:
            yield field.forbidden(path.child(spelt), why)
    for container, here in located_containers(spec, path):
        yield from rules.forbid(container, ["volumeDevices"], here, why)


def _validate_operating_system(spec: Object, path: Path) -> Errors:
    name = spec["os"]["name"]
    why = f"cannot be set in a {name} pod"
    in_pod: tuple[str, ...]
    in_container: tuple[str, ...]
    if name == "linux":
        in_pod = in_container = ("windowsOptions",)
    elif name == "windows":
        in_pod, in_container = _LINUX_ONLY_IN_POD, _LINUX_ONLY_IN_CONTAINER
        yield from rules.forbid(spec, ("hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"), path, why)
    else:
        here = path.child("os")
        yield field.not_supported(here, name, ("linux", "windows")) if name else field.required(here.child("name"))
        return
    yield from rules.forbid(spec.get("securityContext", {}), in_pod, path.child("securityContext"), why)
    for container, here in located_containers(spec, path):
        yield from rules.forbid(container.get("securityContext", {}), in_container, here.child("securityContext"), why)


def _host_process(holder: Object) -> bool | None:
    chosen: bool | None = dig(holder, "securityContext", "windowsOptions", "hostProcess")
    return chosen


def _validate_host_processes(spec: Object, path: Path) -> Errors:
    of_pod, effective = _host_process(spec), set()
    for container, here in located_containers(spec, path):
        own = _host_process(container)
        effective.add(bool(of_pod if own is None else own))
        if None not in (own, of_pod) and own != of_pod:
            place = here.child("securityContext", "windowsOptions", "hostProcess")
            yield field.invalid(place, own, "must agree with the pod's hostProcess")
    if True in effective:
        if False in effective:
            yield field.invalid(path, field.OMITTED, "either every container is a host process, or none is")
        if not spec.get("hostNetwork"):
            yield field.invalid(path.child("hostNetwork"), False, "host processes need the host's network")
