import gzip
import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from controlplane.backup import archive
from tests.formats import sample
from tests.support.server import MANAGE, Server, environment
from tests.support.waiting import eventually

SAVED = min(Path(sample.__file__).parent.glob("*/backup.gz"))
MAPS = f"{sample.CORE}/configmaps"


def refusal(data_dir, *arguments, env=None):
    done = sample.command(data_dir, env, *arguments)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.slow
def test_a_store_moves_to_postgresql_and_back_and_no_client_resumes_across_it(tmp_path, postgres):
    manifest = json.loads(SAVED.with_name("sqlite.json").read_bytes())
    env, file = {"DATABASE_URL": postgres.new_database()}, tmp_path / "backup"
    there, back = sample.folder_with_key(tmp_path / "there"), sample.folder_with_key(tmp_path / "back")
    sample.must(there, env, "load", SAVED)
    with Server(there.parent, env=env) as server:
        sample.assert_whole(server.api, manifest)
        sample.must(there, env, "user", "add", "grace")  # her id must not be one that was loaded
        sample.must(there, env, "backup", file)
        later = server.api.must("POST", MAPS, {"metadata": {"name": "later"}})["metadata"]["resourceVersion"]
        page = server.api.must("GET", f"{MAPS}?limit=1")["metadata"]["continue"]
    assert file.stat().st_mode & 0o777 == 0o600

    sample.must(back, {}, "load", file)
    assert "not empty" in refusal(back, "load", file)
    with closing(sqlite3.connect(back / "db.sqlite3")) as database:
        sealed = [
            body for (body,) in database.execute("SELECT body FROM controlplane_log WHERE path = 'sample/password'")
        ]
    assert sealed
    assert not any(sample.SECRET_VALUE.encode() in body for body in sealed)
    with Server(back.parent) as server:
        assert "another server" in refusal(back, "load", file)
        sample.assert_whole(server.api, manifest)
        assert server.api.get(f"{MAPS}/later").code == 404
        sample.assert_writable(server.api, manifest)
        assert server.api.get(f"{MAPS}?limit=1&continue={quote(page)}").code == 410
        for version in (manifest["history"][-1], later):
            with server.api.watch(f"{MAPS}?watch=1&resourceVersion={version}") as events:
                assert next(events)["object"]["code"] == 410


def test_history_is_loaded_and_a_backup_does_not_wait_for_a_writer(tmp_path):
    data_dir = sample.folder_with_key(tmp_path)
    sample.must(data_dir, {}, "load", SAVED)
    with closing(sqlite3.connect(data_dir / "db.sqlite3")) as database:
        revisions = {revision for (revision,) in database.execute("SELECT revision FROM controlplane_log")}
        assert revisions >= set(json.loads(SAVED.with_name("sqlite.json").read_bytes())["history"])
        (data_dir / "admin.token").write_text("as if it had been served")
        database.execute("UPDATE controlplane_log SET username = 'uncommitted'")
        sample.must(data_dir, {}, "backup", tmp_path / "backup")
    assert b"uncommitted" not in gzip.decompress((tmp_path / "backup").read_bytes())


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (None, "No such file"),
        (lambda whole: b"apiVersion: v1", "not a backup"),
        (lambda whole: whole[:-20], "truncated or damaged"),
        (lambda whole: gzip.compress(gzip.decompress(whole).replace(b'"ada"', b'"eve"')), "truncated or damaged"),
        (lambda whole: whole, "need the encryption key"),
    ],
    ids=["missing", "foreign", "truncated", "altered", "no key"],
)
def test_a_backup_that_cannot_be_used_is_refused_before_anything_is_written(tmp_path, spoil, reason):
    if spoil:
        (tmp_path / "backup").write_bytes(spoil(SAVED.read_bytes()))
    assert reason in refusal(tmp_path / "data", "load", tmp_path / "backup")
    assert not (tmp_path / "data").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "kept"), [("1e10", True), ("0.1", False)], ids=["recent", "old"])
