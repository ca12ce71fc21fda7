import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import jwt
import pytest

from tests.auth.callers import (
    WHO_AM_I,
    account_token,
    add_config_map,
    bearer,
    codes_on_new_connections,
    in_python,
    let_watch,
    must,
    run,
    unique,
)


@pytest.fixture(scope="module")
def user(server):
    name = unique("ann")
    must(server, "user", "add", name)
    return name


def signed_again(server, token, **changes):
    """A token as release 0.1.0 would have signed it, with other claims."""
    claims = jwt.decode(token, options={"verify_signature": False})
    return jwt.encode(claims | changes, (server.data_dir / "service-account.key").read_text())


def test_revoked_token_stops_in_every_worker_and_its_watch_ends(server, api, namespace, user):
    token = must(server, "token", "create", user, "--expires", "1d12h", "--note", "laptop")
    rows = map(str.split, must(server, "token", "list", user).splitlines())
    [(token_id, _, status, created, expires, _)] = [row for row in rows if row[-1] == "laptop"]
    assert (status, datetime.fromisoformat(expires) - datetime.fromisoformat(created)) == ("valid", timedelta(hours=36))
    assert codes_on_new_connections(api, token) == {200}
    assert codes_on_new_connections(api, f"{token}x") == {401}

    with api.watch(let_watch(api, namespace, "User", user), bearer(token)) as events:
        add_config_map(api, namespace, "before")
        assert next(events)["object"]["metadata"]["name"] == "before"
        must(server, "token", "revoke", token_id)
        assert codes_on_new_connections(api, token) == {401}
        add_config_map(api, namespace, "after")
        assert list(events) == []


def test_expired_token_is_refused_and_no_token_is_stored(server, api, user):
    script = f"for days in (1, 1e-9): print(people.create_token(plane, 't', {user!r}, people.timedelta(days))[1])"
    lasting, expired = in_python(server, script)

    assert [api.get("/version", bearer(token)).code for token in (lasting, expired)] == [200, 401]
    _, token_id, secret = lasting.split(":")
    with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database:
        [row] = database.execute("SELECT * FROM controlplane_token WHERE id = ?", [token_id]).fetchall()
    assert secret not in str(row)


def test_unreadable_expiry_is_refused(server, user):
    result = run(server.data_dir, "token", "create", user, "--expires", "24")

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "error: --expires must be a duration such as 90m, 24h or 30d, not '24'\n"


def test_watch_ends_when_its_token_expires(server, api, namespace):
    token, path = account_token(api, namespace), let_watch(api, namespace, "ServiceAccount", "robot")

    for seconds in (1, 4, 16):  # on a busy machine, a short token may be over before the watch opens
        brief = signed_again(server, token, exp=time.time() + seconds)
        with api.stream(path, bearer(brief)) as response:
            if response.status == 200:
                assert response.read() == b""
                break

    assert (response.status, api.get("/version", bearer(brief)).code) == (200, 401)


def test_deleted_account_stops_at_once_and_its_watch_ends(api, namespace):
    token = account_token(api, namespace)
    assert codes_on_new_connections(api, token) == {200}

    with api.watch(let_watch(api, namespace, "ServiceAccount", "robot"), bearer(token)) as events:
        api.must("DELETE", f"/api/v1/namespaces/{namespace}/serviceaccounts/robot")
        assert codes_on_new_connections(api, token) == {401}
        add_config_map(api, namespace, "after")
        assert list(events) == []


def test_watch_ends_with_the_object_that_its_token_is_bound_to(api, namespace):
    home = f"/api/v1/namespaces/{namespace}"
    account_token(api, namespace)
    api.must("POST", f"{home}/secrets", {"metadata": {"name": "s"}})
    request = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "s"}}}
    token = api.must("POST", f"{home}/serviceaccounts/robot/token", request)["status"]["token"]

    with api.watch(let_watch(api, namespace, "ServiceAccount", "robot"), bearer(token)) as events:
        add_config_map(api, namespace, "before")
        assert next(events)["object"]["metadata"]["name"] == "before"
        api.must("DELETE", f"{home}/secrets/s")
        add_config_map(api, namespace, "after")
        assert list(events) == []


def test_account_token_needs_this_servers_signature(server, api, namespace):
    token = account_token(api, namespace)
    claims = jwt.decode(token, options={"verify_signature": False})
    wrong = [jwt.encode(claims, "another key " * 4), jwt.encode(claims, None, "none"), token[:-8], "é.é.é", ".."]

    assert api.get("/version", bearer(signed_again(server, token))).code == 200
    assert [api.get("/version", bearer(each)).code for each in wrong] == [401] * len(wrong)


def test_token_bound_to_a_pod_names_the_pod_and_its_node(api, namespace):
    account_token(api, namespace)
    spec = {"serviceAccountName": "robot", "nodeName": "absent", "containers": [{"name": "c", "image": "i"}]}
    pod = api.must("POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": {"name": "p"}, "spec": spec})
    request = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "p"}}}
    token = api.must("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/robot/token", request)["status"]["token"]

    extra = api.post(WHO_AM_I, {}, bearer(token)).body["status"]["userInfo"]["extra"]

    assert {key.removeprefix("authentication.kubernetes.io/"): values for key, values in extra.items()} == {
        "credential-id": [f"JTI={jwt.decode(token, options={'verify_signature': False})['jti']}"],
        "pod-name": ["p"],
        "pod-uid": [pod["metadata"]["uid"]],
        "node-name": ["absent"],
    }
