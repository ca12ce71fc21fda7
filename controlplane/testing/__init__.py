"""The pytest plugin, and the names that tests may import. docs/testing.md states what is public.

Every run of pytest imports this package, so each name is loaded only when it is asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ApiError", "Client", "ControlPlane", "NotSettled"]


def prepare_imports() -> None:
    """The client needs `resources.machinery`, and the name `resources` may belong to the project under test."""
    from controlplane.config import packages

    packages.import_ours("resources.machinery")


if TYPE_CHECKING:
    from controlplane.remote.transport import ApiError
    from controlplane.testing.client import Client
    from controlplane.testing.handle import ControlPlane, NotSettled
else:

    def __getattr__(name: str) -> type:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        prepare_imports()
        return getattr(import_module("controlplane.testing.handle"), name)
