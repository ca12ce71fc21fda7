"""What went wrong in a pass that gives every object its turn before it fails."""

from collections.abc import Iterable

from resources.machinery.errors import StatusError


class Refusals:
    """Keeps only the first, since there may be one for each object, and each holds the frames that raised it."""

    def __init__(self) -> None:
        self.count = 0
        self.first: StatusError | None = None

    def add(self, errors: Iterable[StatusError]) -> None:
        for error in errors:
            self.count, self.first = self.count + 1, self.first or error

    def raise_first(self) -> None:
        if self.first:
            raise self.first
