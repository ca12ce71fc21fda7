"""The ini settings and a test's markers, as options of its server. The server judges their values."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pytest


class Options(NamedTuple):
    """One that is empty was not given."""

    simulate_nodes: str
    extensions: tuple[str, ...]
    feature_gates: str
    profile: str
    in_process: bool
    simulate_workloads: bool

    def flags(self) -> tuple[str, ...]:
        """For `controlplane serve`."""
        named = {"profile": self.profile, "simulate-nodes": self.simulate_nodes, "feature-gates": self.feature_gates}
        usual = ("", "0", "kubernetes")  # Tests that differ only in these share a server.
        given = (f"--{name}={value}" for name, value in named.items() if value not in usual)
        switches = ("--simulate-workloads",) if self.simulate_workloads else ()
        return (*(f"--extension={module}" for module in self.extensions), *given, *switches)

    def settings(self, project: Mapping[str, Any]) -> dict[str, Any]:
        """The keys that they change in a project's setting CONTROLPLANE."""
        nodes = int(self.simulate_nodes) if self.simulate_nodes.isdecimal() else self.simulate_nodes
        named = {"PROFILE": self.profile, "SIMULATED_NODES": nodes, "FEATURE_GATES": self.feature_gates}
        if self.simulate_workloads:
            named["SIMULATE_WORKLOADS"] = True
        extensions = list(dict.fromkeys([*(project.get("EXTENSIONS") or ()), *self.extensions]))
        return {key: value for key, value in named.items() if value != ""} | {"EXTENSIONS": extensions}


def unchecked(test: pytest.Item) -> dict[str, Any]:
    """Each option comes from the closest marker that gives it, or else from the settings."""
    given = {name: test.config.getini(f"controlplane_{name}") for name in Options._fields}
    given["feature_gates"] = dict(
        each.partition("=")[::2] for each in ",".join(given["feature_gates"]).split(",") if each
    )
    for marker in reversed(list(test.iter_markers("controlplane"))):
        given |= marker.kwargs
    return given


def of(test: pytest.Item) -> Options:
    """A marker at fault fails the test."""
    given = unchecked(test)
    if given.keys() - set(Options._fields) or any(marker.args for marker in test.iter_markers("controlplane")):
        pytest.fail(f"the marker controlplane takes only the keywords {', '.join(Options._fields)}", pytrace=False)
    if not isinstance(extensions := given["extensions"], list | tuple):
        pytest.fail(f"extensions must be a list of module names, not {extensions!r}", pytrace=False)
    if not isinstance(gates := given["feature_gates"], Mapping):
        pytest.fail(f"feature_gates must map names to True or False, not {gates!r}", pytrace=False)
    return Options(
        simulate_nodes=str(given["simulate_nodes"]),
        extensions=tuple(map(str, extensions)),
        feature_gates=",".join(sorted(f"{name}={str(value).lower()}" for name, value in gates.items())),
        profile=str(given["profile"]),
        in_process=bool(given["in_process"]),
        simulate_workloads=bool(given["simulate_workloads"]),
    )
