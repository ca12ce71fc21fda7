"""Turns the ini settings and a test's markers into flags of `controlplane serve`, which judges their values."""

from collections.abc import Mapping
from typing import Any

import pytest


def flags_for(test: pytest.Item) -> tuple[str, ...]:
    """Each option comes from the closest marker that gives it, or else from the settings."""
    setting = test.config.getini
    gates = filter(None, ",".join(setting("controlplane_feature_gates")).split(","))
    options: dict[str, Any] = {
        "simulate_nodes": setting("controlplane_simulate_nodes"),
        "extensions": setting("controlplane_extensions"),
        "feature_gates": dict(gate.partition("=")[::2] for gate in gates),
        "profile": setting("controlplane_profile"),
    }
    for marker in reversed(list(test.iter_markers("controlplane"))):
        if marker.args or marker.kwargs.keys() - options.keys():
            pytest.fail(f"the marker controlplane takes only the keywords {', '.join(options)}", pytrace=False)
        options |= marker.kwargs
    return _flags(**options)


def _flags(profile: object, simulate_nodes: object, extensions: object, feature_gates: object) -> tuple[str, ...]:
    if not isinstance(extensions, list | tuple):
        pytest.fail(f"extensions must be a list of module names, not {extensions!r}", pytrace=False)
    if not isinstance(feature_gates, Mapping):
        pytest.fail(f"feature_gates must map names to True or False, not {feature_gates!r}", pytrace=False)
    flags = [f"--extension={module}" for module in extensions]
    if profile != "kubernetes":
        flags.append(f"--profile={profile}")
    if str(simulate_nodes) != "0":
        flags.append(f"--simulate-nodes={simulate_nodes}")
    if gates := sorted(f"{name}={str(value).lower()}" for name, value in feature_gates.items()):
        flags.append(f"--feature-gates={','.join(gates)}")
    return tuple(flags)
