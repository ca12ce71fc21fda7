"""Workers over Redis and dispatchers over PostgreSQL, as real processes, under faults."""

import json
import subprocess
import sys
from contextlib import ExitStack

import psycopg
import pytest
import redis

from tests.support.server import environment
from tests.support.services import Redis
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.workers import WORKER, kill, worker

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
SCRIPTED = {"CONTROLPLANE_EXTENSIONS": "tests.controllers.scripted"}
CELERY = (sys.executable, "-m", "celery", "-A", "controlplane", "worker", "--concurrency", "2")
SEAT = (
    "FROM pg_locks JOIN pg_database ON database = pg_database.oid"
    " WHERE datname = current_database() AND locktype = 'advisory' AND objid = x'63706C44'::int"
)


@pytest.fixture
def broker():
    with Redis() as running:
        yield running


@pytest.fixture
def start_worker():
    with ExitStack() as workers:
        yield lambda command, server, env: workers.enter_context(worker(server, env, command))


def create(server, name, do="nothing", **metadata):
    metadata |= {"name": name, "labels": {"swept": "true"}}
    return server.api.must("POST", CONFIG_MAPS, {"metadata": metadata, "data": {"do": do}})


def runs(server, name):
    journal = server.data_dir / f"{name}.runs"
    return list(map(json.loads, journal.read_text().splitlines())) if journal.exists() else []


def exists(server, path):
    return server.api.get(path).code == 200


def await_controllers(server):
    """They give a new namespace its service account."""
    account = f"/api/v1/namespaces/{server.api.create_namespace()}/serviceaccounts/default"
    eventually(lambda: exists(server, account))


def test_a_cascade_completes_and_a_held_key_is_freed_after_a_worker_is_killed(start_server, start_worker, broker):
    env = SCRIPTED | {"REDIS_URL": broker.url}
    server = start_server(env=env)
    first = start_worker((*WORKER, "--concurrency", "2"), server, env)
    links, owners = [f"link-{number}" for number in range(8)], []
    for name in links:
        uid = create(server, name, ownerReferences=owners, finalizers=["example.com/hold"] * (name == links[4]))
        owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid["metadata"]["uid"]}]
    create(server, "held", "block")
    server.api.must("DELETE", f"{CONFIG_MAPS}/{links[0]}")
    eventually(lambda: runs(server, "held") and not exists(server, f"{CONFIG_MAPS}/{links[3]}"))
    create(server, "also-held", "block")
    eventually(lambda: runs(server, "also-held"))
    # Both threads are taken, so the rest of the cascade is received, and dies with the worker.
    server.api.must("PATCH", f"{CONFIG_MAPS}/{links[4]}", {"metadata": {"finalizers": None}})
    assert exists(server, f"{CONFIG_MAPS}/{links[-1]}")

    kill(first)
    second = start_worker(WORKER, server, env)

    eventually(lambda: not any(exists(server, f"{CONFIG_MAPS}/{name}") for name in links))
    eventually(lambda: runs(server, "held")[-1]["pid"] == second.pid)
    second.terminate()
    assert second.wait(PATIENCE_SECONDS) == 0


def test_plain_celery_catches_up_after_redis_is_flushed_and_down(start_server, start_worker, broker, postgres):
    env = {"REDIS_URL": broker.url, "DATABASE_URL": postgres.new_database()}
    server = start_server(env=env)
    flushed = server.api.create_namespace()
    with redis.Redis.from_url(broker.url) as client:
        eventually(lambda: client.llen("controlplane"))
        client.flushall()
    start_worker(CELERY, server, env)
    eventually(lambda: exists(server, f"/api/v1/namespaces/{flushed}/serviceaccounts/default"))

    broker.stop()
    server.api.must("DELETE", f"/api/v1/namespaces/{flushed}")
    eventually(lambda: "wait for Redis" in server.output)
    assert exists(server, f"/api/v1/namespaces/{flushed}")
    broker.start()

    eventually(lambda: not exists(server, f"/api/v1/namespaces/{flushed}"))
    assert "Traceback" not in server.output


def test_one_replica_dispatches_and_another_takes_over(start_server, postgres, tmp_path):
    env = SCRIPTED | {"DATABASE_URL": postgres.new_database()}
    first = start_server("--keys-dir", str(tmp_path), env=env)
    await_controllers(first)
    second = start_server("--keys-dir", str(tmp_path), env=env)
    create(second, "before")
    eventually(lambda: runs(first, "before"))
    assert not runs(second, "before")

    first.kill()
    create(second, "after")
    eventually(lambda: runs(second, "after"))

    with psycopg.connect(env["DATABASE_URL"], autocommit=True) as database:
        [(lost,)] = database.execute(f"SELECT pid {SEAT}").fetchall()
        database.execute("SELECT pg_terminate_backend(%s)", [lost])
        eventually(lambda: database.execute(f"SELECT pid {SEAT} AND pid <> {lost}").fetchall())
    await_controllers(second)
    assert "Traceback" not in second.output


@pytest.mark.parametrize("url", ["", "redis://:hunter2@127.0.0.1:port"])
def test_a_worker_without_a_usable_redis_url_says_so(url, tmp_path):
    env = environment({"REDIS_URL": url})
    done = subprocess.run([*WORKER, "--data-dir", tmp_path], env=env, capture_output=True, text=True, check=False)

    assert done.returncode == 1
    assert "REDIS_URL" in done.stderr
    assert "hunter2" not in done.stderr
