"""The entry of the DATABASES setting: PostgreSQL if DATABASE_URL is set, and otherwise SQLite in the data folder."""

import os
import re
from typing import Any
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from controlplane.config.variables import data_dir
from resources.storage.backends import CONNECTION_PATIENCE, SQLITE_PRAGMAS

_POOL = {"min_size": 0, "max_size": 8, "timeout": 5, "reconnect_timeout": 2, "max_idle": 60}
_PARTS = re.compile(r"(\w+://(?:[^/?#]*@)?)([^/?#]*)(.*)", re.DOTALL)


def database() -> dict[str, Any]:
    if url := os.environ.get("DATABASE_URL"):
        return _postgresql(url)
    pragmas = "; ".join(f"PRAGMA {each}" for each in SQLITE_PRAGMAS)
    options = {"init_command": pragmas, "transaction_mode": "IMMEDIATE", "timeout": 30}
    name = data_dir() / "db.sqlite3"
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "CONN_MAX_AGE": None, "OPTIONS": options}


def _postgresql(url: str) -> dict[str, Any]:
    try:
        found = _parse(url)
    except ValueError:  # whose message may quote the password
        found = {}
    options = CONNECTION_PATIENCE | found.get("OPTIONS", {})
    name = options.pop("dbname", found.get("NAME"))
    if found.get("ENGINE") != "django.db.backends.postgresql" or not (name or "service" in options):
        raise ImproperlyConfigured("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    if "," in (found["HOST"] or str(options.get("host"))):
        options.setdefault("target_session_attrs", "read-write")  # or libpq would settle for a standby
    return found | {"NAME": str(name), "OPTIONS": options | {"pool": _POOL}}


def _parse(url: str) -> dict[str, Any]:
    """dj-database-url reads one host, and libpq's URLs may list several."""
    import dj_database_url

    if not (parts := _PARTS.fullmatch(url)):
        raise ValueError("not a URL")
    before, listed, after = parts.groups()
    addresses = [urlsplit(f"//{each}") for each in listed.split(",")]
    return {
        **dj_database_url.parse(before + after, conn_health_checks=True),
        "HOST": ",".join(unquote(each.hostname or "") for each in addresses),
        "PORT": ",".join(str(each.port or "") for each in addresses) if any(each.port for each in addresses) else "",
    }
