"""Replicas over one PostgreSQL, and what survives the death of a server or of the database."""

import http.client
import itertools
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psycopg
import pytest

from tests.auth.callers import account_token, bearer, let_watch
from tests.support.api import Api
from tests.support.server import MANAGE, Server, environment
from tests.support.services import Postgres, free_port
from tests.support.waiting import eventually
from tests.ui.visitor import Visitor, send

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
SECRETS = "/api/v1/namespaces/default/secrets"


@pytest.fixture(scope="module")
def database():
    with Postgres() as own:
        yield own


@pytest.fixture(scope="module")
def shared_env(database, tmp_path_factory):
    keys = tmp_path_factory.mktemp("cluster") / "keys"
    return {"DATABASE_URL": database.new_database(), "CONTROLPLANE_KEYS_DIR": str(keys)}


@pytest.fixture(scope="module")
def replicas(shared_env, tmp_path_factory):
    """Two, started at the same moment with no tables and no keys."""
    folders = [tmp_path_factory.mktemp("replica") for _ in range(2)]
    with ExitStack() as running:
        with ThreadPoolExecutor() as threads:
            starts = [threads.submit(lambda at: running.enter_context(Server(at, env=shared_env)), f) for f in folders]
        yield [start.result() for start in starts]


def run(*arguments, env):
    return subprocess.run([*MANAGE, *arguments], env=environment(env), capture_output=True, text=True, timeout=60)


def administrator(replica):
    visitor = Visitor(replica)
    assert visitor.post("/ui/sign-in", token=replica.api.token).code == 303
    return visitor


def named(name):
    return {"metadata": {"name": name}}


def version(item):
    return int(item["metadata"]["resourceVersion"])


@pytest.mark.slow
def test_replicas_that_start_together_are_one_cluster(replicas):
    first, second = (replica.api for replica in replicas)
    assert first.token == second.token
    assert first.tls.get_ca_certs() == second.tls.get_ca_certs()
    first.must("POST", SECRETS, named("shared") | {"data": {"a": "Yg=="}})
    assert second.must("GET", f"{SECRETS}/shared")["data"] == {"a": "Yg=="}
    assert not any("Traceback" in replica.output for replica in replicas)


@pytest.mark.slow
def test_a_write_is_announced_and_reaches_a_watcher_on_another_replica(replicas, shared_env):
    first, second = (replica.api for replica in replicas)
    listeners = "SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN controlplane' AND pid <> pg_backend_pid()"
    watch = f"{CONFIG_MAPS}?watch=1&fieldSelector=metadata.name=announced"
    with (
        first.watch(watch) as own_events,  # a replica that does not lead listens only once it has a watch
        second.watch(watch) as events,
        psycopg.connect(shared_env["DATABASE_URL"], autocommit=True) as observer,
    ):
        eventually(lambda: observer.execute(listeners).fetchone()[0] >= len(replicas))
        observer.execute("LISTEN controlplane")
        created = first.must("POST", CONFIG_MAPS, named("announced"))
        assert list(observer.notifies(timeout=30, stop_after=1))
        assert next(events) == next(own_events) == {"type": "ADDED", "object": created}


@pytest.mark.slow
def test_a_namespace_deleted_on_one_replica_refuses_even_a_dry_run_on_the_other(replicas):
    one, other = (replica.api for replica in replicas)
    namespace = f"/api/v1/namespaces/{one.create_namespace()}"
    other.must("POST", f"{namespace}/configmaps", {"metadata": {"name": "holds", "finalizers": ["example.com/a"]}})

    one.must("DELETE", namespace)

    assert other.post(f"{namespace}/configmaps?dryRun=All", named("late")).code == 403


@pytest.mark.slow
def test_what_was_reviewed_on_one_replica_is_confirmed_once_on_either(replicas):
    first, second = administrator(replicas[0]), Visitor(replicas[1])
    second.cookies, api = first.cookies, replicas[0].api
    namespace = api.create_namespace()
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {colour: red}\n"
    shown = send(first, "/ui/apply", action="review", namespace=namespace, text=text)
    api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", named("settings"))

    shown = shown.submit(second, action="save")
    assert "has changed since you looked" in shown.text
    with ThreadPoolExecutor() as threads:
        ends = list(threads.map(lambda visitor: shown.submit(visitor, action="save"), [first, second] * 2))

    assert len({end.address for end in ends}) == 1
    assert all("Applied: 1 configured" in end.text for end in ends)


