"""The order in which a server starts. Whatever a user can get wrong raises ImproperlyConfigured before it forks."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from controlplane.asgi import Application
from controlplane.server import address, credentials, folder, kubeconfig, tls
from resources.storage.backends.reserve import Reserve


def serve(
    host: str, port: int, workers: int, on_ready: Callable[[address.Address, Path], None], shutdown_delay: float = 0
) -> None:
    gc.disable()  # Loading makes many objects and little garbage. The workers turn it on again.
    data_dir: Path = settings.DATA_DIR
    kubeconfig_path = data_dir / "kubeconfig"
    with _explaining_os_errors(), folder.occupied(data_dir):
        Reserve(data_dir).release_if_full()
        with (
            address.reserved(host, port) as listening,
            (identity := tls.identity(listening.names)).prepared_meanwhile(),
        ):
            kubeconfig.discard_if_stale(kubeconfig_path, listening.url)
            token = credentials.admin_token()  # Made now, or each worker would make its own.
            credentials.secret_key()
            credentials.service_account_key()
            application = _load()
            from controlplane.server.supervisor import Supervisor

        def announce() -> None:
            kubeconfig.write(kubeconfig_path, listening.url, identity.authority(), token)
            on_ready(listening, kubeconfig_path)

        Supervisor(application, address.listen(listening, workers), identity, shutdown_delay).run(announce)


@contextmanager
def _explaining_os_errors() -> Iterator[None]:
    """A full disk or a lack of processes is for the operator to mend, and a traceback would not help with that."""
    try:
        yield
    except OSError as error:
        file = f" ({error.filename})" if error.filename else ""
        raise ImproperlyConfigured(f"the server cannot start: {error.strerror or error}{file}") from None


def _load() -> Application:
    """Do all that the workers would otherwise each do for themselves, so that they share it."""
    django.setup(set_prefix=False)
    # These import models, which needs Django to be set up.
    from django.db import connections
    from django.urls import get_resolver

    from controlplane import runtime
    from controlplane.audit import log
    from controlplane.metrics import ledger
    from controlplane.server import database, encryption
    from resources.storage.store import store

    log.prepare()
    ledger.reset()
    with database.starting_alone():
        database.migrate()
        encryption.prepare()
        runtime.start_up()
    application = Application()
    get_resolver().url_patterns  # noqa: B018 (Django imports the views on first use.)
    # A connection must not cross a fork.
    store.close()
    connections.close_all()
    return application
