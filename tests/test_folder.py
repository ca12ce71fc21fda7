"""Files are replaced whole or not at all, and no wait for a lock is endless."""

import fcntl
import os
import resource
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import folder

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from controlplane.config.folder import replacing
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write(bytes(100_000))
    os.kill(os.getpid(), signal.SIGKILL)
"""
LINUX_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="needs O_TMPFILE")


@pytest.mark.parametrize(("draft", "files"), [pytest.param("unnamed", 1, marks=LINUX_ONLY), ("named", 2)])
def test_a_killed_writer_leaves_no_draft_beyond_the_next_write(tmp_path, draft, files):
    path = tmp_path / "file"
    path.write_bytes(b"earlier")

    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path, draft])

    assert (path.read_bytes(), len(os.listdir(tmp_path))) == (b"earlier", files)
    folder.write_private(tmp_path / "next", b"later")
    assert sorted(os.listdir(tmp_path)) == ["file", "next"]


def test_a_draft_in_use_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)

    with folder.replacing(tmp_path / "slow") as draft:
        draft.write(bytes(100_000))
        folder.write_private(tmp_path / "quick", b"quick")

    assert (tmp_path / "slow").stat().st_size == 100_000


def test_without_space_an_unchanged_file_is_no_fault_and_a_change_names_the_cause(tmp_path):
    path, limits = tmp_path / "file", resource.getrlimit(resource.RLIMIT_FSIZE)
    folder.write_private(path, b"same")

    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        folder.write_private(path, b"same")
        with pytest.raises(ImproperlyConfigured, match=r"cannot write .*file: File too large"):
            folder.write_private(path, b"other")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert (os.listdir(tmp_path), path.read_bytes()) == (["file"], b"same")


def test_the_file_and_its_folder_get_a_full_sync_where_the_system_has_one(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda descriptor, command: synced.append((os.fstat(descriptor).st_ino, command))
    )

    folder.write_private(tmp_path / "file", b"key")

    assert synced == [((tmp_path / "file").stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]


def test_the_wait_for_a_frozen_maker_of_keys_ends_with_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_KEYS_PATIENCE_SECONDS", 0.05)

    with folder.making_keys(tmp_path), pytest.raises(ImproperlyConfigured, match=r"has held .*keys\.lock"):
        folder.making_keys(tmp_path).__enter__()
