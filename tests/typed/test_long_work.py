"""Typed work through a shutdown, a restart and a fail-over, and on a worker behind Redis."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.faults.test_workers import SEAT
from tests.support.services import Redis
from tests.support.waiting import eventually
from tests.support.workers import worker
from tests.typed.stores import runs, settle

pytestmark = pytest.mark.slow

CHORES = "/apis/long.dev/v1/chores"


@pytest.fixture
def env(tmp_path):
    return {"TYPED_JOURNAL": str(tmp_path), "CONTROLPLANE_EXTENSIONS": "tests.typed.long_work"}


def create(api, name):
    api.must("POST", CHORES, {"apiVersion": "long.dev/v1", "kind": "Chore", "metadata": {"name": name}})


def create_overdue(api, name):
    create(api, name)
    api.must("PATCH", f"{CHORES}/{name}/status", {"status": {"lastScheduleTimes": {"yearly": "2020-01-01T00:00:00Z"}}})
    definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/chores.long.dev"
    api.must("PATCH", definition, {"metadata": {"labels": {"touched": name}}})  # It brings every key.


def done(api, name):
    return {each["type"] for each in api.must("GET", f"{CHORES}/{name}")["status"].get("conditions", ())}


def test_work_finishes_at_sigterm_and_the_schedule_does_not_fire_again(start_server, env, tmp_path):
    server = start_server(env=env)
    create_overdue(server.api, "a")
    with ThreadPoolExecutor() as pool:
        acted = pool.submit(server.api.must, "POST", f"{CHORES}/a/act", {})
        eventually(lambda: all(runs(tmp_path, "", what) for what in ("reconcile", "schedule", "action")))
        server.process.terminate()
        time.sleep(2)  # The work goes on well after the signal.
        (tmp_path / "go").touch()
        acted.result()
    assert server.process.wait(30) == 0

    server.restart("--extension", "tests.typed.kinds")  # Without the controllers, which would make up for a loss.
    assert done(server.api, "a") == {"reconcile", "schedule", "action", "Ready"}
    server.restart()
    settle(server.api)
    assert runs(tmp_path, "", "schedule") == ["a"]


def test_a_schedule_fires_once_when_two_dispatchers_overlap(start_server, postgres, env, tmp_path):
    env |= {"DATABASE_URL": postgres.new_database(), "CONTROLPLANE_KEYS_DIR": str(tmp_path / "keys")}
    first = start_server(env=env)
    create_overdue(first.api, "a")
    eventually(lambda: runs(tmp_path, "", "schedule"))
    second = start_server(env=env)

    os.killpg(first.process.pid, signal.SIGSTOP)  # in the middle of the run
    (tmp_path / "go").touch()
    with psycopg.connect(env["DATABASE_URL"], autocommit=True) as database:
        database.execute(f"SELECT pg_terminate_backend(pid) {SEAT}")
    settle(second.api)
    os.killpg(first.process.pid, signal.SIGCONT)

    eventually(lambda: "schedule" in done(second.api, "a"))
    assert runs(tmp_path, "", "schedule") == ["a"]


def test_a_worker_behind_redis_honours_concurrency_retries_a_schedule_and_is_measured(start_server, env, tmp_path):
    def has_metric(line):
        return line in server.api.must("GET", "/metrics")

    with Redis() as redis:
        env |= {"REDIS_URL": redis.url}
        server = start_server(env=env)
        with worker(server, env):
            create_overdue(server.api, "flaky")
            eventually(lambda: len(runs(tmp_path, "", "schedule")) >= 2)
            eventually(lambda: has_metric('controlplane_reconcile_errors_total{controller="chores.long.dev/yearly"}'))
            server.api.must("DELETE", f"{CHORES}/flaky")
            settle(server.api)
            before = len(runs(tmp_path, "", "reconcile"))

            for number in range(8):
                create(server.api, f"c{number}")
            eventually(lambda: has_metric('workqueue_depth{name="chores.long.dev"} 8.0'))
            eventually(lambda: len(runs(tmp_path, "", "reconcile")) >= before + 6)
            assert len(runs(tmp_path, "", "reconcile")) == before + 6

            (tmp_path / "go").touch()
            settle(server.api)
            assert all("Ready" in done(server.api, f"c{number}") for number in range(8))
            eventually(lambda: has_metric('reconcile_duration_seconds_count{controller="chores.long.dev"}'))
