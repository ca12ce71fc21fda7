"""The reply. It holds names and never a body, so no Secret's value can be in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from controlplane.lifecycle.targets import Target
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey

MOST_NAMED = 10
_MOST_KEPT = 100
OUTSIDE = "A restore cannot bring back what a finalizer destroyed outside this server"


def named(resource: str, key: ObjectKey) -> str:
    return f"{resource}/{key.name}" + (f" in {key.namespace}" if key.namespace else "")


def listed(names: Sequence[str], hidden: int = 0) -> str:
    """`hidden` counts those that the caller may not see."""
    parts = [", ".join(names[:MOST_NAMED])] if names else []
    if len(names) > MOST_NAMED:
        parts.append(f"{len(names) - MOST_NAMED} more")
    if hidden:
        parts.append(f"{hidden} that you may not read")
    return " and ".join(parts)


@dataclass
class Report:
    objects: list[Object] = field(default_factory=list)
    hidden: Counter[str] = field(default_factory=Counter)
    finalizers: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    complete: bool = True
    restored: bool = False  # whether anything came back

    @classmethod
    def from_summary(cls, summary: Object) -> "Report":
        collections: Object = {
            "hidden": Counter(summary.get("hidden")),
            "finalizers": set(summary.get("finalizers", ())),
        }
        return cls(**summary | collections)

    @property
    def summary(self) -> Object:
        """All but the objects, as JSON of a bounded size."""
        warnings = self.warnings
        if len(warnings) > _MOST_KEPT:
            warnings = [*warnings[:_MOST_KEPT], "Further warnings were left out."]
        lists = {"finalizers": sorted(self.finalizers)[:_MOST_KEPT], "warnings": warnings}
        return {"hidden": dict(self.hidden), "complete": self.complete, "restored": self.restored, **lists}

    def include(self, other: "Report") -> None:
        self.objects += other.objects
        self.hidden += other.hidden
        self.finalizers |= other.finalizers
        self.warnings += other.warnings
        self.complete &= other.complete
        self.restored |= other.restored

    def add(self, target: Target, action: str, revision: int, notes: Sequence[str] = ()) -> None:
        self.objects.append(target.reference | {"action": action, "revision": revision, "notes": list(notes)})

    def reply(self, dry_run: bool) -> Object:
        finalizers = sorted(self.finalizers)
        warnings = [
            *self.warnings,
            *(f"Objects that you may not read, {what}: {n}." for what, n in self.hidden.items()),
        ]
        if not self.complete:
            warnings.append("Part of this deletion is beyond retention or was purged, so some of it may be missing.")
        if self.restored:
            warnings.append(f"{OUTSIDE}. These ran: {listed(finalizers)}." if finalizers else f"{OUTSIDE}.")
        found = {"objects": self.objects, "finalizers": finalizers, "warnings": warnings}
        return {"dryRun": dry_run, "complete": self.complete, **found}
