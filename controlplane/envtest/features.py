"""The flags that choose what is served: feature gates, API versions and admission plugins."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from controlplane.config.profiles import KUBERNETES_DEFAULT_PLUGINS
from controlplane.envtest.flags import Refused, boolean
from resources import facts
from resources.machinery.gates import Gate

_TOPOLOGY_GATE, _TOPOLOGY_PLUGIN = "PodTopologyLabelsAdmission", "PodTopologyLabels"
# Gates whose names begin like these tune kube-apiserver, or belong to other programs.
_HARMLESS_GATES = tuple(
    """
    APIResponseCompression APIServerIdentity APIServerTracing APIServingWithRoutine BtreeWatchCache CPUManager
    CloudControllerManager ConcurrentWatchObjectDecode ConsistentListFromCache ContextualLogging DeclarativeValidation
    DetectCacheInconsistency EventedPLEG GracefulNodeShutdown InOrderInformers InformerResourceVersion
    KubeletCrashLoopBackOffMax KubeletInUserNamespace KubeletPSI KubeletPodResources KubeletSeparateDiskGC
    KubeletTracing ListFromCacheSnapshot Logging MemoryQoS ResilientWatchCacheInitialization Scheduler
    SizeBasedListCostEstimate StreamingCollectionEncoding TopologyManager UnauthenticatedHTTP2DOSMitigation
    WatchCacheInitializationPostStartHook WatchListClient Windows
    """.split()  # noqa: SIM905
)
# kube-apiserver's plugins that we lack. The first do nothing there either, with the default gates.
_IDLE_PLUGINS = ("AlwaysAdmit", "ClusterTrustBundleAttest", "MutatingAdmissionPolicy")
_MISSING_PLUGINS = (
    "AlwaysDeny",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "ImagePolicyWebhook",
    "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision",
    "NamespaceExists",
    "NodeRestriction",
    "PodNodeSelector",
    "PodTolerationRestriction",
)


def settings(flags: Namespace) -> dict[str, Any]:
    """Keys of the setting CONTROLPLANE. Raises Refused."""
    _check_versions(flags.runtime_config)
    gates = dict(_choices("feature-gates", (each.removeprefix("kube:") for each in flags.feature_gates)))
    has_topology = gates.pop(_TOPOLOGY_GATE, False)
    own_gates = {name: gates.pop(name) for name in Gate if name in gates}
    _check_gates(gates)
    asked, disabled = flags.enable_admission_plugins, flags.disable_admission_plugins
    for name in asked:
        if name in _MISSING_PLUGINS:
            raise Refused("enable-admission-plugins", f"it has no plugin {name}", name)
    usual = (*KUBERNETES_DEFAULT_PLUGINS, *([_TOPOLOGY_PLUGIN] if has_topology else ()))
    return {
        "FEATURE_GATES": ",".join(f"{name}={value}" for name, value in own_gates.items()),
        "ENABLED_ADMISSION_PLUGINS": [
            *(name for name in usual if name not in disabled),
            *(name for name in asked if name not in (*_IDLE_PLUGINS, _TOPOLOGY_PLUGIN)),
        ],
        "DISABLED_ADMISSION_PLUGINS": [name for name in disabled if name not in (*_IDLE_PLUGINS, *_MISSING_PLUGINS)],
    }


def _choices(flag: str, items: Iterable[str]) -> Iterator[tuple[str, bool]]:
    for name, _, value in (map(str.strip, item.partition("=")) for item in items):
        try:
            yield name, boolean(value or "true")
        except ArgumentTypeError as error:
            raise Refused(flag, f"for {name}, {error}") from None


def _check_gates(gates: dict[str, bool]) -> None:
    defaults = facts.table("feature-gates")
    for name, value in gates.items():
        if name not in defaults:
            raise Refused("feature-gates", f"Kubernetes 1.34 has no gate {name}", name)
        if value != defaults[name] and not name.startswith(_HARMLESS_GATES):
            raise Refused("feature-gates", f"it always behaves as with {name}={str(defaults[name]).lower()}", name)


def _check_versions(items: Iterable[str]) -> None:
    """All stable versions are served, and no others."""
    for name, value in _choices("runtime-config", items):
        is_stable = name in ("api/ga", "v1", "api/v1") or "/".join(name.split("/")[:2]) in facts.table("resources")
        if name == "api/all" or value != is_stable:
            choice = f"{name}={str(value).lower()}"
            raise Refused(
                "runtime-config", f"it serves every stable version and no other, which {choice} would change", name
            )
