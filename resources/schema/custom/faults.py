"""What a compiled check reports. A valid value gives None, and builds no path or message."""

from collections.abc import Callable
from typing import Any

from resources.machinery.field import FieldError, Path

Step = str | int


class Key(str):
    """A step into a map that a path shows as `[key]`, not as `.key`."""

    __slots__ = ()


class Fault:
    """A broken constraint. Each container that it passes through adds its step, so `steps` runs from the inside out.

    Kubernetes reports some faults with no field of their own. Those are not `located`: they take the path at which
    validation began, and their message says where they are.
    """

    __slots__ = ("arguments", "build", "child", "junctor_depth", "located", "steps")

    def __init__(
        self, build: Callable[..., FieldError], *arguments: Any, child: str | None = None, located: bool = True
    ) -> None:
        self.build, self.arguments, self.child, self.located = build, arguments, child, located
        self.steps: list[Step] = []
        self.junctor_depth = 0  # how many of the steps lie inside an allOf, anyOf or oneOf

    def error(self, base: Path) -> FieldError:
        path = base
        for step in reversed(self.steps):
            path = path.key(str(step)) if isinstance(step, int | Key) else path.child(step)
        error = self.build(path if self.child is None else path.child(self.child), *self.arguments)
        if self.located or not self.steps:
            return error
        return FieldError(error.reason, base, f"{error.message} (in {path})")


Faults = list[Fault] | None
Check = Callable[[Any], Faults]


def joined(faults: Faults, more: list[Fault]) -> list[Fault]:
    if faults is None:
        return more
    faults += more
    return faults


def inside(step: Step, faults: Faults, more: list[Fault]) -> list[Fault]:
    """Add to a container's faults those of its member at `step`."""
    for fault in more:
        fault.steps.append(step)
    return joined(faults, more)


def every(checks: list[Check]) -> Check | None:
    if len(checks) < 2:
        return checks[0] if checks else None

    def check(value: Any) -> Faults:
        faults = None
        for one in checks:
            if more := one(value):
                faults = joined(faults, more)
        return faults

    return check
