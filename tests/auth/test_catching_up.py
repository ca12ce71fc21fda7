"""Each process follows the bindings from the log, and reads them all only if history no longer reaches back."""

import os
import pickle
import sqlite3
from contextlib import closing

import pytest

from tests.support.waiting import eventually

BINDINGS = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings"
MAPS = "/api/v1/namespaces/default/configmaps"
EVERY_BINDING = ("SELECT path, revision FROM controlplane_objects", ("rolebindings.rbac.authorization.k8s.io",))


def binding(name, *users):
    subjects = [{"kind": "User", "name": user} for user in users]
    return {"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects}


def may_list(api, user):
    return api.get(MAPS, {"Impersonate-User": user}).code == 200


def full_reads(path):
    count = 0
    with path.open("rb") as statements:
        while statements.tell() < os.fstat(statements.fileno()).st_size:
            sql, parameters = pickle.load(statements)
            count += sql.startswith(EVERY_BINDING[0]) and parameters == EVERY_BINDING[1]
    return count


@pytest.mark.parametrize("keeps_history", [True, False], ids=["from-the-log", "after-compaction"])
def test_each_change_to_a_binding_holds_at_once(start_server, tmp_path, keeps_history):
    env = {"STATEMENTS": str(tmp_path / "statements")}
    if not keeps_history:
        env |= {"CONTROLPLANE_WATCH_RETENTION_SECONDS": "0.1", "CONTROLPLANE_HISTORY_BYTES": "0"}
    server = start_server("--extension", "tests.storage.recorder", env=env)
    api = server.api
    api.must("POST", BINDINGS, binding("first", "ann", "bob"))
    api.must("POST", BINDINGS, binding("second", "bob"))
    assert [may_list(api, user) for user in ("ann", "bob", "cy")] == [True, True, False]

    api.must("PUT", f"{BINDINGS}/first", binding("first", "cy"))
    assert [may_list(api, user) for user in ("ann", "bob", "cy")] == [False, True, True]

    api.must("DELETE", f"{BINDINGS}/second")
    if not keeps_history:
        with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database:
            eventually(lambda: not database.execute("SELECT 1 FROM controlplane_log WHERE type = 'DELETED'").fetchall())
    assert [may_list(api, user) for user in ("ann", "bob", "cy")] == [False, False, True]
    assert (full_reads(tmp_path / "statements") == 1) == keeps_history
