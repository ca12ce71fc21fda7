"""What a compiled check reports. A valid value gives None, and builds no path or message."""

from collections.abc import Callable
from typing import Any, NamedTuple

from resources.machinery.field import FieldError, Path

Step = str | int


class Key(str):
    """A step into a map that a path shows as `[key]`, not as `.key`."""

    __slots__ = ()


class Naming(NamedTuple):
    """A fault's detail that names the field, which is known only once the fault has left every container."""

    before: str
    after: str


def in_body(text: str) -> Naming:
    return Naming("", f" in body {text}")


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
        """A message names the field from `base` on, so that of a status write says `phase`, not `status.phase`."""
        name = self._path(Path()).text
        arguments = (f"{each.before}{name}{each.after}" if type(each) is Naming else each for each in self.arguments)
        return self.build(self._path(base) if self.located else base, *arguments)

    def _path(self, path: Path) -> Path:
        for step in reversed(self.steps):
            path = path.key(str(step)) if isinstance(step, int | Key) else path.child(step)
        return path if self.child is None else path.child(self.child)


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
