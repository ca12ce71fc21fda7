import gzip
import json
from pathlib import Path

import psycopg
import pytest

from tests.formats import sample
from tests.storage.compactor import compactor
from tests.support.server import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/backup.gz"))


@pytest.mark.parametrize("form", ["sqlite", "postgresql", "backup"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_store_of_each_release_opens_whole_and_takes_writes(release, form, tmp_path, request):
    data_dir, env = sample.folder_with_key(tmp_path), {}
    if form == "sqlite":
        (data_dir / "db.sqlite3").write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    elif form == "postgresql":
        env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(env["DATABASE_URL"]) as database:
            database.execute(gzip.decompress((release / "postgresql.sql.gz").read_bytes()))
    else:
        sample.must(data_dir, env, "load", release / "backup.gz")
    manifest = json.loads((release / ("postgresql.json" if env else "sqlite.json")).read_bytes())
    with Server(tmp_path, env=env) as server:
        sample.assert_whole(server.api, manifest)
        sample.assert_writable(server.api, manifest)
        with compactor(server, env) as compact:  # It checks that each namespace is charged with all of its history.
            latest = server.api.must("GET", "/api/v1/namespaces")["metadata"]["resourceVersion"]
            assert compact(latest, compact(latest).total() // 2)


def test_a_postgresql_database_of_the_first_release_stays_bound_to_its_keys(tmp_path, postgres):
    data_dir, env = sample.folder_with_key(tmp_path), {"DATABASE_URL": postgres.new_database()}
    with psycopg.connect(env["DATABASE_URL"], autocommit=True) as database:
        database.execute(gzip.decompress((RELEASES[0] / "postgresql.sql.gz").read_bytes()))
        database.execute("INSERT INTO public.keys_folder VALUES ('theirs')")

        (data_dir / "keys.id").write_text("other")
        assert "do not belong to this database" in sample.command(data_dir, env, "migrate").stderr
        (data_dir / "keys.id").write_text("theirs")
        sample.must(data_dir, env, "migrate")

        assert database.execute("SELECT id FROM public.controlplane_keys_folder").fetchall() == [("theirs",)]
