"""`mount` adds the API to a project's ASGI application. `application` is that of our own settings."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

__all__ = ["mount"]


def mount(application: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    """Serve the API with its watches, and run the controllers. Every other request goes to `application` untouched."""
    # These import models, which needs Django to be set up, as it is once the project has its application.
    from controlplane import project
    from controlplane.server.application import Application

    return Application(project.plane(), application)


def __getattr__(name: str) -> Any:
    """`application` is made on first use, because a project that imports `mount` has settings of its own."""
    if name != "application":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from django.core.asgi import get_asgi_application

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
    return globals().setdefault(name, mount(get_asgi_application()))
