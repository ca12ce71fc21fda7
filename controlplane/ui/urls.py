"""The web admin's routes. Django imports this on the first request for one, so the API never pays for it."""

import pkgutil
from importlib import import_module

from django.http import HttpResponse
from django.urls import path, re_path

from controlplane.ui import pages, static
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import NotFound


@page("GET")
def unknown(visit: Visit) -> HttpResponse:
    raise NotFound("There is no page at this address.")


urlpatterns = [
    path("assets/logo", static.logo),
    path("assets/<name>", static.asset),
    *(
        pattern
        for module in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}.")
        for pattern in import_module(module.name).urlpatterns
    ),
    re_path("", unknown),
]
