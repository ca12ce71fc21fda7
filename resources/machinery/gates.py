"""Feature gates. All are on unless `configure` turns them off, which happens once, at start-up."""

from enum import StrEnum


class Gate(StrEnum):
    DRY_RUN = "DryRun"
    PDB_UNHEALTHY_POD_EVICTION_POLICY = "PDBUnhealthyPodEvictionPolicy"
    PVC_PROTECTION = "PVCProtection"
    SERVER_SIDE_APPLY = "ServerSideApply"
    SERVER_SIDE_FIELD_VALIDATION = "ServerSideFieldValidation"

    @property
    def enabled(self) -> bool:
        return self not in _disabled


_disabled: set[Gate] = set()


def parse(text: str) -> dict[Gate, bool]:
    """Read `Name=true,Other=false`. Raises ValueError with a message for the user."""
    chosen = {}
    for setting in filter(None, map(str.strip, text.split(","))):
        name, _, value = map(str.strip, setting.partition("="))
        if name not in list(Gate):
            raise ValueError(f"unknown feature gate {name!r}; the gates are {', '.join(Gate)}")
        if value.lower() not in ("true", "false"):
            raise ValueError(f"the feature gate {name} must be set to true or false, as in {name}=false")
        chosen[Gate(name)] = value.lower() == "true"
    return chosen


def configure(text: str) -> None:
    _disabled.clear()
    _disabled.update(gate for gate, enabled in parse(text).items() if not enabled)
