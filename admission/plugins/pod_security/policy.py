"""Which standard a namespace asks for in each mode, as its labels and the plugin's defaults say."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

PREFIX = "pod-security.kubernetes.io/"
LEVELS = PRIVILEGED, BASELINE, RESTRICTED = ("privileged", "baseline", "restricted")  # by strictness
LATEST = "latest"
SETTINGS = ("enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version")
_VERSION = re.compile(r"latest|v1\.(0|[1-9][0-9]{0,17})")


class Standard(NamedTuple):
    level: str
    version: str

    def __str__(self) -> str:
        return f"{self.level}:{self.version}"

    def is_since(self, minor: int) -> bool:
        return self.version == LATEST or int(self.version.removeprefix("v1.")) >= minor

    def is_stricter(self, other: "Standard") -> bool:
        return LEVELS.index(self.level) > LEVELS.index(other.level)


class Policy(NamedTuple):
    enforce: Standard
    audit: Standard
    warn: Standard

    @property
    def allows_all(self) -> bool:
        return self.enforce.level == self.audit.level == self.warn.level == PRIVILEGED


def settings_in(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: labels[PREFIX + name] for name in SETTINGS if PREFIX + name in labels}


def faults_in(settings: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each setting with a bad value, and what it takes."""
    for name, value in settings.items():
        if not name.endswith("-version"):
            if value not in LEVELS:
                yield name, f"must be one of {', '.join(LEVELS)}"
        elif not _VERSION.fullmatch(value):
            yield name, 'must be "latest" or "v1.x"'


def policy_of(settings: Mapping[str, str], defaults: Mapping[str, str]) -> Policy:
    """A namespace may hold a bad label from before the plugin ran. Enforcement then errs on the strict side."""
    bad = dict(faults_in(settings))
    chosen = {**defaults, **settings}

    def standard(mode: str, if_bad: str) -> Standard:
        level = if_bad if mode in bad else chosen.get(mode, PRIVILEGED)
        return Standard(level, LATEST if f"{mode}-version" in bad else chosen.get(f"{mode}-version", LATEST))

    enforce, warn = standard("enforce", RESTRICTED), standard("warn", PRIVILEGED)
    # Workloads are never refused, so without a warning their authors would not learn that their pods will be.
    if "enforce" in settings and "enforce" not in bad and "warn" not in settings and enforce.is_stricter(warn):
        warn = Standard(enforce.level, warn.version if "warn-version" in settings else enforce.version)
    return Policy(enforce, standard("audit", PRIVILEGED), warn)
