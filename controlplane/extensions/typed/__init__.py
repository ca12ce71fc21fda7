"""Kinds as pydantic classes, with their reconcilers, schedules and actions. It is built on `Kind` and `Controller`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from controlplane.extensions.kind import Kind
from controlplane.workqueue.controller import Controller

if TYPE_CHECKING:
    from controlplane.extensions.typed.resource import Resource
    from resources.client import Client

T = TypeVar("T")


def _is_in_use() -> bool:
    """Until an extension has imported `Resource` there is no class, and the server need not import pydantic."""
    return f"{__name__}.resource" in sys.modules


def classes_in(module: object) -> "list[type[Resource]]":
    """The hub of each class that a module defines or imports."""
    if not _is_in_use():
        return []
    from controlplane.extensions.typed.resource import Resource

    members = (each for each in getattr(module, "__dict__", {}).values() if issubclass(type(each), type))
    found = (each for each in members if issubclass(each, Resource) and each is not Resource)
    return list(dict.fromkeys(each.declaration.hub.cls for each in found))


def parts_of(classes: "Sequence[type[Resource]]") -> tuple[list[Kind], list[Controller]]:
    if not classes:
        return [], []
    from controlplane.extensions.typed.controllers import controllers
    from controlplane.extensions.typed.kind import TypedKind

    hubs = [each.declaration for each in classes]
    return list(map(TypedKind, hubs)), [each for hub in hubs for each in controllers(hub)]


def client_taking_classes(plain: "Client") -> "Client":
    """One that takes classes too, if there are any."""
    if not _is_in_use():
        return plain
    from controlplane.extensions.typed.client import TypedClient

    return TypedClient(plain)  # type: ignore[return-value]


def taking_classes(controller: Controller) -> Controller:
    """The same controller, whose functions get a client that takes classes too."""

    def wrapped(function: Callable[["Client", Any], T]) -> Callable[["Client", Any], T]:
        return lambda plain, subject: function(client_taking_classes(plain), subject)

    return replace(
        controller,
        reconcile=wrapped(controller.reconcile),
        clean_up=controller.clean_up and wrapped(controller.clean_up),
        watches={resource: wrapped(keys_for) for resource, keys_for in controller.watches.items()},
    )
