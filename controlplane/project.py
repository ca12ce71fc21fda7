"""The control plane of the Django project that is running, which its views, commands and clients share."""

import threading
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.apps import apps
from django.core import mail
from django.db import connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from controlplane.app import ControlPlane, backend_for
from controlplane.config.options import Config
from controlplane.database import encryption, preparation
from resources.storage.backends.borrowed import Borrowed


class Project:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._plane: ControlPlane | None = None
        self._test: tuple[object, ControlPlane] | None = None  # the transaction of a test, and its control plane
        self._test_folder: TemporaryDirectory[str] | None = None
        self.of_fixture: ControlPlane | None = None  # set by the pytest fixture, for the time of one test
        post_migrate.connect(self._forget_test)  # Django sends it after emptying the tables, too.

    def plane(self) -> ControlPlane:
        """It may have yet to be started."""
        with self._lock:
            if self.of_fixture:
                return self.of_fixture
            if _is_under_test():
                return self._for_test()
            if self._plane is None:
                self._plane = ControlPlane(Config.from_settings())
                connection_created.connect(self._wait_for_write_lock)
            return self._plane

    def adopt(self, plane: ControlPlane) -> None:
        """For a program that builds its own."""
        self._plane = plane

    def _wait_for_write_lock(self, connection: Any, **_: object) -> None:
        """On a SQLite file that we share, have the project's transactions take the write lock as they begin.

        By default, one that reads and then writes fails at once if the controllers have written meanwhile. A project
        that has chosen a mode keeps it. So does one with ATOMIC_REQUESTS, where every page would hold the lock.
        """
        is_shared = connection.vendor == "sqlite" and self._plane and connection.alias == self._plane.config.database
        if is_shared and not connection.settings_dict["ATOMIC_REQUESTS"]:
            connection.transaction_mode = connection.transaction_mode or "IMMEDIATE"

    def _for_test(self) -> ControlPlane:
        """It has keys of its own, works inside the test's transaction, and ends with that, caches and all."""
        config = Config.from_settings()
        blocks = connections[config.database].atomic_blocks
        test = next((each for each in reversed(blocks) if getattr(each, "_from_testcase", False)), None)
        if self._test is None or self._test[0] is not test:
            self._test_folder = self._test_folder or TemporaryDirectory(prefix="controlplane-test-")
            folder = Path(self._test_folder.name)
            config = replace(config, data_dir=folder, keys_dir=folder, audit_log=None, redis_url="")
            plane = ControlPlane(config, Borrowed(backend_for(config), is_shared=False))
            preparation.restore_counter(plane)
            encryption.prepare(plane)
            plane.load()
            self._test = test, plane
        return self._test[1]

    def _forget_test(self, **_: object) -> None:
        self._test = None


def _is_under_test() -> bool:
    """Django's test runner and pytest-django make an outbox, and point each alias at a test database.

    The outbox alone proves nothing, since the `locmem` mail backend makes one too. A mistake here would encrypt real
    Secrets with a test's temporary keys.
    """
    if not hasattr(mail, "outbox") or (alias := Config.from_settings().database) not in connections:
        return False
    connection: Any = connections[alias]
    name, chosen = str(connection.settings_dict["NAME"]), connection.settings_dict["TEST"]["NAME"]
    if chosen:  # Parallel runs add a suffix to it.
        return name.startswith(str(Path(chosen).with_suffix("")))
    return bool(connection.is_in_memory_db()) if connection.vendor == "sqlite" else name.startswith("test_")


def current() -> Project:
    project: Project = apps.get_app_config("controlplane").project  # type: ignore[attr-defined]
    return project


def plane() -> ControlPlane:
    """The project's control plane, which may have yet to be started."""
    return current().plane()


def started() -> ControlPlane:
    """Raises ImproperlyConfigured."""
    found = plane()
    found.start(migrate=found.config.standalone)
    return found
