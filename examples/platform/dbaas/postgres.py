import os
import subprocess
from pathlib import Path

import psycopg
from django.conf import settings
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL, Identifier


def connect() -> psycopg.Connection:
    return psycopg.connect(settings.DBAAS_POSTGRES_URL, autocommit=True, connect_timeout=10)


def address() -> dict[str, str]:
    with connect() as server:  # A Unix socket seldom takes passwords, so its clients are sent to TCP.
        return {"host": "localhost" if server.info.host[0] == "/" else server.info.host, "port": str(server.info.port)}


def ensure(name: str, password: str, connections: int) -> None:
    """A database that only the role of the same name may enter. It is safe to repeat, also after a crash."""
    with connect() as server:
        role, hashed = Identifier(name), server.pgconn.encrypt_password(password.encode(), name.encode()).decode()
        if not server.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
            server.execute(SQL("CREATE ROLE {0} LOGIN; GRANT {0} TO CURRENT_USER").format(role))
        server.execute(SQL("ALTER ROLE {} PASSWORD {} CONNECTION LIMIT {}").format(role, hashed, connections))
        if not server.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            server.execute(SQL("CREATE DATABASE {0} OWNER {0} ALLOW_CONNECTIONS false").format(role))
        server.execute(SQL("REVOKE ALL ON DATABASE {} FROM PUBLIC").format(role))
        server.execute(SQL("ALTER DATABASE {} ALLOW_CONNECTIONS true").format(role))


def drop(name: str) -> None:
    with connect() as server:
        server.execute(SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(Identifier(name)))
        server.execute(SQL("DROP ROLE IF EXISTS {}").format(Identifier(name)))


def dump(name: str, file: Path) -> None:
    options = conninfo_to_dict(settings.DBAAS_POSTGRES_URL, dbname=name)
    password = {"PGPASSWORD": str(options.pop("password"))} if "password" in options else {}  # `ps` shows arguments.
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    partial = file.with_suffix(".partial")
    command = ["pg_dump", "--no-password", "--format=custom", f"--file={partial}", make_conninfo("", **options)]
    if (done := subprocess.run(command, env=os.environ | password, capture_output=True, text=True)).returncode:
        raise RuntimeError(done.stderr)
    partial.replace(file)
