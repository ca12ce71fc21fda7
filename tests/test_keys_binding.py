"""A keys folder serves one store, and every other pairing is refused before anything changes."""

import gzip
import shutil
import signal
import subprocess
from contextlib import ExitStack

import psycopg
import pytest

from tests.formats import sample
from tests.support.server import Server
from tests.support.waiting import eventually
from tests.test_backup import SAVED, refusal

pytestmark = pytest.mark.slow  # Each of these runs several commands or servers.

STATUS = ("encryption", "status")
SERVE = ("serve", "--port", "0")
ADOPT = ("encryption", "adopt")


@pytest.fixture(scope="module")
def loaded_folder(tmp_path_factory):
    data_dir = sample.folder_with_key(tmp_path_factory.mktemp("loaded"))
    (data_dir / "admin.token").write_text("as if it had been served")
    sample.must(data_dir, {}, "load", SAVED)
    return data_dir


@pytest.fixture
def folder(loaded_folder, tmp_path):
    """A data folder with its keys and a SQLite store that holds a Secret."""
    return shutil.copytree(loaded_folder, tmp_path / "data")


@pytest.fixture
def env(postgres):
    return {"DATABASE_URL": postgres.new_database()}


def create_database(env, options):
    server, _, name = env["DATABASE_URL"].rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as database:
        database.execute(f"CREATE DATABASE {name}_2 {options.format(name=name)}")
    return {"DATABASE_URL": f"{server}/{name}_2"}


def test_the_sqlite_file_left_by_a_move_is_refused_until_it_is_adopted(folder, env, tmp_path):
    assert "no longer belong to the SQLite file" in sample.must(folder, env, "load", SAVED)

    for command in (("encryption", "rotate"), ("backup", tmp_path / "backup"), SERVE):
        line = refusal(folder, *command)
        assert "belong to the PostgreSQL database" in line
        assert "set DATABASE_URL" in line
    assert (folder / "encryption.keys").read_text() == sample.KEY
    assert not (tmp_path / "backup").exists()

    sample.must(folder, {}, *ADOPT)
    sample.must(folder, {}, *STATUS)
    assert "unset DATABASE_URL" in refusal(folder, *STATUS, env=env)


def test_a_folder_that_the_first_release_moved_serves_postgresql_alone(tmp_path, env, postgres):
    folder = sample.folder_with_key(tmp_path)
    (folder / "db.sqlite3").write_bytes(gzip.decompress(SAVED.with_name("sqlite.db.gz").read_bytes()))
    for name in ("admin.token", "keys.id"):
        (folder / name).write_text("earlier")
    with psycopg.connect(env["DATABASE_URL"]) as database:
        database.execute(gzip.decompress(SAVED.with_name("postgresql.sql.gz").read_bytes()))
        database.execute("INSERT INTO public.keys_folder VALUES ('earlier')")

    assert "belong to a PostgreSQL database" in refusal(folder, "encryption", "rotate")
    assert "another PostgreSQL database" in refusal(folder, *SERVE, env={"DATABASE_URL": postgres.new_database()})
    with Server(tmp_path, env=env) as server:
        assert server.api.must("GET", f"{sample.CORE}/secrets/password")["data"] == {"value": sample.SECRET_VALUE}
    assert env["DATABASE_URL"].rpartition("/")[2] in refusal(folder, *STATUS)


def test_an_empty_database_and_a_copy_are_refused_and_earlier_copies_of_the_keys_still_serve(folder, env, tmp_path):
    earlier = shutil.copytree(folder, tmp_path / "earlier")
    assert "belong to the SQLite file" in refusal(folder, *SERVE, env=env)
    sample.must(folder, env, "load", SAVED)

    assert "encryption adopt" in refusal(folder, *STATUS, env=create_database(env, "TEMPLATE {name}"))
    sample.must(earlier, env, *STATUS)
    assert "belong to" in refusal(earlier, "encryption", "prune", "--yes", env=env)


def test_a_sqlite_file_may_move_away_from_its_keys_but_a_copy_is_refused(folder, tmp_path):
    sample.must(folder, {}, *ADOPT)
    elsewhere, with_keys = tmp_path / "elsewhere", (*STATUS, "--keys-dir", folder)
    shutil.copytree(folder, elsewhere, ignore=lambda _, names: [name for name in names if "sqlite3" not in name])

    assert "give --data-dir that file's folder" in refusal(elsewhere, *with_keys)
    (folder / "db.sqlite3").unlink()
    sample.must(elsewhere, {}, *with_keys)


def test_adopting_needs_the_keys_of_the_stored_secrets(folder):
    (folder / "keys.id").write_text("another")
    (folder / "encryption.keys").write_text("ab" * 32)

    assert "do not belong to this database" in refusal(folder, *STATUS)
    assert "lacks the key" in refusal(folder, *ADOPT)


def test_a_backup_loads_beside_read_only_keys(folder, env, tmp_path):
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c"]  # Permissions would not stop root.
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    script = 'keys=$1; saved=$2; shift 2; mount --bind -o ro "$keys" "$keys" && "$@" load "$saved" && "$@" user list'
    folders = {"CONTROLPLANE_KEYS_DIR": str(folder), "CONTROLPLANE_DATA_DIR": str(tmp_path / "replica")}

    done = subprocess.run(
        [*isolated, script, "sh", folder, SAVED, *sample.MANAGE],
        env=sample.environment(env | folders),
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "ada" in done.stdout


@pytest.mark.parametrize("command", [SERVE, STATUS, ("load", SAVED), ("migrate",)], ids=lambda words: words[0])
def test_a_database_that_is_not_utf8_is_refused(folder, env, command):
    latin = create_database(env, "ENCODING 'LATIN1' TEMPLATE template0")

    assert "has the encoding LATIN1" in refusal(folder, *command, env=latin)


def test_a_replica_that_freezes_in_mid_migration_does_not_keep_another_from_starting(tmp_path, env):
    env |= {"CONTROLPLANE_KEYS_DIR": str(sample.folder_with_key(tmp_path / "keys"))}
    command = [*sample.MANAGE, *SERVE, "--data-dir", tmp_path / "frozen"]
    with psycopg.connect(env["DATABASE_URL"]) as database, ExitStack() as cleanup:
        database.execute(gzip.decompress(SAVED.with_name("postgresql.sql.gz").read_bytes()))
        database.commit()
        database.execute("LOCK TABLE public.keys_folder IN ACCESS SHARE MODE")
        frozen = cleanup.enter_context(subprocess.Popen(command, env=sample.environment(env)))
        cleanup.callback(frozen.kill)
        waiting = "SELECT 1 FROM pg_locks WHERE relation = 'public.keys_folder'::regclass AND NOT granted"
        eventually(lambda: database.execute(waiting).fetchall())
        frozen.send_signal(signal.SIGSTOP)
        database.commit()  # The frozen replica now holds the table as well as the start lock.

        with Server(tmp_path, env=env) as server:
            assert server.api.get(f"{sample.CORE}/secrets/password").code == 200
            assert "Waiting for another replica" in server.output
