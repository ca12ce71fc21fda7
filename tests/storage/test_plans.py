"""The statements behind ordinary requests are run again on large tables, where none may read more than a few pages."""

import pickle
import sqlite3
import time
from contextlib import closing

import psycopg
import pytest

from resources.kinds.protection import ANNOTATION
from resources.storage.backends import postgresql
from tests.storage.compactor import compactor
from tests.support.waiting import eventually

MAPS = "/api/v1/namespaces/default/configmaps"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
# Rows for each of the resources, older than any real one. A look at them all takes many times the limits.
FILLERS = 10_000
MOST_SQLITE_STEPS = 5_000
MOST_POSTGRESQL_PAGES = 60
LOG_COLUMNS = "revision, uid, type, time, username, request_id, cause, deletion, encoding, body"
NUMBERS = f"WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {FILLERS})"


def fill(connection):
    for position, resource in enumerate(("configmaps", "persistentvolumeclaims", "pods")):
        row, revision = f"'{resource}', 'default/filler-with-a-long-name-' || n", f"-n - {position * FILLERS}"
        for table, values in (
            (
                "controlplane_objects (resource, path, namespace, uid, revision, terminating)",
                f"'default', 'u' || n, {revision}, FALSE",
            ),
            ("controlplane_terms (resource, path, key, value)", "'label:app', 'other' || n"),
            ("controlplane_terms (resource, path, key, value)", "'owner', 'other' || n"),
            ("controlplane_terms (resource, path, key, value)", "'protected', 'true'"),
            (
                f"controlplane_log (resource, path, {LOG_COLUMNS})",
                f"{revision}, 'u' || n, 'ADDED', 0, '', 'r' || n, 'r' || n, '', 'v1', '{{}}'",
            ),
        ):
            connection.execute(f"{NUMBERS} INSERT INTO {table} SELECT {row}, {values} FROM numbers")
    for table, values in (
        ("controlplane_history_charges (revision, namespace)", "1000000 + n, 'other' || n"),
        ("controlplane_history_usage (namespace, size, evicted_until)", "'other' || n, n, 0"),
        ("controlplane_partial_deletions (deletion)", "'other' || n"),
    ):
        connection.execute(f"{NUMBERS} INSERT INTO {table} SELECT {values} FROM numbers")
    connection.commit()


def thin(server, env):
    """By size, and then by age."""
    latest = int(server.api.must("GET", f"{MAPS}?limit=2")["metadata"]["resourceVersion"])
    with compactor(server, env) as compact:
        compact(latest, compact(latest).total() // 2)
        compact(latest, before=time.time())


def use(api):
    owner = api.must("POST", MAPS, {"metadata": {"name": "owner", "labels": {"app": "shop", "tier": "web"}}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    for name in "ab":
        api.must(
            "POST", MAPS, {"metadata": {"name": name, "ownerReferences": [reference | {"blockOwnerDeletion": True}]}}
        )
    api.must("PATCH", f"{MAPS}/owner", {"metadata": {"labels": {"tier": "db"}}})
    api.must("PATCH", f"{MAPS}/c0", {"metadata": {"annotations": None}})
    api.must("GET", f"{MAPS}/owner")
    for query in ("labelSelector=app%3Dshop", "labelSelector=app%3Dshop,tier%3Ddb", "fieldSelector=metadata.name%3Da"):
        assert api.must("GET", f"{MAPS}?{query}")["items"]
    api.must("GET", f"{MAPS}?limit=2&continue={api.must('GET', f'{MAPS}?limit=2')['metadata']['continue']}")
    with api.watch(f"{MAPS}?watch=true&resourceVersion={owner['metadata']['resourceVersion']}") as events:
        next(events)
    api.must("DELETE", f"{MAPS}/owner?propagationPolicy=Foreground")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.must("POST", CLAIMS, {"metadata": {"name": "claim"}, "spec": spec})
    api.must("DELETE", f"{CLAIMS}/claim")
    namespace = f"/api/v1/namespaces/{api.create_namespace()}"
    api.must("DELETE", namespace)
    eventually(lambda: all(api.get(path).code == 404 for path in (f"{MAPS}/owner", f"{CLAIMS}/claim", namespace)))


def sqlite_steps(connection, sql, parameters):
    steps = []
    connection.set_progress_handler(lambda: steps.append(100), 100)
    connection.execute(sql, parameters).fetchall()
    connection.rollback()
    return sum(steps)


def postgresql_pages(connection, sql, parameters):
    explained = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {postgresql._translated(sql)}"
    plan = psycopg.RawCursor(connection).execute(explained, parameters).fetchone()[0][0]["Plan"]
    connection.rollback()
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


@pytest.mark.slow
def test_no_statement_of_an_ordinary_request_reads_more_as_the_tables_grow(start_server, database_env, tmp_path):
    recorded = tmp_path / "statements"
    server = start_server("--extension", "tests.storage.recorder", env=database_env | {"STATEMENTS": str(recorded)})
    for n in range(24):
        server.api.must("POST", MAPS, {"metadata": {"name": f"c{n}", "annotations": {ANNOTATION: "true"}}})
    server.api.must("GET", f"{MAPS}?limit=2")  # The first of all first pages counts the objects.
    eventually(lambda: server.api.must("POST", "/settle?wait=20s")["state"] == "Settled")  # and the sweeps read them
    start = recorded.stat().st_size
    use(server.api)
    thin(server, database_env | {"STATEMENTS": str(recorded)})
    server.stop()
    statements = set()
    with recorded.open("rb") as lines:
        lines.seek(start)
        while lines.peek():
            statements.add(pickle.load(lines))
    searching = {each for each in statements if each[0].startswith(("SELECT", "UPDATE", "DELETE"))}
    everything = ("SELECT COUNT(uid) FROM controlplane_objects WHERE resource = ?", ("pods",))

    if url := database_env.get("DATABASE_URL"):
        connection, cost, most = psycopg.connect(url), postgresql_pages, MOST_POSTGRESQL_PAGES
        connection.execute(postgresql._SESSION)
    else:
        connection, cost, most = sqlite3.connect(server.data_dir / "db.sqlite3"), sqlite_steps, MOST_SQLITE_STEPS
    with closing(connection):
        fill(connection)
        for _ in range(2 if url else 1):  # PostgreSQL gathers statistics in time, and SQLite never does.
            costly = {each[0]: spent for each in (*searching, everything) if (spent := cost(connection, *each)) > most}
            assert costly.keys() == {everything[0]}, costly
            connection.execute("ANALYZE")
            connection.commit()
    assert len({sql for sql, _ in searching}) > 20
