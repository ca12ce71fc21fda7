"""Keys that a body gives more than once, which `fieldValidation` reports."""

import json
from typing import Any

from resources.machinery import limits
from resources.machinery.errors import BadRequest
from resources.machinery.field import SHOWN_LENGTH
from resources.machinery.nesting import TOO_DEEP

MOST_DUPLICATES = 100

Steps = tuple[str | int, ...]


class Duplicates:
    """Collects paths such as `spec.containers[0].name`."""

    def __init__(self) -> None:
        self.found: dict[Steps, None] = {}

    def add(self, steps: Steps) -> None:
        if len(self.found) < MOST_DUPLICATES:
            self.found[steps] = None

    @property
    def paths(self) -> list[str]:
        return ["".join(map(_spell, steps)).removeprefix(".") for steps in self.found]


def json_duplicates(text: str) -> list[str]:
    """For text that is known to be JSON."""
    duplicates = Duplicates()

    def walk(value: Any, steps: Steps) -> None:
        if len(steps) >= limits.NESTING_LEVELS:  # possible in a value that a later one replaces
            raise BadRequest(TOO_DEEP)
        seen = set()
        for step, child in value if isinstance(value, tuple) else enumerate(value):
            if step in seen:
                duplicates.add((*steps, step))
            if isinstance(step, str):
                seen.add(step)
            if isinstance(child, tuple | list):
                walk(child, (*steps, step))

    try:
        root = json.loads(text, object_pairs_hook=tuple)
    except RecursionError:
        raise BadRequest(TOO_DEEP) from None
    if isinstance(root, tuple | list):
        walk(root, ())
    return duplicates.paths


def _spell(step: str | int) -> str:
    return f"[{step}]" if isinstance(step, int) else f".{step[:SHOWN_LENGTH]}"
