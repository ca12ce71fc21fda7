"""How a worker outside the server starts. It makes neither tables nor keys, but waits until a server has."""

import logging
import os
import time
from importlib import import_module

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

_LOOK_SECONDS = 0.25

logger = logging.getLogger(__name__)


def prepare() -> None:
    """Leaves no connection open, so the process can fork. Raises ImproperlyConfigured."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
    if not settings.REDIS_URL:
        raise ImproperlyConfigured("a worker needs REDIS_URL; without it, `controlplane serve` runs the controllers")
    os.umask(0o077)
    django.setup(set_prefix=False)
    said = ""
    while missing := _try_start_up():
        if missing != said:
            logger.warning("Waiting for %s", said := missing)
        time.sleep(_LOOK_SECONDS)
    import_module("controlplane.controllers.tasks")


def _try_start_up() -> str:
    """What is still missing, if anything."""
    # These import models, which needs Django to be set up.
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from controlplane import runtime
    from controlplane.controllers import outages
    from controlplane.server import binding, database, encryption
    from resources.storage.encryption import key_file
    from resources.storage.store import store

    if not key_file().exists():
        return f"a server to make {key_file()}; give the worker the server's --data-dir or --keys-dir"
    try:
        binding.check()
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return "a server to migrate the database"
        with database.starting_alone():
            encryption.status()
            runtime.start_up()
    except outages.DATABASE_ERRORS as error:
        return f"the database: {error}"
    finally:
        store.close()
    return ""
