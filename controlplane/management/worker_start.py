"""How a worker outside the server starts. It makes neither tables nor keys, but waits until a server has."""

import logging
import os
import time
from typing import TYPE_CHECKING

import django
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import logs
from controlplane.config.options import Config

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_LOOK_SECONDS = 0.25

logger = logging.getLogger(__name__)


def prepare() -> "ControlPlane":
    """Leaves no connection open, so the process can fork. Raises ImproperlyConfigured."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
    config = Config.from_settings()
    if not config.redis_url:
        if config.standalone:
            raise ImproperlyConfigured(
                "a worker needs REDIS_URL; without it, `controlplane serve` runs the controllers"
            )
        raise ImproperlyConfigured('a worker needs CONTROLPLANE["REDIS_URL"]; without it, the server runs controllers')
    if config.standalone:
        os.umask(0o077)
    django.setup(set_prefix=False)
    if not config.standalone:
        logs.apply_level_to_project()
    from controlplane import project  # It imports models, which needs Django to be set up.

    plane, said = project.plane(), ""
    while missing := _try_start(plane):
        if missing != said:
            logger.warning("Waiting for %s", said := missing)
        time.sleep(_LOOK_SECONDS)
    return plane


def _try_start(plane: "ControlPlane") -> str:
    """What is still missing, if anything."""
    from controlplane.database import binding, encryption, preparation
    from controlplane.workqueue import outages

    if not (key_file := plane.store.keyring.file).exists():
        return f"a server to make {key_file}; give the worker the server's --data-dir or --keys-dir"
    try:
        binding.check(plane)
        if not preparation.is_migrated(plane):
            return "a server to migrate the database"
        with preparation.starting_alone(plane):
            encryption.status(plane)
            plane.load()
    except outages.DATABASE_ERRORS as error:
        return f"the database: {error}"
    finally:
        plane.store.close()
    return ""