@pytest.mark.slow
def test_a_user_made_on_the_command_line_is_known_to_every_replica(replicas, shared_env):
    folder = ("--data-dir", str(replicas[0].data_dir))
    made = run("user", "add", "ada", *folder, env=shared_env)
    assert (made.returncode, made.stderr) == (0, "")
    token = run("token", "create", "ada", *folder, env=shared_env).stdout.strip()
    for replica in replicas:
        assert replica.api.get("/api", {"Authorization": f"Bearer {token}"}).code == 200


@pytest.mark.slow
def test_a_token_revoked_on_one_replica_stops_on_the_other_with_its_watch(replicas):
    one, other, admin = replicas[0].api, replicas[1].api, administrator(replicas[0])
    admin.post("/ui/people", name="bea")
    token, token_id = admin.new_token("bea")

    with other.watch(let_watch(one, one.create_namespace(), "User", "bea"), bearer(token)) as events:
        admin.post("/ui/people/user?name=bea", action="revoke", token=token_id)
        assert other.get("/api", bearer(token)).code == 401
        assert list(events) == []


@pytest.mark.slow
def test_an_account_deleted_on_one_replica_stops_on_the_other_with_its_watch(replicas):
    one, other = (replica.api for replica in replicas)
    namespace = one.create_namespace()
    token = account_token(one, namespace)
    assert one.get("/openid/v1/jwks").raw == other.get("/openid/v1/jwks").raw

    with other.watch(let_watch(one, namespace, "ServiceAccount", "robot"), bearer(token)) as events:
        one.must("DELETE", f"/api/v1/namespaces/{namespace}/serviceaccounts/robot")
        assert other.get("/api", bearer(token)).code == 401
        assert list(events) == []
    account_token(one, namespace)
    assert other.get("/api", bearer(token)).code == 401


@pytest.mark.slow
def test_replicas_share_the_count_of_parallel_guesses_until_a_new_password(replicas):
    admin, guessers = administrator(replicas[0]), [Visitor(replica) for replica in replicas * 6]
    admin.post("/ui/people", name="cy", password="the first one")

    with ThreadPoolExecutor(len(guessers)) as threads:
        pages = list(threads.map(lambda each: each.post("/ui/sign-in", name="cy", password="guess").body, guessers))

    assert [sum(text in page for page in pages) for text in ("do not match", "Too many attempts")] == [5, 7]
    assert "Too many attempts" in guessers[1].post("/ui/sign-in", name="cy", password="the first one").body
    admin.post("/ui/people/user?name=cy", action="password", password="the second one")
    assert guessers[1].post("/ui/sign-in", name="cy", password="the second one").code == 303


