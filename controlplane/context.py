"""The way from a context, a client or a request to its ControlPlane, for the layers that cannot import that."""

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest

if TYPE_CHECKING:
    from controlplane.app import ControlPlane
    from resources.client import Client
    from resources.registry.context import Context


def plane_of(holder: "Context | Client | HttpRequest") -> "ControlPlane":
    untyped: Any = holder
    plane: ControlPlane = untyped.plane
    return plane
