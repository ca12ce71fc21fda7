"""What the write path needs from the schema of any kind."""

from collections.abc import Callable
from typing import Protocol

from resources.machinery.meta import Object


class WrongShape(ValueError):
    """A value cannot be read as the type of its field. The message names the field, and never a Secret's value."""


class Schema(Protocol):
    @property
    def tree(self) -> Object:
        """The OpenAPI schema with its references resolved, which says how lists and maps merge."""

    def decode(self, body: Object) -> tuple[Object, list[str]]:
        """A new object in normal form that shares nothing with `body`, and the paths of the unknown fields dropped.

        Normal form is what kube-apiserver would write back, so two objects that mean the same are equal. The result
        always has a `metadata` dict. Raises WrongShape.
        """

    def normalize(self, obj: Object) -> Object:
        """Bring an object that server code has changed back to normal form. It may return `obj` itself."""

    def normalizer(self, normal: Object) -> Callable[[Object], Object]:
        """Returns a `normalize` that skips the top-level fields which are still as they now are in `normal`.

        Call it before changing the object, which must be in normal form. The skipped fields are not copied.
        """