@pytest.mark.slow
def test_a_full_table_of_attempts_grows_no_more_and_empties_with_time(replicas, shared_env):
    stranger, table = Visitor(replicas[0]), "controlplane_signinattempt"
    with psycopg.connect(shared_env["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(
            f"INSERT INTO {table} (name, source, is_known_browser, time)"
            " SELECT n, n, false, extract(epoch FROM now()) FROM generate_series(1, 10000) n"
        )
        assert "Too many attempts" in stranger.post("/ui/sign-in", name="\0", password="guess").body
        connection.execute(f"UPDATE {table} SET time = time - 300")
        assert "do not match" in stranger.post("/ui/sign-in", name="\0", password="guess").body
        assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (1,)


@pytest.mark.slow
def test_every_replica_follows_a_rotation_of_the_encryption_key(replicas, shared_env):
    first, second = (replica.api for replica in replicas)
    secret = first.must("POST", SECRETS, named("rotated") | {"data": {"a": "Yg=="}})
    rotation = run("encryption", "rotate", "--data-dir", str(replicas[0].data_dir), env=shared_env)
    assert (rotation.returncode, rotation.stderr) == (0, "")
    assert second.must("GET", f"{SECRETS}/rotated") == secret


@pytest.mark.slow
def test_a_replica_with_other_keys_is_refused(replicas, shared_env, tmp_path):
    result = run("serve", "--port", "0", "--data-dir", str(tmp_path), "--keys-dir", str(tmp_path), env=shared_env)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0
    assert f"the keys in {tmp_path} do not belong to this database" in line


def test_a_database_out_of_reach_gets_one_line_without_the_password(tmp_path):
    url = f"postgresql://test:hunter2@127.0.0.1:{free_port()}/db"
    result = run("serve", "--port", "0", "--data-dir", str(tmp_path), env={"DATABASE_URL": url})
    [line] = result.stderr.splitlines()
    assert line.startswith("error: cannot use the database of DATABASE_URL")
    assert "hunter2" not in line


@pytest.mark.slow
def test_a_restart_of_postgresql_is_a_pause_in_which_no_event_is_lost(replicas, database):
    first, second = (replica.api for replica in replicas)
    path = f"/api/v1/namespaces/{first.create_namespace()}/secrets"
    since = version(first.must("GET", path))
    with second.watch(f"{path}?watch=1&resourceVersion={since}") as events:
        written = [first.must("POST", path, named("before"))]
        database.stop()
        try:
            refused = first.post(path, named("meanwhile"))
        finally:
            database.start()
        assert refused.code == 503
        assert int(refused.headers["Retry-After"]) > 0
        eventually(lambda: first.get(path).code == second.get(path).code == 200)
        written += [api.must("POST", path, named(f"after-{n}")) for n, api in enumerate([first, second, first])]
        assert [event["object"] for event in itertools.islice(events, len(written))] == written


@pytest.mark.slow
def test_a_frozen_postgresql_gives_503_in_seconds_and_leaves_the_server_alive(replicas, database):
    replica = replicas[0]
    path = f"/api/v1/namespaces/{replica.api.create_namespace()}/configmaps"

    def code_of(method, *arguments):
        with Api(replica.kubeconfig) as api:
            return getattr(api, method)(*arguments).code

    with ThreadPoolExecutor(50) as threads, database.frozen():
        began = time.monotonic()
        requests = [("get", path), ("post", path, named("meanwhile"))] * 20 + [("get", "/api")]
        replies = [threads.submit(code_of, *request) for request in requests]
        assert code_of("get", "/livez") == 200
        assert not any(reply.done() for reply in replies[:2])
        assert {reply.result() for reply in replies} == {503}
        assert time.monotonic() - began < 20
        assert "[-]writes failed" in replica.api.get("/readyz").body  # with no wait of its own
    eventually(lambda: code_of("post", path, named("after")) == 201)


@pytest.mark.slow
def test_a_replica_whose_requests_lost_their_connection_is_not_ready_though_others_are_open(start_server, database):
    url = database.new_database()
    api = start_server(env={"DATABASE_URL": url}).api
    end_those_used_since = (
        "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid() AND query_start > %s"
    )
    assert (api.get("/readyz").code, api.get(f"{CONFIG_MAPS}/any").code) == (200, 404)

    with psycopg.connect(url, autocommit=True) as observer, database.refusing_connections(url):
        [before] = observer.execute("SELECT now()")
        api.get(f"{CONFIG_MAPS}/any")
        observer.execute(end_those_used_since, before)
        assert api.get(f"{CONFIG_MAPS}/any").code == 503
        assert "[-]database failed" in api.get("/readyz").body

    eventually(lambda: api.get("/readyz").code == 200)  # A load balancer sends it nothing else meanwhile.
    assert api.get(f"{CONFIG_MAPS}/any").code == 404


def test_a_killed_server_loses_no_acknowledged_write(start_server, database_env):
    server = start_server(env=database_env)
    acknowledged = {}

    def write_until_killed(writer):
        with Api(server.kubeconfig) as api, suppress(OSError, http.client.HTTPException):
            for number in itertools.count():
                name = f"w{writer}-{number}"
                acknowledged[name] = version(api.must("POST", CONFIG_MAPS, named(name)))

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write_until_killed, writer) for writer in range(4)]
        try:
            eventually(lambda: len(acknowledged) >= 40)
        finally:
            server.kill()
    for writer in writers:
        writer.result()
    server.start()
    stored = {item["metadata"]["name"]: version(item) for item in server.api.must("GET", CONFIG_MAPS)["items"]}
    assert acknowledged.items() <= stored.items()
    assert version(server.api.must("POST", CONFIG_MAPS, named("next"))) > max(stored.values())
