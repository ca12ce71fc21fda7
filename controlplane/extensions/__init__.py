"""The public API, for adding kinds, admission plugins and controllers. It imports without Django being set up.

An extension is a module with subclasses of `Resource`, or any of the lists `KINDS`, `PLUGINS` and `CONTROLLERS`.
What is public is the names below, and of their members those that the docs list. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from admission.plugin import MutatingPlugin, ValidatingPlugin
from controlplane.extensions.client import Client
from controlplane.extensions.kind import Kind, invalid
from controlplane.workqueue.controller import Controller, owner_reference
from resources.machinery.errors import AlreadyExists, Conflict, Forbidden, NotFound, StatusError, Unauthorized
from resources.machinery.field import FieldError
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.registry.access import User
from resources.registry.context import Attributes, Operation
from resources.registry.strategy import Strategy
from resources.storage.rows import Change

if TYPE_CHECKING:
    from controlplane.extensions.typed.client import TypedClient
    from controlplane.extensions.typed.context import Context, TerminalError
    from controlplane.extensions.typed.models import Column, Condition, Immutable, Metadata, Model, Reference, Status
    from controlplane.extensions.typed.resource import Resource
else:

    def __getattr__(name: str) -> object:
        """A server with no extension starts sooner without pydantic."""
        if name in __all__:
            for module in ("models", "resource", "client", "context"):
                if found := getattr(import_module(f"{__name__}.typed.{module}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "AlreadyExists",
    "Attributes",
    "Change",
    "Client",
    "Column",
    "Condition",
    "Conflict",
    "Context",
    "Controller",
    "FieldError",
    "Forbidden",
    "GroupVersionResource",
    "Immutable",
    "Kind",
    "Metadata",
    "Model",
    "MutatingPlugin",
    "NotFound",
    "Object",
    "ObjectKey",
    "Operation",
    "Reference",
    "Resource",
    "Status",
    "StatusError",
    "Strategy",
    "TerminalError",
    "TypedClient",
    "Unauthorized",
    "User",
    "ValidatingPlugin",
    "invalid",
    "owner_reference",
]
