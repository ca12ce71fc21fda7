"""Controllers that do not run, or that fail on SQL of their own, show it."""

import os
import re
import signal
from urllib.parse import urlencode

import psycopg
import pytest

from tests.faults.test_workers import CONFIG_MAPS, await_controllers, create, runs
from tests.support.services import Redis
from tests.support.waiting import eventually
from tests.support.workers import WORKER, worker

DOWN, UP = "The controllers are not running: ", "The controllers are running again"
QUICK = {"CONTROLPLANE_EXTENSIONS": "tests.faults.quick_probes,tests.controllers.scripted"}
# Only the first of consecutive faults is logged, so a dispatcher that is slow to start must not count as silent.
SLOW_START = {"SILENT_PERIODS": "30"}


def text(server, path):
    return server.api.get(path).raw.decode()


def metric(server, series):
    found = re.search(rf"^controlplane_{re.escape(series)} (.*)", text(server, "/metrics"), re.MULTILINE)
    return float(found[1]) if found else 0


def await_health(server, code):
    eventually(lambda: server.api.get("/healthz/controllers").code == code, pause=0.1)


def overview(server):
    def cookies(reply):
        return "; ".join(each.partition(";")[0] for each in reply.headers.get_all("Set-Cookie"))

    api, html = server.api, {"Accept": "text/html", "Origin": server.api.url}
    form = api.get("/ui/sign-in", html)
    csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.raw.decode())[1]
    posted = html | {"Cookie": cookies(form), "Content-Type": "application/x-www-form-urlencoded"}
    signed_in = api.post("/ui/sign-in", urlencode({"csrfmiddlewaretoken": csrf, "token": api.token}), posted)
    reply = api.get("/ui/overview", html | {"Cookie": cookies(signed_in)})
    assert reply.code == 200
    return reply.raw.decode()


@pytest.mark.slow
def test_every_replica_shows_a_missing_worker_broker_or_dispatcher(start_server, postgres, tmp_path):
    with Redis() as broker:
        keys = {"CONTROLPLANE_KEYS_DIR": str(tmp_path)}
        env = QUICK | keys | {"REDIS_URL": broker.url, "DATABASE_URL": postgres.new_database()}
        first = start_server(env=env | SLOW_START)
        eventually(lambda: DOWN + "no worker answers" in first.output)
        second = start_server(env=env)
        eventually(lambda: DOWN + "no worker answers" in second.output)
        for server in (first, second):
            paths = ("/healthz", "/healthz/controllers", "/readyz/controllers", "/readyz", "/livez")
            assert [server.api.get(path).code for path in paths] == [500, 500, 500, 200, 200]
            assert "[-]controllers failed" in text(server, "/readyz?verbose")
            assert "controlplane_controllers_up 0" in text(server, "/metrics")
            assert "no worker answers" in overview(server)
            assert server.output.count(DOWN) == 1

        with worker(first, env):
            await_health(second, 200)
            assert (metric(second, "controllers_up"), second.output.count(UP)) == (1, 1)
            assert "not running" not in overview(second)

            broker.stop()
            eventually(lambda: "Redis cannot be used" in overview(second), pause=0.2)
            broker.start()
            await_health(second, 200)

            os.killpg(first.process.pid, signal.SIGSTOP)
            eventually(lambda: "no dispatcher has reported" in overview(second), pause=0.2)
            first.kill()
            await_health(second, 200)


@pytest.mark.slow
def test_a_worker_with_every_thread_busy_passes_and_probes_change_no_counter(start_server, postgres):
    with Redis() as broker:
        env = QUICK | {"REDIS_URL": broker.url, "DATABASE_URL": postgres.new_database()}
        server = start_server(env=env)
        with worker(server, env, (*WORKER, "--concurrency", "1")), psycopg.connect(env["DATABASE_URL"]) as database:
            await_controllers(server)
            create(server, "long", "block")
            eventually(lambda: runs(server, "long"))

            def await_reports(count):
                read = "SELECT sequence FROM controlplane_dispatcherreport"
                [(now,)] = database.execute(read)
                eventually(lambda: database.execute(read).fetchone()[0] >= now + count, pause=0.1)
                return database.execute("SELECT revision, cache_generation FROM controlplane_counter").fetchone()

            assert await_reports(2) == await_reports(2)
            assert server.api.get("/healthz").code == 200


@pytest.mark.slow
def test_a_worker_of_another_store_or_without_a_controller_is_reported_and_loses_no_job(start_server):
    with Redis() as broker:
        env = QUICK | {"REDIS_URL": broker.url}
        ours, theirs = start_server(env=env), start_server(env=env)
        create(ours, "job")
        with worker(theirs, env):
            await_controllers(theirs)
            eventually(lambda: "uses another store" in overview(ours), pause=0.2)
        theirs.kill()
        with worker(ours, {"REDIS_URL": broker.url}):
            eventually(lambda: "lacks the controller &#x27;scripted&#x27;" in overview(ours), pause=0.2)
        with worker(ours, env):
            eventually(lambda: runs(ours, "job"))
            await_health(ours, 200)


@pytest.mark.slow
def test_a_stuck_watch_function_shows_and_a_restart_forgets_it(start_server):
    server = start_server(env={"CONTROLPLANE_EXTENSIONS": "tests.faults.quick_probes,tests.faults.troubled"})
    await_controllers(server)
    server.api.must("POST", CONFIG_MAPS, {"metadata": {"name": "stuck"}, "data": {"mapping-trouble": "hang"}})
    eventually(lambda: DOWN + "the dispatcher has stopped following the log" in server.output)

    server.kill()
    server.start()

    assert server.api.get("/healthz").code == 200


@pytest.mark.slow
def test_an_embedded_worker_whose_threads_do_nothing_shows(start_server, tmp_path):
    (tmp_path / "dead_pool.py").write_text(
        "from controlplane.workqueue.pool import DaemonPool\nDaemonPool._serve = lambda *_: None\nCONTROLLERS = []\n"
    )
    extensions = "tests.faults.quick_probes,dead_pool"
    server = start_server(env=SLOW_START | {"CONTROLPLANE_EXTENSIONS": extensions, "PYTHONPATH": str(tmp_path)})

    eventually(lambda: DOWN + "the worker inside the server does not answer" in server.output)
    assert server.api.get("/healthz").code == 500


def test_a_controllers_own_sql_error_is_a_failure_and_no_outage(start_server, database_env):
    server = start_server(env=database_env | {"CONTROLPLANE_EXTENSIONS": "tests.faults.troubled"})
    await_controllers(server)
    troubles = {
        "table": {"trouble": "missing-table"},
        "database": {"trouble": "own-database"},
        "mapping": {"mapping-trouble": "own-database"},
    }
    for name, data in troubles.items():
        server.api.must("POST", CONFIG_MAPS, {"metadata": {"name": name}, "data": data})

    def with_events():
        events = server.api.must("GET", "/api/v1/namespaces/default/events")["items"]
        return {event["involvedObject"]["name"] for event in events if event["reason"] == "ExtensionFailed"}

    eventually(lambda: with_events() == troubles.keys())
    for name in ("troubled", "troubled-mapping", "troubled-sweep"):
        eventually(lambda name=name: metric(server, f'reconcile_errors_total{{controller="{name}"}}'))
    eventually(lambda: re.search(r"\b[3-9] failures", overview(server)))
    assert "wait for the database" not in server.output
