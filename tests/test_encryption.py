import json
import sqlite3
import subprocess
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from tests.admission.extra import WITH_BLUNT
from tests.lifecycle.graphs import settle
from tests.support.api import Api
from tests.support.programs import Kubectl, require
from tests.support.server import MANAGE, Server, environment
from tests.support.waiting import eventually

SECRETS = "/api/v1/namespaces/default/secrets"
VALUE = "correct-horse-battery"
ENCODED = b64encode(VALUE.encode()).decode()  # 21 bytes, so it is also the start of any longer value's base64


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vault")
    with Server(folder, "--workers", "2", "--audit-log", str(folder / "audit.log"), env=WITH_BLUNT) as server:
        server.api.must("POST", SECRETS, secret("kept"))
        settle(server.api)  # The first compaction rebuilds a new file, and empties its WAL.
        yield server


def secret(name, value=VALUE, **metadata):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, **metadata}, "stringData": {"key": value}}


def leaks(content):
    return VALUE.encode() in content or ENCODED.encode() in content


def files_that_leak(server):
    """Of the database, its WAL, the audit log, the server's output and all else that the server keeps."""
    return [file.name for file in server.data_dir.parent.rglob("*") if file.is_file() and leaks(file.read_bytes())]


def manage(server, *words):
    command = [*MANAGE, *words, "--data-dir", server.data_dir]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)


def sql(server, statement, *parameters):
    with closing(sqlite3.connect(server.data_dir / "db.sqlite3", timeout=30)) as database, database:
        return database.execute(statement, parameters).fetchall()


def test_a_value_is_in_none_of_the_servers_files(vault, tmp_path):
    require("kubectl")
    api, manifest = vault.api, tmp_path / "secret.json"
    api.must("POST", SECRETS, secret("life"))
    manifest.write_text(json.dumps(secret("life", f"{VALUE}-2")))
    Kubectl(vault.kubeconfig, "default", home=tmp_path)("apply", "-f", str(manifest))
    applied = api.must("GET", f"{SECRETS}/life")
    api.must("PUT", f"{SECRETS}/life", applied | {"stringData": {"other": VALUE}})
    api.must("DELETE", f"{SECRETS}/life")

    assert VALUE in applied["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"]
    assert b"default/life" in (vault.data_dir / "db.sqlite3-wal").read_bytes()
    assert files_that_leak(vault) == []


def test_a_write_that_changes_nothing_stores_nothing(vault):
    before = vault.api.must("GET", f"{SECRETS}/kept")

    assert vault.api.must("PUT", f"{SECRETS}/kept", before) == before


def copy_to(path):
    return [{"op": "copy", "from": "/data/key", "path": path}]


@pytest.mark.parametrize(
    ("method", "media_type", "body"),
    [
        pytest.param("POST", "json", f'{{"stringData": {{"key": {VALUE}}}}}', id="broken-json"),
        pytest.param("POST", "yaml", f"stringData: {{key: *{VALUE}}}", id="yaml-alias"),
        pytest.param("POST", "yaml", f"stringData: {{key: !!int {VALUE}}}", id="yaml-tag"),
        pytest.param("POST", "vnd.kubernetes.protobuf", f"k8s\0\x12\x7f{VALUE}", id="protobuf"),
        pytest.param("POST", "json", {"metadata": {"name": "a"}, "data": {"key": VALUE}}, id="not-base64"),
        pytest.param("POST", "json", {"metadata": {"name": "a"}, "data": [ENCODED]}, id="wrong-shape"),
        pytest.param("POST", "json", secret("a") | {"stringData": {"bad key": VALUE}}, id="bad-key"),
        pytest.param("POST", "json", secret("a", VALUE * 60_000), id="too-long"),
        pytest.param(
            "POST",
            "json",
            secret("a") | {"type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": VALUE}},
            id="not-docker-json",
        ),
        pytest.param("POST", "json", secret("a", annotations={"do": "refuse"}), id="plugin-quotes-it"),
        pytest.param("POST", "json", secret("a", VALUE * 9, annotations={"do": "refuse"}), id="plugin-quotes-long"),
        pytest.param("POST", "json", secret("a", annotations={"do": "crash"}), id="plugin-crashes"),
        pytest.param("PATCH", "merge-patch+json", {"type": "other", "stringData": {"key": VALUE}}, id="immutable"),
        pytest.param("PATCH", "merge-patch+json", {"data": {"key": {"a": VALUE}}}, id="merge-shape"),
        pytest.param("PATCH", "strategic-merge-patch+json", {"data": {"$patch": ENCODED}}, id="directive"),
        pytest.param("PATCH", "json-patch+json", [{"op": "test", "path": "/data/key", "value": VALUE}], id="test"),
        pytest.param("PATCH", "json-patch+json", copy_to("/metadata/name"), id="copied-to-name"),
        pytest.param("PATCH", "json-patch+json", copy_to("/type"), id="copied-to-type"),
        pytest.param("PATCH", "json-patch+json", copy_to("/kind"), id="copied-to-kind"),
    ],
)
def test_an_error_does_not_quote_a_value(vault, method, media_type, body):
    path = SECRETS if method == "POST" else f"{SECRETS}/kept"

    reply = vault.api.request(method, path, body, {"Content-Type": f"application/{media_type}"})

    assert reply.code >= 400
    assert not leaks(reply.raw + reply.headers.as_bytes())
    assert files_that_leak(vault) == []


def test_a_redacted_refusal_keeps_the_rest_of_its_message(vault):
    reply = vault.api.post(SECRETS, secret("postgres-login", "postgres", annotations={"do": "refuse"}))

    assert reply.body["message"] == 'secrets "postgres-login" is forbidden: [withheld] means postgres, which is weak'


