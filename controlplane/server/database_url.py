"""The entry of Django's DATABASES setting, from DATABASE_URL."""

import os
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from controlplane.server.configuration import data_dir


def database() -> dict[str, Any]:
    """PostgreSQL if DATABASE_URL is set, and otherwise SQLite in the data folder."""
    if not (url := os.environ.get("DATABASE_URL")):
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
        options = {"init_command": pragmas, "transaction_mode": "IMMEDIATE", "timeout": 30}
        name = data_dir() / "db.sqlite3"
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "CONN_MAX_AGE": None, "OPTIONS": options}
    import dj_database_url

    try:
        found: dict[str, Any] = dict(dj_database_url.parse(url, conn_health_checks=True))
    except ValueError:  # whose message may quote the password
        found = {}
    if found.get("ENGINE") != "django.db.backends.postgresql" or not found["NAME"]:
        raise ImproperlyConfigured("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    pool = {"min_size": 0, "max_size": 8, "timeout": 5, "reconnect_timeout": 2, "max_idle": 60}
    return found | {"OPTIONS": {**found.get("OPTIONS", {}), "pool": pool}}
