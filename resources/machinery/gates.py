"""Feature gates. All are on unless the configuration turns them off."""

from enum import StrEnum
from typing import NamedTuple


class Gate(StrEnum):
    DRY_RUN = "DryRun"
    PDB_UNHEALTHY_POD_EVICTION_POLICY = "PDBUnhealthyPodEvictionPolicy"
    PVC_PROTECTION = "PVCProtection"
    SERVER_SIDE_APPLY = "ServerSideApply"
    SERVER_SIDE_FIELD_VALIDATION = "ServerSideFieldValidation"


class FeatureGates(NamedTuple):
    off: frozenset[Gate] = frozenset()

    @classmethod
    def parse(cls, text: str) -> "FeatureGates":
        """Read `Name=true,Other=false`. Raises ValueError with a message for the user."""
        chosen = {}
        for setting in filter(None, map(str.strip, text.split(","))):
            name, _, value = map(str.strip, setting.partition("="))
            if name not in list(Gate):
                raise ValueError(f"unknown feature gate {name!r}; the gates are {', '.join(Gate)}")
            if value.lower() not in ("true", "false"):
                raise ValueError(f"the feature gate {name} must be set to true or false, as in {name}=false")
            chosen[Gate(name)] = value.lower() == "true"
        return cls(frozenset(gate for gate, enabled in chosen.items() if not enabled))

    def enabled(self, gate: Gate) -> bool:
        return gate not in self.off
