"""Which controllers run, in the names and the syntax of kube-controller-manager's `--controllers`.

What kube-apiserver does itself cannot be switched off: definitions, compaction, the expiry of events and restores.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Switch(NamedTuple):
    name: str
    alias: str  # the older name, which Kubernetes still takes
    controllers: tuple[str, ...]  # ours, by `Controller.name`


_COLLECTORS = ("garbage-collector", "garbage-collector-kinds", "garbage-collector-protection")
_USUAL_SWITCHES = (
    Switch("clusterrole-aggregation-controller", "clusterrole-aggregation", ("clusterrole-aggregation",)),
    Switch("disruption-controller", "disruption", ("disruption",)),
    Switch("garbage-collector-controller", "garbagecollector", _COLLECTORS),
    Switch("namespace-controller", "namespace", ("namespace",)),
    Switch("persistentvolume-protection-controller", "pv-protection", ("pv-protection",)),
    Switch("persistentvolumeclaim-protection-controller", "pvc-protection", ("pvc-protection",)),
    Switch("resourcequota-controller", "resourcequota", ("resourcequota",)),
    Switch("serviceaccount-controller", "serviceaccount", ("serviceaccount",)),
    Switch("validatingadmissionpolicy-status-controller", "", ("validatingadmissionpolicy-status",)),
    Switch("volumeattributesclass-protection-controller", "", ("vac-protection",)),
)
_WORKLOAD_SWITCHES = (
    Switch("daemonset-controller", "daemonset", ("daemonset",)),
    Switch("deployment-controller", "deployment", ("deployment",)),
    Switch("endpoints-controller", "endpoint", ("endpoint",)),
    Switch("endpointslice-controller", "endpointslice", ("endpointslice",)),
    Switch("job-controller", "job", ("job", "job-tracking")),
    Switch("replicaset-controller", "replicaset", ("replicaset",)),
    Switch("statefulset-controller", "statefulset", ("statefulset",)),
    Switch("ttl-after-finished-controller", "ttl-after-finished", ("ttl-after-finished",)),
)
_SWITCHES = (*_USUAL_SWITCHES, *_WORKLOAD_SWITCHES)
_NAMED = {name: switch for switch in _SWITCHES for name in (switch.name, switch.alias) if name}


def switched_off(choices: Sequence[str]) -> frozenset[str]:
    """By `Controller.name`. The first choice that names a controller decides, and else `*`. Raises ValueError.

    Whoever simulates workloads wants their controllers, so they all run unless the choices pick some of them.
    """
    runs: dict[Switch, bool] = {}
    for choice in choices:
        if switch := _NAMED.get(name := choice.removeprefix("-")):
            runs.setdefault(switch, name == choice)
        elif name != "*":
            raise ValueError(f"there is no controller {name!r}; they are {', '.join(each.name for each in _SWITCHES)}")
    if "-*" not in choices and choices and not any(map(runs.get, _WORKLOAD_SWITCHES)):
        runs = dict.fromkeys(_WORKLOAD_SWITCHES, True) | runs
    return frozenset(name for each in _SWITCHES if not runs.get(each, "*" in choices) for name in each.controllers)


def doubts(choices: Sequence[str], *, simulates_workloads: bool) -> Iterator[str]:
    """What is valid, but probably not what was meant."""
    if choices and "-*" not in choices and all(choice.startswith("-") for choice in choices):
        yield f"--controllers only drops names, so all others are off too; to keep them, give '*,{','.join(choices)}'"
    for choice in choices:
        if _NAMED.get(choice) in _WORKLOAD_SWITCHES and not simulates_workloads:
            yield f"--controllers names {choice}, which runs only with --simulate-workloads"
