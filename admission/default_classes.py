"""Which of several classes that are all marked as the default is the one to give."""

from collections.abc import Iterable

from resources.machinery.meta import Object


def newest_name(classes: Iterable[Object]) -> str | None:
    """Of those made in the same second, the first by name."""
    by_name = sorted((each["metadata"] for each in classes), key=lambda metadata: metadata["name"])
    return max(by_name, key=lambda metadata: metadata["creationTimestamp"])["name"] if by_name else None
