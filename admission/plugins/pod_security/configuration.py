"""The plugin's settings, which have the shape of Kubernetes' PodSecurityConfiguration."""

from collections.abc import Iterator, Mapping
from typing import Any

from admission.plugins.pod_security.policy import SETTINGS, faults_in
from resources.machinery.field import show

DEFAULTS: Mapping[str, Any] = {
    "apiVersion": "pod-security.admission.config.k8s.io/v1",
    "kind": "PodSecurityConfiguration",
    "defaults": {},
    "exemptions": {},
}
_EXEMPTIONS = ("usernames", "namespaces", "runtimeClasses")


def configuration_faults(configuration: Mapping[str, Any]) -> Iterator[str]:
    for name in ("apiVersion", "kind"):
        if configuration[name] != DEFAULTS[name]:
            yield f"needs {show(DEFAULTS[name])} for {name}, not {show(configuration[name])}"
    for section, known in (("defaults", SETTINGS), ("exemptions", _EXEMPTIONS)):
        for name in configuration[section]:
            if name not in known:
                yield f"has no setting {show(name)} in {section} (it takes {', '.join(known)})"
    defaults = {name: str(value) for name, value in configuration["defaults"].items() if name in SETTINGS}
    for name, expected in faults_in(defaults):
        yield f"has {show(defaults[name])} for defaults.{name}, which {expected}"
    for name, listed in configuration["exemptions"].items():
        if not (isinstance(listed, list) and all(each and isinstance(each, str) for each in listed)):
            yield f"needs a list of names for exemptions.{name}, not {show(listed)}"
