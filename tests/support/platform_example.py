"""What a run of examples/platform needs: a copy of it, and a PostgreSQL on which to make databases."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.server import ROOT
from tests.support.services import Postgres

_LEFT_BY_A_RUN = shutil.ignore_patterns(".*", "db.sqlite3*", "backups", "__pycache__")


def copy_into(folder: Path) -> Path:
    return shutil.copytree(ROOT / "examples/platform", folder / "platform", ignore=_LEFT_BY_A_RUN)


@contextmanager
def postgres() -> Iterator[str]:
    """The URL of a role that is no superuser, on a server that asks for passwords."""
    server = Postgres()
    rules = "host all test 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
    (server.folder / "data/pg_hba.conf").write_text(rules)
    with server:
        with psycopg.connect(server.new_database()) as connection:
            connection.execute("CREATE ROLE platform LOGIN CREATEDB CREATEROLE PASSWORD 'a b'")
        yield f"postgresql://platform:a%20b@127.0.0.1:{server.port}/postgres"
