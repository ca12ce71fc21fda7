"""Workers over Redis and dispatchers over PostgreSQL, as real processes, under faults."""

import json
import subprocess
import sys
import zlib
from contextlib import ExitStack

import psycopg
import pytest
import redis
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import redis_url
from tests.support.server import ROOT, environment
from tests.support.services import Redis, free_port
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.workers import WORKER, kill, worker

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
SCRIPTED = {"CONTROLPLANE_EXTENSIONS": "tests.controllers.scripted"}
CELERY = (sys.executable, "-m", "celery", "-A", "controlplane", "worker", "--concurrency", "2")
CELERY_VARIABLES = {
    **dict.fromkeys(("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"), "absent://"),
    **dict.fromkeys(("CELERY_RESULT_BACKEND", "CELERY_LOADER", "CELERY_CONFIG_MODULE"), "absent"),
}
SEAT = (
    "FROM pg_locks JOIN pg_database ON database = pg_database.oid"
    f" WHERE datname = current_database() AND locktype = 'advisory' AND classid = {zlib.crc32(b'dispatcher') >> 1}"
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("redis://:hunter2@127.0.0.1/0?colour=red", "'colour'"),
        ("redis://:hunter2@127.0.0.1/0?retry=3", "'retry'"),
        ("redis://:hunter2@127.0.0.1/0?socket_timeout=hunter2", "'socket_timeout'"),
        ("redis://:hunter2@127.0.0.1/0?socket_timeout=-1", "'socket_timeout'"),
        ("redis://:hunter2@127.0.0.1?db=one", "'db'"),
        ("redis://:hunter2@127.0.0.1/0?ssl_cert_reqs=none", "'ssl_cert_reqs'"),
        ("rediss://:hunter2@127.0.0.1/0?ssl_cert_reqs=hunter2", "'ssl_cert_reqs'"),
        ("rediss://:hunter2@127.0.0.1/0?ssl_ca_certs=/absent", "'ssl_ca_certs'"),
        ("redis://user:1?hunter2=x@127.0.0.1/0", "percent-encoded"),
        ("unix://", "unix:///PATH"),
    ],
)
def test_a_bad_redis_option_is_refused_by_name_without_the_password(url, named):
    with pytest.raises(ImproperlyConfigured, match=named) as refusal:
        redis_url.check(url)

    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "command"), [("unix", WORKER), ("rediss", CELERY)], ids=["unix", "tls"])
def test_redis_options_apply_and_celerys_variables_do_not(start_server, start_worker, scheme, command):
    issuer = start_server()  # for its certificate
    broker = Redis()
    plain, port, socket = broker.command(), free_port(), broker.folder / "socket"
    certificate, key, authority = (issuer.data_dir / name for name in ("server.crt", "server.key", "ca.crt"))
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    broker.command = lambda: [*plain, "--unixsocket", socket, *tls, "--requirepass", "p@ss"]
    broker.url = f"redis://:p%40ss@127.0.0.1:{broker.port}/3"
    address = {"unix": f"{socket}?", "rediss": f"127.0.0.1:{port}?ssl_cert_reqs=required&ssl_ca_certs={authority}&"}
    url = f"{scheme}://:p%40ss@{address[scheme]}db=3&client_name=ours&socket_timeout=0.9&health_check_interval=5"
    with broker, redis.Redis.from_url(broker.url) as client:
        env = CELERY_VARIABLES | {"REDIS_URL": url}
        server = start_server(env=env)
        start_worker(command, server, env)

        await_controllers(server)
        waiting = [each for each in client.client_list() if each["cmd"] in ("brpop", "blpop", "lpush", "eval")]
        assert {(each["name"], each["db"]) for each in waiting} == {("ours", "3")}


@pytest.mark.slow
def test_celerys_variables_do_not_reach_the_embedded_worker(start_server):
    server = start_server(env=CELERY_VARIABLES)

    assert server.api.get("/healthz").code == 200
    await_controllers(server)
    assert "Traceback" not in server.output


def test_another_celery_application_in_the_process_keeps_its_tasks_and_its_variables(tmp_path):
    program = """
import celery, django
theirs = celery.Celery("theirs", fixups=[])
django.setup()
from controlplane import project
project.plane().manager.tasks.app.finalize()
@celery.shared_task
def shared(): pass
print(shared.app.main, theirs.conf.broker_url, [name for name in theirs.tasks if "controlplane" in name])
print(celery.signals.setup_logging.has_listeners())
"""
    settings = {"DJANGO_SETTINGS_MODULE": "controlplane.settings", "CONTROLPLANE_DATA_DIR": str(tmp_path)}
    env = environment(settings | {"CELERY_BROKER_URL": "memory://theirs"})

    printed = subprocess.check_output([sys.executable, "-c", program], env=env, cwd=ROOT, text=True)

    assert printed.splitlines() == ["theirs memory://theirs []", "False"]


@pytest.mark.slow
def test_a_terminated_worker_finishes_its_job_and_takes_no_other_until_its_time_is_over(
    start_server, start_worker, broker
):
    env = SCRIPTED | {"REDIS_URL": broker.url}
    server = start_server(env=env)
    patient = start_worker(WORKER, server, env)
    create(server, "running", "block")
    eventually(lambda: runs(server, "running"))

    patient.terminate()
    with redis.Redis.from_url(broker.url) as client:
        eventually(lambda: all("b" not in each["flags"] for each in client.client_list() if each["cmd"] == "brpop"))
        create(server, "later", "block")
        eventually(lambda: client.llen("controlplane"))
    assert (patient.poll(), runs(server, "later")) == (None, [])
    (server.data_dir / "running.released").touch()
    assert patient.wait(PATIENCE_SECONDS) == 0

    hasty = start_worker((*WORKER, "--shutdown-grace-seconds", "0.2"), server, env)
    eventually(lambda: runs(server, "later"))
    hasty.terminate()
    assert hasty.wait(PATIENCE_SECONDS) == 0

    signalled = start_worker((*WORKER, "--shutdown-grace-seconds", "600"), server, env)
    eventually(lambda: runs(server, "later")[-1]["pid"] == signalled.pid)
    eventually(lambda: signalled.terminate() or signalled.poll() is not None, pause=0.5)
    assert len(runs(server, "running")) == 1


@pytest.mark.slow
def test_a_terminated_server_finishes_its_job_before_another_dispatches(start_server, postgres, tmp_path):
    env = SCRIPTED | {"DATABASE_URL": postgres.new_database(), "CONTROLPLANE_KEYS_DIR": str(tmp_path)}
    first = start_server(env=env)
    create(first, "running", "block")
    eventually(lambda: runs(first, "running"))
    second = start_server(env=env)

    first.process.terminate()
    with pytest.raises(subprocess.TimeoutExpired):
        first.process.wait(2)
    assert not runs(second, "running")
    (first.data_dir / "running.released").touch()

    assert first.process.wait(PATIENCE_SECONDS) == 0
    await_controllers(second)
