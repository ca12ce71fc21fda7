"""The public API, for adding kinds, admission plugins and controllers. It imports without Django being set up.

An extension is a module with any of the lists `KINDS`, `PLUGINS` and `CONTROLLERS`. What is public is the names
below, and of their members those that docs/extending.md lists. Everything else, in this package too, may change.
"""

from admission.plugin import MutatingPlugin, ValidatingPlugin
from controlplane.extensions.client import Client
from controlplane.extensions.kind import Kind, invalid
from controlplane.workqueue.controller import Controller, owner_reference
from resources.machinery.errors import AlreadyExists, Conflict, Forbidden, NotFound, StatusError
from resources.machinery.field import FieldError
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.registry.context import Attributes, Operation
from resources.registry.strategy import Strategy
from resources.storage.rows import Change

__all__ = [
    "AlreadyExists",
    "Attributes",
    "Change",
    "Client",
    "Conflict",
    "Controller",
    "FieldError",
    "Forbidden",
    "GroupVersionResource",
    "Kind",
    "MutatingPlugin",
    "NotFound",
    "Object",
    "ObjectKey",
    "Operation",
    "StatusError",
    "Strategy",
    "ValidatingPlugin",
    "invalid",
    "owner_reference",
]
