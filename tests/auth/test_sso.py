"""Users from issuers, from an authenticating proxy and from authenticator classes."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.exceptions import ImproperlyConfigured

from controlplane.auth.authenticator_classes import AuthenticatorClasses
from controlplane.auth.request_header import AuthenticatingProxy
from controlplane.config.options import Config
from tests.auth.callers import WHO_AM_I, add_config_map, bearer, in_python, let_watch, run
from tests.auth.verdicts import ANN, AUTHENTICATED, BAD_FILES, TOKENS, entries
from tests.support.api import Api
from tests.support.issuer import Issuer, configuration, new_key
from tests.support.server import Server
from tests.support.waiting import eventually

NO_TOKEN = {"Authorization": None}
RESERVED = ["admin", "Admin", " admin\u00a0", "\uff41dmin", "ad\u200bmin", "system:masters", " SYSTEM:node:a"]


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as running:
        yield running


@pytest.fixture(scope="module")
def unsteady(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as running:
        running.state = "down"
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, issuer, unsteady):
    folder = tmp_path_factory.mktemp("sso")
    others = [issuer.entry("rotating"), *map(unsteady.entry, ("down", "hung"))]
    others.append(issuer.entry("joined", claimMappings={"username": {"claim": "sub", "prefix": "sys"}}))
    others.append(issuer.entry("untrusted", issuer={"certificateAuthority": ""}))
    anonymous = {"enabled": True, "conditions": [{"path": "/readyz"}]}
    (folder / "sso.yaml").write_text(json.dumps(configuration(*entries(issuer), *others, anonymous=anonymous)))
    flags = [
        f"--authentication-config={folder / 'sso.yaml'}",
        "--requestheader-allowed-addresses=127.0.0.1",
        "--requestheader-uid-headers=X-Remote-Uid",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
    ]
    with Server(folder, *flags, env={"CONTROLPLANE_AUTHENTICATORS": "tests.auth.api_keys.ApiKeys"}) as running:
        yield running


def who(api, headers):
    reply = api.post(WHO_AM_I, {}, NO_TOKEN | headers)
    assert reply.code in (201, 401), reply.body
    return reply.body["status"]["userInfo"] if reply.code == 201 else None


def review(api, token, **spec):
    return api.must("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token, **spec}})["status"]


@pytest.mark.parametrize("case", TOKENS)
def test_a_token_gets_the_verdict_of_kubernetes(api, issuer, case):
    make, user = TOKENS[case]

    assert who(api, bearer(make(issuer))) == user


@pytest.mark.parametrize(("given", "field"), BAD_FILES, ids=[field for _, field in BAD_FILES])
def test_a_bad_configuration_names_its_field(given, field):
    with pytest.raises(ImproperlyConfigured, match=re.escape(f": {field}: ")) as refused:
        Config.of({"AUTHENTICATION_CONFIGURATION": given})

    assert "secret" not in str(refused.value)


def test_a_bad_file_stops_the_start_with_one_line(tmp_path):
    (file := tmp_path / "sso.yaml").write_text(json.dumps(configuration({"issuer": {}})))

    result = run(tmp_path / "data", "serve", "--port=0", f"--authentication-config={file}")

    [line] = result.stderr.splitlines()
    assert result.returncode and f"{file}: jwt[0].issuer.url: is required" in line


@pytest.mark.parametrize("token", ["a.b.c", "..", "e30.W10.", "e30.bnVsbA.", "\u00e9.\u00e9.\u00e9"])
def test_a_malformed_token_is_refused(api, token):
    assert review(api, token) == {"user": {}, "error": "invalid bearer token"}


def test_a_review_gives_the_user_or_the_cause(api, issuer):
    assert review(api, issuer.token("plain"))["user"] == ANN
    assert review(api, issuer.token("cel", roles="banned"))["error"] == "invalid bearer token: banned"
    assert "CERTIFICATE_VERIFY_FAILED" in review(api, issuer.token("untrusted"))["error"]
    assert "authenticated" not in review(api, issuer.token("plain"), audiences=["platform"])


@pytest.mark.parametrize("name", RESERVED)
def test_nothing_outside_gives_a_reserved_name_or_group(api, issuer, name):
    assert who(api, bearer(issuer.token("plain", sub=name))) is None
    assert who(api, bearer(issuer.token("plain", groups=[name]))) == ANN
    assert who(api, {"X-Remote-User": name.encode()}) is None
    assert who(api, {"X-Remote-User": "ann", "X-Remote-Group": name.encode()}) == ANN


def test_a_prefix_and_a_claim_cannot_join_into_a_reserved_name(api, issuer):
    assert who(api, bearer(issuer.token("joined", sub="tem:admin"))) is None
    assert who(api, bearer(issuer.token("joined", sub="op")))["username"] == "sysop"


def test_a_namesake_of_a_local_user_does_not_get_their_groups(server, api, issuer):
    in_python(server, "people.add_user(plane, 'test', 'ann', ['local'])")

    assert who(api, bearer(issuer.token("plain"))) == ANN


def test_a_watch_and_a_remembered_token_end_at_expiry(api, issuer, namespace):
    path, headers = let_watch(api, namespace, "User", "ann"), bearer(issuer.token("plain", exp=time.time() + 6))

    with api.watch(path, headers) as events:
        add_config_map(api, namespace, "seen")
        assert [event["object"]["metadata"]["name"] for event in events] == ["seen"]

    eventually(lambda: who(api, headers) is None)


@pytest.mark.slow
def test_rotation_admits_the_new_key_and_ends_the_old_ones_tokens_and_watches(api, issuer, namespace):
    issuer.keys["old"] = new_key()
    old = bearer(issuer.token("rotating", kid="old"))
    with api.watch(let_watch(api, namespace, "User", "ann"), old) as events:
        del issuer.keys["old"]
        issuer.keys["new"] = new_key()

        assert who(api, bearer(issuer.token("rotating", kid="new"))) == ANN
        assert who(api, old) is None
        assert list(events) == []


@pytest.mark.slow
def test_known_keys_need_no_fetch_and_outlast_an_outage(api, unsteady):
    unsteady.state = "down"
    assert "answered 503" in review(api, unsteady.token("down"))["error"]
    unsteady.state = "up"
    assert who(api, bearer(unsteady.token("down"))) == ANN

    unsteady.state, fetches = "down", unsteady.fetches
    assert who(api, bearer(unsteady.token("down"))) == ANN
    assert unsteady.fetches == fetches
    assert who(api, bearer(unsteady.token("down", kid="unknown", key=new_key()))) is None
    assert who(api, bearer(unsteady.token("down"))) == ANN


@pytest.mark.slow
def test_an_issuer_that_hangs_is_asked_once_and_holds_up_nobody_else(server, api, issuer, unsteady):
    def stuck(token):
        with Api(server.kubeconfig) as own:
            return own.get("/api/v1/namespaces", bearer(token)).code

    unsteady.state, fetches = "hung", unsteady.fetches
    with ThreadPoolExecutor(48) as pool:
        waiting = [pool.submit(stuck, unsteady.token("hung", kid="ec")) for _ in range(48)]
        eventually(lambda: unsteady.fetches > fetches)

        assert who(api, bearer(issuer.token("plain"))) == ANN
        assert api.get("/api/v1/namespaces").code == 200
        assert not any(each.done() for each in waiting)
    assert {each.result() for each in waiting} == {401}
    assert unsteady.fetches == fetches + 1


def test_anonymous_callers_reach_only_the_listed_paths(api):
    assert [api.get(path, NO_TOKEN).code for path in ("/readyz", "/readyz/ping", "/version", "/api")] == [
        200,
        *[401] * 3,
    ]


def test_a_proxy_names_the_user_of_a_request_and_of_a_watch(api, namespace):
    headers = {"X-Remote-User": "bo", "X-Remote-Uid": "7", "X-Remote-Group": "a,b", "X-Remote-Extra-a.io%2Fteam": "x"}
    user = {"username": "bo", "uid": "7", "groups": ["a,b", AUTHENTICATED], "extra": {"a.io/team": ["x"]}}
    assert who(api, headers) == user

    with api.watch(let_watch(api, namespace, "User", "bo"), NO_TOKEN | headers) as events:
        let_watch(api, api.create_namespace(), "User", "other")  # A change of grants has every watch checked again.
        add_config_map(api, namespace, "seen")
        assert next(events)["object"]["metadata"]["name"] == "seen"


def test_a_proxy_must_name_one_user(api):
    with closing(api.connect()) as connection:
        connection.putrequest("GET", "/version")
        connection.putheader("X-Remote-User", "ann")
        connection.putheader("X-Remote-User", "bo")
        connection.endheaders()

        assert connection.getresponse().status == 401


def test_another_sites_page_cannot_write_through_a_proxy(api):
    assert api.post(WHO_AM_I, {}, NO_TOKEN | {"X-Remote-User": "bo", "Sec-Fetch-Site": "cross-site"}).code == 403


@pytest.mark.parametrize(
    ("peer", "is_trusted"), [("10.0.0.9", True), ("::ffff:10.0.0.9", True), ("10.0.1.9", False), ("", False)]
)
def test_a_proxys_headers_count_only_from_its_addresses(peer, is_trusted):
    proxy = AuthenticatingProxy(Config.of({"REQUESTHEADER_ALLOWED_ADDRESSES": ["10.0.0.0/24"]}))

    user = proxy.user_of(peer, ((b"x-remote-user", b"ann"), (b"x-forwarded-for", b"10.0.0.9")))

    assert bool(user) == is_trusted


def test_a_class_names_refuses_or_passes_on_a_caller(api):
    assert who(api, {"X-Api-Key": "good:ci"}) == {"username": "ci", "groups": ["robots", AUTHENTICATED]}
    assert who(api, {"X-Api-Key": "good:ci", **bearer("foreign")})["username"] == "ci"
    assert who(api, {"X-Api-Key": "good:admin"}) is None
    assert who(api, {"X-Api-Key": "unknown"}) is None
    assert api.get("/api", NO_TOKEN | {"X-Api-Key": "revoked"}).body["message"] == "the key is revoked"
    assert api.get("/api", NO_TOKEN | {"X-Api-Key": "broken"}).code == 500
    assert api.get("/api", {"X-Api-Key": "broken"}).code == 200


@pytest.mark.parametrize("path", ["nowhere.Keys", "builtins.object"])
def test_a_class_that_cannot_be_used_is_named(path):
    with pytest.raises(ImproperlyConfigured, match=f"cannot load the authenticator {path}: "):
        AuthenticatorClasses([path])
