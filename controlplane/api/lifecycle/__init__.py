"""The endpoints of the group `controlplane.internal/v1`. Each module here lists its own in `VIEWS`."""

import pkgutil
from importlib import import_module

from django.urls import include, path

from controlplane.lifecycle.targets import GROUP, VERSION

endpoints = [
    path(view.plural, view.as_view())
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for view in getattr(import_module(module.name), "VIEWS", ())
]
urlpatterns = [path(f"apis/{GROUP}/{VERSION}/", include(endpoints))]