def test_a_body_moved_to_another_row_does_not_open(vault):
    path = f"/api/v1/namespaces/{vault.api.create_namespace()}/secrets"
    revision = vault.api.must("POST", path, secret("mine", "harmless"))["metadata"]["resourceVersion"]
    [(own,)] = sql(vault, "SELECT body FROM controlplane_log WHERE revision = ?", revision)
    [(other,)] = sql(vault, "SELECT body FROM controlplane_log WHERE path = 'default/kept'")

    sql(vault, "UPDATE controlplane_log SET body = ? WHERE revision = ?", other, revision)
    reply = vault.api.get(f"{path}/mine")
    sql(vault, "UPDATE controlplane_log SET body = ? WHERE revision = ?", own, revision)

    assert (reply.code, "cannot be decrypted" in reply.body["message"]) == (500, True)


def test_a_damaged_secret_holds_up_its_namespace_and_nothing_else_in_it(vault):
    api, namespace = vault.api, f"/api/v1/namespaces/{vault.api.create_namespace()}"
    revisions = [
        api.must("POST", f"{namespace}/secrets", secret(name))["metadata"]["resourceVersion"] for name in "abc"
    ]
    [(whole,)] = sql(vault, "SELECT body FROM controlplane_log WHERE revision = ?", revisions[1])

    sql(vault, "UPDATE controlplane_log SET body = ? WHERE revision = ?", whole[:-1], revisions[1])
    api.must("DELETE", namespace)
    try:
        eventually(lambda: [api.get(f"{namespace}/secrets/{name}").code for name in "abc"] == [404, 500, 404])
    finally:
        sql(vault, "UPDATE controlplane_log SET body = ? WHERE revision = ?", whole, revisions[1])

    eventually(lambda: api.get(namespace).code == 404)


@pytest.mark.slow
def test_rotation_under_writes_changes_no_version_and_leaves_one_key_in_use(vault):
    keys, done = vault.data_dir / "encryption.keys", threading.Event()
    old_key, kept = keys.read_text(), vault.api.must("GET", f"{SECRETS}/kept")
    first = vault.api.must("POST", SECRETS, secret("past"))["metadata"]["resourceVersion"]
    vault.api.must("DELETE", f"{SECRETS}/past")

    def write(number):
        with Api(vault.kubeconfig) as api:
            while not done.wait(0.005):
                api.must("POST", SECRETS, secret("", generateName=f"busy-{number}-"))

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, number) for number in range(3)]
        try:
            rotated = manage(vault, "encryption", "rotate")
        finally:
            done.set()
    assert [writer.result() for writer in writers] == [None] * 3
    assert (rotated.returncode, rotated.stderr) == (0, "")
    assert keys.read_text().endswith(old_key)
    assert "--yes" in manage(vault, "encryption", "prune").stdout
    assert old_key in keys.read_text()
    assert manage(vault, "encryption", "prune", "--yes").returncode == 0
    assert old_key not in keys.read_text()
    assert keys.stat().st_mode & 0o777 == 0o600
    assert (
        len(
            sql(
                vault,
                "SELECT DISTINCT substr(body, 1, 9) FROM controlplane_log WHERE resource = 'secrets' AND body NOTNULL",
            )
        )
        == 1
    )

    vault.restart()  # so that no process remembers the old key
    assert vault.api.must("GET", f"{SECRETS}/kept") == kept
    assert {item["data"]["key"] for item in vault.api.must("GET", SECRETS)["items"]} == {ENCODED}
    with vault.api.watch(f"{SECRETS}?watch=1&resourceVersion={int(first) - 1}") as events:
        past = [(event["type"], event["object"]["data"]["key"]) for event in islice(events, 2)]
    assert past == [("ADDED", ENCODED), ("DELETED", ENCODED)]


@pytest.mark.slow
def test_a_rotation_that_stopped_half_way_loses_nothing_and_can_be_run_again(vault):
    keys = vault.data_dir / "encryption.keys"
    draft = keys.with_name("draft")
    draft.write_text(f"{'ab' * 32}\n{keys.read_text()}")
    draft.replace(keys)
    vault.api.must("POST", SECRETS, secret("between"))

    _, active, retiring, advice = manage(vault, "encryption", "status").stdout.splitlines()
    assert (active.split()[1:], retiring.split()[1]) == (["active", "1"], "retiring")
    assert "has not finished" in advice
    assert "no retired key" in manage(vault, "encryption", "prune", "--yes").stdout
    assert manage(vault, "encryption", "rotate").returncode == 0
    _, *listed = manage(vault, "encryption", "status").stdout.splitlines()
    assert [line.split()[1] for line in listed] == ["active", "retired", "retired"]
    assert [vault.api.must("GET", f"{SECRETS}/{name}")["data"]["key"] for name in ("kept", "between")] == [ENCODED] * 2


@pytest.mark.slow
def test_a_missing_or_wrong_key_stops_start_up_and_overwrites_nothing(start_server):
    server = start_server()
    server.api.must("POST", SECRETS, secret("a"))
    server.stop()
    keys = server.data_dir / "encryption.keys"
    keys.unlink()

    for content, complaint in ((None, "No such file"), ("ab" * 32, "lacks the key"), ("nonsense", "hex digits")):
        if content:
            keys.write_text(content)
        result = manage(server, "serve", "--port", "0")
        [line] = result.stderr.splitlines()
        assert (result.returncode, str(keys) in line, complaint in line) == (1, True, True)
        assert (keys.read_text() if keys.exists() else None) == content
