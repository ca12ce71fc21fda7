"""The defaults of a pod's spec: those that templates get too, and those that only a pod gets."""

import re
from functools import lru_cache

from resources.kinds.core.downward_api import default_field_ref
from resources.kinds.core.pods.compute import default_pod_level_resources
from resources.kinds.core.pods.spec import LASTING_GROUPS, PROBES, containers, is_sidecar
from resources.kinds.core.resource_lists import round_up
from resources.kinds.core.volume_sources import default_volume_source, projections
from resources.machinery.meta import Object

_SPEC_DEFAULTS = {
    "restartPolicy": "Always",
    "terminationGracePeriodSeconds": 30,
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
}
_PROBE_DEFAULTS = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}

_HOST_PART = r"[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_PATH_PART = r"[a-z0-9]++(?:(?:[._]|__|-++)[a-z0-9]++)*+"
_IMAGE = re.compile(
    rf"(?:(?P<host>(?:{_HOST_PART}(?:\.{_HOST_PART})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?)/)?"
    rf"(?P<path>{_PATH_PART}(?:/{_PATH_PART})*+)"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?P<digest>@sha(?:256:[0-9a-f]{64}|384:[0-9a-f]{96}|512:[0-9a-f]{128}))?",
    re.ASCII,
)
_IMAGE_ID = re.compile(r"[0-9a-f]{64}")  # names an image that the node already has, not a repository
_REGISTRY = re.compile(r"[.:A-Z]|^localhost$")  # what sets a host apart from the first part of a path
_DEFAULT_REGISTRY = (None, "docker.io", "index.docker.io")
_LONGEST_IMAGE, _LONGEST_REPOSITORY = 1024, 255


def default_pod_spec(spec: Object) -> None:
    _set_missing(spec, _SPEC_DEFAULTS)
    spec.setdefault("securityContext", {})
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account
    for container in containers(spec):
        _default_container(container)
    for volume in spec.get("volumes", ()):
        if volume.keys() <= {"name"}:
            volume["emptyDir"] = {}
        default_volume_source(volume)
    round_up(spec.get("overhead"))
    round_up_resources(spec)


def default_pod_only(spec: Object) -> None:
    """A template goes without these, so that it keeps saying only what its author meant."""
    spec.setdefault("enableServiceLinks", True)
    if spec["terminationGracePeriodSeconds"] < 0:
        spec["terminationGracePeriodSeconds"] = 1
    for container in containers(spec, LASTING_GROUPS):
        resources = container.get("resources", {})
        if "limits" in resources:
            resources["requests"] = resources["limits"] | resources.get("requests", {})
        if spec.get("hostNetwork"):
            for port in container.get("ports", ()):
                port.setdefault("hostPort", port.get("containerPort", 0))
    default_pod_level_resources(spec)


def drop_disabled_fields(spec: Object) -> None:
    """Kubernetes 1.34 has these fields in its schema, but their features are off unless a cluster opts in."""
    spec.pop("hostnameOverride", None)
    _drop_image_volumes(spec)
    for volume in spec.get("volumes", ()):
        for projection in projections(volume):
            projection.pop("clusterTrustBundle", None)
            projection.pop("podCertificate", None)
    for container in containers(spec, ("containers", "ephemeralContainers")):
        container.pop("restartPolicy", None)
    for container in spec.get("initContainers", ()):
        if not is_sidecar(container):
            container.pop("restartPolicy", None)
    for container in containers(spec):
        container.pop("restartPolicyRules", None)
        if container.get("lifecycle", {}).pop("stopSignal", None) is not None and not container["lifecycle"]:
            del container["lifecycle"]
        for variable in container.get("env", ()):
            variable.get("valueFrom", {}).pop("fileKeyRef", None)


def round_up_resources(holder: Object) -> None:
    if resources := holder.get("resources"):
        round_up(resources.get("limits"))
        round_up(resources.get("requests"))


def _drop_image_volumes(spec: Object) -> None:
    if names := {volume["name"] for volume in spec.get("volumes", ()) if "image" in volume}:
        spec["volumes"] = [volume for volume in spec["volumes"] if "image" not in volume]
        for container in containers(spec):
            mounts = container.get("volumeMounts", ())
            container["volumeMounts"] = [mount for mount in mounts if mount["name"] not in names]


def _set_missing(target: Object, defaults: Object) -> None:
    for name, value in defaults.items():
        target.setdefault(name, value)


@lru_cache(maxsize=256)
def _follows_latest(image: str) -> bool:
    parts = None if _IMAGE_ID.fullmatch(image) else _IMAGE.fullmatch(image)
    if parts is None or len(_repository(parts["host"], parts["path"])) > _LONGEST_REPOSITORY:
        return False
    return parts["tag"] == "latest" or not (parts["tag"] or parts["digest"])


def _repository(host: str | None, path: str) -> str:
    """The name that the registry knows an image by."""
    if host and not _REGISTRY.search(host):
        return f"{host}/{path}"
    return f"library/{path}" if host in _DEFAULT_REGISTRY and "/" not in path else path


def _default_container(container: Object) -> None:
    if "imagePullPolicy" not in container:
        image = container.get("image", "")
        moving = len(image) <= _LONGEST_IMAGE and _follows_latest(image)
        container["imagePullPolicy"] = "Always" if moving else "IfNotPresent"
    container.setdefault("terminationMessagePath", "/dev/termination-log")
    container.setdefault("terminationMessagePolicy", "File")
    round_up_resources(container)
    for port in container.get("ports", ()):
        port.setdefault("protocol", "TCP")
    for variable in container.get("env", ()):
        default_field_ref(variable.get("valueFrom", {}))
    for name in PROBES:
        if name in container:
            _set_missing(container[name], _PROBE_DEFAULTS)
            _default_handler(container[name])
    if lifecycle := container.get("lifecycle"):
        _default_handler(lifecycle.get("postStart", {}))
        _default_handler(lifecycle.get("preStop", {}))


def _default_handler(handler: Object) -> None:
    if "httpGet" in handler:
        _set_missing(handler["httpGet"], {"path": "/", "scheme": "HTTP"})
    if "grpc" in handler and handler["grpc"].get("service") is None:
        handler["grpc"]["service"] = ""
