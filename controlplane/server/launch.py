"""The order in which a server starts. Whatever a user can get wrong raises ImproperlyConfigured before it forks."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.utils.module_loading import import_string

from controlplane.config import folder, kubeconfig, logs
from controlplane.config.options import Config, asgi_application, is_standalone
from controlplane.server import address, tls
from controlplane.server.imports import import_without_extras
from resources.storage.backends.reserve import Reserve

if TYPE_CHECKING:
    from controlplane.server.application import Application


def serve(
    host: str, port: int, workers: int, on_ready: Callable[[address.Address, Path], None], shutdown_delay: float = 0
) -> None:
    config = Config.from_settings()
    if config.standalone:  # A project keeps its own choices.
        gc.disable()  # Loading makes many objects and little garbage. The supervisor turns it on again.
        os.umask(0o077)
    kubeconfig_path = config.data_dir / "kubeconfig"
    with explaining_os_errors(), folder.occupied(config.data_dir):
        Reserve(config.data_dir).release_if_full()
        with (
            address.reserved(host, port) as listening,
            (identity := tls.identity(config, listening.names)).prepared_meanwhile(),
        ):
            if config.standalone:  # A project's prefix is known only once it is loaded.
                kubeconfig.discard_if_stale(kubeconfig_path, listening.url)
            set_up_django()
            application = load()
            if config.standalone:
                import_without_extras("granian")
            from controlplane.api import scopes
            from controlplane.server.supervisor import Supervisor

            listening = replace(listening, prefix=scopes.prefix())
            kubeconfig.discard_if_stale(kubeconfig_path, listening.url)

        def announce() -> None:
            kubeconfig.write(kubeconfig_path, listening.url, identity.authority(), application.plane.keys.admin_token)
            on_ready(listening, kubeconfig_path)

        Supervisor(application, address.listen(listening, workers), identity, shutdown_delay).run(announce)


@contextmanager
def explaining_os_errors() -> Iterator[None]:
    """A full disk or a lack of processes is for the operator to mend, and a traceback would not help with that."""
    try:
        yield
    except OSError as error:
        file = f" ({error.filename})" if error.filename else ""
        raise ImproperlyConfigured(f"the server cannot start: {error.strerror or error}{file}") from None


def set_up_django() -> None:
    django.setup(set_prefix=False)
    if settings.SETTINGS_MODULE == "controlplane.settings":
        import_without_extras("rest_framework.compat")


def load() -> "Application":
    """Do all that the workers would otherwise each do for themselves, so that they share it."""
    # These import models, which needs Django to be set up.
    from django.urls import get_resolver

    from controlplane import project
    from controlplane.server.application import Application

    plane = project.started()
    plane.metrics.ledger.reset()
    application = Application(plane, _pages())
    if not plane.config.standalone:  # Importing its ASGI application has set up its logging again.
        logs.apply_level_to_project()
    application.is_drained_by_server = True
    get_resolver().url_patterns  # noqa: B018 (Django imports the views on first use.)
    plane.store.close()  # A connection must not cross a fork.
    connections.close_all()
    return application


def _pages() -> Any:
    """The application for all that is not the API: the project's own, with its static files as `runserver` has them."""
    from django.apps import apps
    from django.core.handlers.asgi import ASGIHandler

    from controlplane.server.application import Application

    path = asgi_application()
    has_own = hasattr(settings, "ASGI_APPLICATION") or (not is_standalone() and find_spec(path.rpartition(".")[0]))
    pages: Any = import_string(path) if has_own else ASGIHandler()
    if isinstance(pages, Application):
        pages = pages.pages
    if apps.is_installed("django.contrib.staticfiles"):
        from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler

        return ASGIStaticFilesHandler(pages)
    return pages
