"""`python -m tests.formats.make` saves the present release's stores. Those of earlier releases are never remade."""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from controlplane.version import __version__
from tests.formats import sample
from tests.support.programs import require
from tests.support.server import Server
from tests.support.services import Postgres


def _build(folder, env, backup=None):
    data_dir = sample.folder_with_key(folder)
    with Server(folder, env=env) as server:
        manifest = sample.fill(server, env)
        server.stop()
    if backup:
        sample.must(data_dir, env, "backup", backup)
    return json.dumps(manifest, indent=1).encode() + b"\n"


def _sqlite_file(folder):
    with closing(sqlite3.connect(folder / "data" / "db.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "copy")])
    with closing(sqlite3.connect(folder / "copy")) as copy, copy:
        copy.execute("DELETE FROM controlplane_keys_folder")  # so that it opens beside a new keys folder
    return (folder / "copy").read_bytes()


def _plain_sql(url):
    """Without psql's own commands, comments, and settings that only some versions of PostgreSQL know."""
    program = Path(require("postgres")).resolve().with_name("pg_dump")
    untied = "--exclude-table-data=controlplane_keys_folder"  # so that it opens beside a new keys folder
    dump = subprocess.check_output([program, "--inserts", "--no-owner", "--no-privileges", untied, url])
    return b"".join(line for line in dump.splitlines(True) if not line.startswith((b"\\", b"--", b"SET ")))


def main():
    target = Path(__file__).parent / __version__
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        local, url = Path(scratch, "sqlite"), postgres.new_database()
        files = {
            "sqlite.json": _build(local, {}, target / "backup.gz"),
            "sqlite.db.gz": gzip.compress(_sqlite_file(local), mtime=0),
            "postgresql.json": _build(Path(scratch, "postgresql"), {"DATABASE_URL": url}),
            "postgresql.sql.gz": gzip.compress(_plain_sql(url), mtime=0),
        }
    for name, content in files.items():
        (target / name).write_bytes(content)


if __name__ == "__main__":
    main()
