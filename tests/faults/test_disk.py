"""SQLite on a disk that fills up, and the size of its files after a mass deletion."""

import errno
import gzip
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from tests.formats import sample
from tests.lifecycle.test_large_restore import deleted_family
from tests.lifecycle.test_restore import restore
from tests.support.server import ROOT, Server
from tests.support.waiting import eventually

MAPS = "/api/v1/namespaces/default/configmaps"


def config_map(name, size=0, **metadata):
    return {"metadata": {"name": name, **metadata}, "data": {"text": "x" * size}}


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", disk], capture_output=True).returncode:
        pytest.skip("a small disk needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(path):
    with pytest.raises(OSError, match=str(errno.ENOSPC)), path.open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def test_on_a_full_disk_deletes_work_and_readiness_fails_until_there_is_room(small_disk, tmp_path):
    with Server(tmp_path) as server:
        api = server.api
        owner = api.must("POST", MAPS, config_map("owner"))
        reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
        api.must("POST", MAPS, config_map("dependent", ownerReferences=[reference]))
        api.must("POST", "/settle")
        fill(small_disk / "filler")

        api.must("DELETE", f"{MAPS}/owner?propagationPolicy=Foreground")
        eventually(lambda: api.get(f"{MAPS}/owner").code == api.get(f"{MAPS}/dependent").code == 404)
        assert "[-]disk failed" in api.get("/readyz").body
        refused = api.post(MAPS, config_map("refused"))
        assert refused.code == 503
        assert "disk is full" in refused.body["message"]

        (small_disk / "filler").unlink()
        api.must("POST", MAPS, config_map("later"))
        assert api.get("/readyz").code == 200


@pytest.mark.slow
def test_a_server_starts_on_a_full_disk(small_disk, tmp_path):
    with Server(tmp_path) as server:
        server.api.must("POST", MAPS, config_map("kept"))
        server.stop()
        fill(small_disk / "filler")
        server.start()
        assert "[-]disk failed" in server.api.get("/readyz").body
        server.api.must("DELETE", f"{MAPS}/kept")
        assert "Traceback" not in server.output

        server.stop()
        fill(small_disk / "filler")  # The reserve is spent as well.
        with suppress(AssertionError):
            server.start()
        assert "Traceback" not in server.output
        assert "Serving at" in server.output or "No space left" in server.output or "disk is full" in server.output


@pytest.mark.slow
def test_the_files_of_a_released_store_shrink_once_deleted_objects_have_left_history(tmp_path):
    data = sample.folder_with_key(tmp_path)
    (data / "db.sqlite3").write_bytes(gzip.decompress((ROOT / "tests/formats/0.1.0/sqlite.db.gz").read_bytes()))

    def megabytes():
        return sum((data / name).stat().st_size for name in ("db.sqlite3", "db.sqlite3-wal")) >> 20

    with Server(
        tmp_path, env={"CONTROLPLANE_WATCH_RETENTION_SECONDS": "1", "CONTROLPLANE_HISTORY_BYTES": "0"}
    ) as server:
        for number in range(30):
            server.api.must("POST", MAPS, config_map(f"large-{number}", 1_000_000, labels={"size": "large"}))
        assert megabytes() > 28
        server.api.must("DELETE", f"{MAPS}?labelSelector=size%3Dlarge")
        eventually(lambda: megabytes() < 4)


@pytest.mark.slow
def test_a_released_file_is_not_rebuilt_on_a_disk_that_lacks_the_room(small_disk, tmp_path):
    with Server(tmp_path) as server:
        for number in range(12):
            server.api.must("POST", MAPS, config_map(f"large-{number}", 1_000_000))
        server.stop()
        with closing(sqlite3.connect(small_disk / "db.sqlite3")) as database:  # as release 0.1.0 left it
            database.executescript("PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - (8 << 20)))
        server.start()
        server.api.must("POST", "/settle")
        assert server.api.get("/readyz").code == 200
        assert shutil.disk_usage(small_disk).free > 6 << 20


@pytest.mark.slow
def test_a_large_restore_that_a_full_disk_refuses_does_not_run_later(small_disk, tmp_path):
    with Server(tmp_path) as server:
        deleted_family(server.api, "default", 6)
        fill(small_disk / "filler")
        assert restore(server.api, "configmaps", "owner", "default", objectsPerCommit=2).code == 503
        (small_disk / "filler").unlink()
        server.restart()
        server.api.must("POST", "/settle")
        assert server.api.get(f"{MAPS}/owner").code == 404
