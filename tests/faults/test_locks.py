"""A replica that freezes with a lock in hand, and installations that share one PostgreSQL."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import psycopg
import pytest

from controlplane.config import database_url
from tests.support.server import ROOT, Server, environment
from tests.support.services import free_port
from tests.support.waiting import eventually

MAPS = "/api/v1/namespaces/default/configmaps"
PRELUDE = """
import os, signal, django
django.setup()
from controlplane import project
store = project.plane().store
def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)
"""
IN_THE_ORM = "with store.write_lock(): freeze()"
# With a statement sent and its Sync held back, PostgreSQL does not count the session as idle.
HALFWAY_THROUGH_A_COMMIT = """
writer = store.backend.writer()
writer.begin()
with writer._raw.pipeline():
    writer._raw.execute("SELECT 1").fetchall()
    freeze()
"""


@contextmanager
def frozen(server, env, script):
    env = env | {"CONTROLPLANE_DATA_DIR": str(server.data_dir), "DJANGO_SETTINGS_MODULE": "controlplane.settings"}
    with subprocess.Popen([sys.executable, "-c", PRELUDE + script], cwd=ROOT, env=environment(env)) as process:
        try:
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_status == signal.SIGSTOP
            yield
        finally:
            process.kill()


def assert_controllers_run(api):
    name = api.create_namespace()
    api.must("DELETE", f"/api/v1/namespaces/{name}")
    eventually(lambda: api.get(f"/api/v1/namespaces/{name}").code == 404)


@pytest.mark.slow
@pytest.mark.parametrize("script", [IN_THE_ORM, HALFWAY_THROUGH_A_COMMIT], ids=["orm", "commit"])
def test_postgresql_takes_the_write_lock_from_a_frozen_replica(start_server, postgres, script):
    env = {"DATABASE_URL": postgres.new_database()}
    server = start_server(env=env)
    with frozen(server, env, script):
        assert server.api.post(MAPS, {"metadata": {"name": "meanwhile"}}).code == 201


@pytest.mark.slow
def test_on_sqlite_a_frozen_writer_fails_writes_and_readiness_until_it_is_gone(start_server):
    server = start_server()
    with frozen(server, {}, IN_THE_ORM):
        refused = server.api.post(MAPS, {"metadata": {"name": "meanwhile"}})
        assert refused.code == 503
        assert "kept it locked" in refused.body["message"]
        assert server.api.get(MAPS).code == 200
        assert "[-]writes failed" in server.api.get("/readyz").body
    eventually(lambda: server.api.get("/readyz").code == 200)
    assert server.api.post(MAPS, {"metadata": {"name": "meanwhile"}}).code == 201


@pytest.mark.slow
def test_installations_in_two_schemas_each_run_their_controllers(start_server, postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as database:
        database.execute('CREATE SCHEMA first; CREATE SCHEMA "Second"')
    for schema in ("first", '"Second"'):
        server = start_server(env={"DATABASE_URL": f"{url}?options={quote(f'-csearch_path={schema}')}"})
        assert_controllers_run(server.api)


@pytest.mark.slow
def test_a_url_with_several_hosts_leads_to_the_one_that_answers(start_server, postgres):
    url = postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},")
    assert_controllers_run(start_server(env={"DATABASE_URL": url}).api)


def test_controllers_and_watches_work_in_a_folder_where_no_named_pipe_can_be_made(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "wakeups").touch()
    with Server(tmp_path) as server:
        with server.api.watch(f"{MAPS}?watch=1&fieldSelector=metadata.name=seen") as events:
            created = server.api.must("POST", MAPS, {"metadata": {"name": "seen"}})
            assert next(events)["object"] == created
        assert_controllers_run(server.api)
        assert "Polling for changes" in server.output


def test_a_port_given_as_a_parameter_holds_for_every_host(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://user@one,two/db?port=5433")
    found = database_url.database()
    assert (found["HOST"], found["PORT"], found["OPTIONS"]["port"]) == ("one,two", "", 5433)