def test_loaded_history_is_thinned_in_its_turn(tmp_path, seconds, kept):
    data_dir = sample.folder_with_key(tmp_path)
    sample.must(data_dir, {}, "load", SAVED)
    retention = {"CONTROLPLANE_WATCH_RETENTION_SECONDS": "0.1", "CONTROLPLANE_HISTORY_SECONDS": seconds}
    with (
        Server(tmp_path, env=retention) as server,
        closing(sqlite3.connect(data_dir / "db.sqlite3")) as database,
    ):
        later = int(server.api.must("POST", MAPS, {"metadata": {"name": "later"}})["metadata"]["resourceVersion"])
        mark = "compacted_revision" if kept else "history_mark"
        eventually(lambda: database.execute(f"SELECT {mark} FROM controlplane_counter").fetchone()[0] >= later)
        assert (
            len(database.execute("SELECT 1 FROM controlplane_log WHERE path = 'sample/owner'").fetchall()) > 1
        ) == kept
        assert server.api.must("GET", f"{MAPS}/owner")["data"] == {"edit": "3"}


@pytest.fixture(scope="module")
def on_postgresql(tmp_path_factory, postgres):
    data_dir, env = sample.folder_with_key(tmp_path_factory.mktemp("store")), {"DATABASE_URL": postgres.new_database()}
    (data_dir / "admin.token").write_text("as if it had been served")
    sample.must(data_dir, env, "load", SAVED)
    return data_dir, env


@contextmanager
def paused_backup(data_dir, env, file):
    """It has its snapshot and its draft, and waits for a table until the block ends."""
    command = [*MANAGE, "backup", file, "--data-dir", data_dir]
    with psycopg.connect(env["DATABASE_URL"]) as database:
        database.execute("LOCK TABLE auth_group")
        backup = subprocess.Popen(command, env=environment(env), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        waiting = "SELECT 1 FROM pg_locks WHERE relation = 'auth_group'::regclass AND NOT granted"
        eventually(lambda: database.execute(waiting).fetchall())
        yield backup


@pytest.mark.slow
def test_a_backup_that_overlaps_a_rotation_loads_with_the_key_file_as_it_is_afterwards(on_postgresql, tmp_path):
    data_dir, env = on_postgresql
    with paused_backup(data_dir, env, tmp_path / "backup") as backup:
        sample.must(data_dir, env, "encryption", "rotate")
    assert b"as it is now" in backup.communicate()[0]

    restored = sample.folder_with_key(tmp_path, (data_dir / "encryption.keys").read_text())
    assert "Loaded" in sample.must(restored, {}, "load", tmp_path / "backup")


@pytest.mark.slow
def test_a_backup_whose_key_is_pruned_meanwhile_fails_and_leaves_nothing(on_postgresql, tmp_path):
    with paused_backup(*on_postgresql, tmp_path / "backup") as backup:
        sample.must(*on_postgresql, "encryption", "rotate")
        sample.must(*on_postgresql, "encryption", "prune", "--yes")

    assert b"take the backup again" in backup.communicate()[0]
    assert (backup.returncode, os.listdir(tmp_path)) == (1, [])


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_terminated_backup_leaves_nothing(on_postgresql, tmp_path, number):
    with paused_backup(*on_postgresql, tmp_path / "backup") as backup:
        backup.send_signal(number)
        output, _ = backup.communicate(timeout=30)

    assert (backup.returncode, output, os.listdir(tmp_path)) == (128 + number, b"", [])


@pytest.mark.parametrize(
    ("migration", "reason"),
    [
        (["shop", "0001_initial"], "holds the app shop, which is not in INSTALLED_APPS"),
        (["resources", "0099_later"], "comes from a later release"),
    ],
    ids=["app", "release"],
)
def test_a_backup_with_an_unknown_migration_is_refused_with_the_cause(tmp_path, migration, reason):
    with (tmp_path / "backup").open("wb") as file, closing(archive.Writer(file, [tuple(migration)])) as writer:
        writer.finish(frozenset())

    assert reason in refusal(tmp_path / "data", "load", tmp_path / "backup")


@pytest.mark.slow
def test_a_database_of_the_first_release_is_backed_up_before_its_upgrade(tmp_path):
    old, new = sample.folder_with_key(tmp_path / "old"), sample.folder_with_key(tmp_path / "new")
    (old / "db.sqlite3").write_bytes(gzip.decompress(SAVED.with_name("sqlite.db.gz").read_bytes()))
    (old / "admin.token").write_text("as if it had been served")

    saved = sample.must(old, {}, "backup", tmp_path / "backup")
    sample.must(new, {}, "migrate")  # An empty store may have its tables already.
    loaded = sample.must(new, {}, "load", tmp_path / "backup")

    assert "the apps auth, contenttypes, controlplane, resources." in saved
    assert saved.split()[1] == loaded.split()[1] == "123"
