"""Makes Django fit for a control plane inside pytest, with the project's settings or, if there are none, without."""

import os
import secrets
from pathlib import Path

import django
import pytest
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.db import connections

from controlplane.config import packages

_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "resources", "controlplane"]
# These are set up first, and so are undone only after the finalizers have run and the controllers have stopped.
_OUTER_FIXTURES = ("transactional_db", "db", "settings", "monkeypatch", "mocker")


def set_up() -> None:
    if clash := packages.clash():
        pytest.fail(f"{clash}, or leave out in_process", pytrace=False)
    if not settings.configured and not os.environ.get(ENVIRONMENT_VARIABLE):
        settings.configure(INSTALLED_APPS=_APPS, ROOT_URLCONF="controlplane.urls", SECRET_KEY=secrets.token_hex())
    if not apps.ready:
        django.setup()
    if not apps.is_installed("controlplane"):
        pytest.fail('in_process needs "resources" and "controlplane" in INSTALLED_APPS', pytrace=False)


def keep_sqlite_in_files(folder: Path) -> None:
    """In Django's in-memory test database, a thread that meets another's write fails at once, and does not wait."""
    for number, database in enumerate(settings.DATABASES.values() if settings.configured else ()):
        if database.get("ENGINE", "").endswith("sqlite3") and not database.setdefault("TEST", {}).get("NAME"):
            database["TEST"]["NAME"] = str(folder / f"{number}.sqlite3")


def enter_outer_fixtures(request: pytest.FixtureRequest) -> None:
    for name in _OUTER_FIXTURES:
        if name in request.fixturenames:
            request.getfixturevalue(name)
    if any(connection.in_atomic_block for connection in connections.all(initialized_only=True)):
        pytest.fail(
            "the control plane's threads cannot see rows inside the test's transaction;"
            " use the fixture transactional_db, or django_db(transaction=True)",
            pytrace=False,
        )
