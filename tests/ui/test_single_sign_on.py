"""Signing in through a real provider, and the sessions that every way in shares."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from controlplane.server.tls import TlsFiles
from tests.support.identity_provider import IdentityProvider
from tests.support.programs import require
from tests.support.project import Project
from tests.support.server import MANAGE, Server, environment
from tests.support.services import free_port
from tests.ui.browsing import press
from tests.ui.visitor import Visitor

pytestmark = pytest.mark.slow  # It starts a provider and several servers.

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("certificate")) as donor:
        files = TlsFiles(donor.data_dir)
    with IdentityProvider(files, files.authority) as provider:
        provider.http.put("/users/ann", json={"groups": ["dev"]})
        yield provider


@pytest.fixture(scope="module")
def server(provider, tmp_path_factory):
    """It is also behind an authenticating proxy, for a request that has the header."""
    folder, port = tmp_path_factory.mktemp("single-sign-on"), str(free_port())
    env = provider.register(folder, f"https://127.0.0.1:{port}/ui/sign-in/callback")
    env["CONTROLPLANE_REQUESTHEADER_ALLOWED_ADDRESSES"] = "127.0.0.1"
    env["CONTROLPLANE_REQUESTHEADER_USERNAME_HEADERS"] = "X-Remote-User"
    env["CONTROLPLANE_REQUESTHEADER_GROUP_HEADERS"] = "X-Remote-Group"
    with Server(folder, "--port", port, env=env) as server:
        yield server


def visitor_with(server, cookies=(), headers=()):
    visitor = Visitor(server)
    visitor.cookies.update(cookies)
    visitor.headers.update(headers)
    return visitor


def set_out(visitor, destination="/ui/account"):
    return visitor.send("GET", f"/ui/sign-in/issuer?{urlencode({'next': destination})}").headers["Location"]


def signed_in(server, provider, name="ann"):
    visitor = Visitor(server)
    assert visitor.send("GET", provider.answer(set_out(visitor), sub=name)).headers["Location"] == "/ui/account"
    return visitor


def is_in(visitor):
    return visitor.send("GET", "/ui/account").code == 200


def refusal(visitor, callback):
    reply = visitor.send("GET", callback)
    assert "__Host-session" not in visitor.cookies
    return re.search(r'role="alert">(.*?)<', visitor.send("GET", reply.headers["Location"]).body)[1]


def download(visitor):
    return yaml.safe_load(visitor.post("/ui/account/kubeconfig").body)["users"][0]["user"]["token"]


def works(server, token):
    return server.api.get("/api", {"Authorization": f"Bearer {token}"}).code == 200


def test_a_person_signs_in_goes_back_and_uses_their_kubeconfig(server, open_page, tmp_path):
    page = open_page()
    page.goto("/ui/account")
    page.get_by_role("link", name="Sign in with single sign-on").click()
    for _ in range(2):  # The second time, the provider answers an attempt that is over.
        page.get_by_placeholder("sub").fill("ann")
        press(page, "Authorize")
        expect(page.get_by_role("link", name="ann", exact=True)).to_be_visible()
        page.reload()
        assert "code=" not in page.url
        page.go_back()

    page.goto("/ui/account")
    with page.expect_download() as downloaded:
        page.get_by_role("button", name="Download your kubeconfig").click()
    command = [require("kubectl"), "--kubeconfig", downloaded.value.path(), "auth", "whoami", "-o", "json"]
    user = json.loads(subprocess.check_output(command, env={"HOME": str(tmp_path)}))["status"]["userInfo"]
    assert (user["username"], user["groups"]) == ("ann", ["sso:dev", "system:authenticated"])

    page.reload()
    page.get_by_role("row", name="Kubeconfig by single sign-on").get_by_role("button").click()
    expect(page.get_by_text("1 session has ended.")).to_be_visible()
    assert subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True).returncode == 1


def test_a_callback_works_once_and_only_in_the_browser_that_set_out(server, provider):
    ann = Visitor(server)
    callback = provider.answer(set_out(ann), sub="ann")
    copy, stranger = visitor_with(server, ann.cookies), Visitor(server)
    own_state = parse_qs(urlsplit(set_out(stranger)).query)["state"][0]

    assert "another browser" in refusal(stranger, callback)
    assert "another browser" in refusal(ann, re.sub(r"state=\w+", "state=wrong", callback))
    ann.send("GET", callback)
    assert is_in(ann)
    assert "invalid_grant" in refusal(copy, callback)
    assert "invalid_grant" in refusal(stranger, re.sub(r"state=\w+", f"state={own_state}", callback))


@pytest.mark.parametrize(
    ("change", "form", "added", "said"),
    [
        pytest.param("nonce", {"sub": "ann"}, "", "belongs to another sign-in", id="nonce"),
        pytest.param("code_challenge", {"sub": "ann"}, "", "invalid_grant", id="verifier"),
        pytest.param("", {"sub": "ann"}, "&iss=other", "another identity provider", id="issuer"),
        pytest.param("", {"sub": "ann"}, "&error=Call+us", "did not sign you in.", id="sentence"),
        pytest.param("", {"sub": "admin"}, "", "does not accept your account", id="reserved-name"),
    ],
)
def test_a_wrong_answer_signs_nobody_in(server, provider, change, form, added, said):
    visitor = Visitor(server)
    url = set_out(visitor).replace(f"&{change}=", f"&{change}=x")

    assert said in refusal(visitor, provider.answer(url, **form) + added)


def test_a_provider_that_refuses_or_is_down_is_named_as_the_cause(server, provider, monkeypatch):
    visitor = Visitor(server)
    url = set_out(visitor)
    state = parse_qs(urlsplit(url).query)["state"][0]
    assert "(access_denied)" in refusal(visitor, f"{provider.answer(url, action='deny')}&state={state}")

    callback = provider.answer(set_out(visitor), sub="ann")
    monkeypatch.setattr(provider, "is_down", True)
    assert "cannot be reached" in refusal(visitor, callback)
    assert visitor.post("/ui/sign-in", token=server.api.token).code == 303


@pytest.mark.parametrize("asked", ["https://example.com/ui/", "//example.com", "/ui/../api", "/ui/?" + "a" * 4000])
def test_it_leads_only_to_the_web_admin(server, provider, asked):
    visitor = Visitor(server)

    assert visitor.send("GET", provider.answer(set_out(visitor, asked), sub="ann")).headers["Location"] == "/ui/"


def test_two_tabs_sign_in_at_once(server, provider):
    visitor = Visitor(server)
    urls = {place: set_out(visitor, place) for place in ("/ui/apply", "/ui/deleted")}

    for place, url in urls.items():
        assert visitor.send("GET", provider.answer(url, sub="ann")).headers["Location"] == place


def test_a_kubeconfig_ends_with_its_session_and_renews_nothing(server, provider):
    bea, again = signed_in(server, provider, "bea"), Visitor(server)
    token = download(bea)
    again.post("/ui/sign-in", token=token)
    assert download(again) == token
    assert not works(server, bea.cookies["__Host-session"].strip('"'))
    assert not is_in(visitor_with(server, {"__Host-session": token}))

    with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database, database:
        theirs = "username = 'bea' AND way != 'token'"
        ends = database.execute(f"SELECT expires FROM controlplane_session WHERE {theirs}").fetchall()
        database.execute(f"UPDATE controlplane_session SET expires = created WHERE {theirs}")
    server.api.must("POST", "/settle")  # The server now forgets the tokens that it has verified.

    assert ends == [ends[0]] * 2
    assert (is_in(bea), is_in(again), works(server, token)) == (False, False, False)


def test_the_token_command_lists_and_revokes_them(server, provider):
    def token(*words):
        command = [*MANAGE, "token", *words, "--data-dir", server.data_dir]
        return subprocess.check_output(command, env=environment(), text=True)

    text = download(signed_in(server, provider, "cy"))
    assert works(server, text)
    token("revoke", re.search(r"(?m)^(\w+) +cy .*Kubeconfig", token("list", "cy"))[1])

    assert not works(server, text)


def test_a_person_whom_the_proxy_names_is_signed_in(server):
    dee = visitor_with(server, headers={"X-Remote-User": "dee", "X-Remote-Group": "ops"})
    dee.send("GET", "/ui/account")
    as_dee = {"Authorization": f"Bearer {download(dee)}"}
    review = server.api.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {}, as_dee)

    assert review.body["status"]["userInfo"]["groups"] == ["ops", "system:authenticated"]
    assert dee.send("GET", "/ui/sessions").code == 403
    assert not is_in(visitor_with(server, headers={"X-Remote-User": "admin"}))


def test_sessions_end_in_every_replica(provider, postgres, start_server, tmp_path):
    callback = "https://127.0.0.1/ui/sign-in/callback"
    env = provider.register(tmp_path, callback) | {"CONTROLPLANE_EXTERNAL_URL": "https://127.0.0.1"}
    env |= {"DATABASE_URL": postgres.new_database(), "CONTROLPLANE_KEYS_DIR": str(tmp_path / "keys")}
    one, two = start_server(env=env), start_server(env=env)

    def at_both(**form):
        here = Visitor(one)
        here.post("/ui/sign-in", **form)
        there = visitor_with(two, here.cookies)
        assert is_in(there)
        return here, there

    for form in ({"token": one.api.token}, {"link": re.search(r"#code=(\S+)", one.output)[1]}):
        here, there = at_both(**form)
        here.post("/ui/sign-out")
        assert not is_in(there)

    admin, _ = at_both(token=one.api.token)
    admin.post("/ui/people", name="eve", password=PASSWORD)
    token, token_id = admin.new_token("eve")
    before = [at_both(name="eve", password=PASSWORD)[1], at_both(token=token)[1]]
    for action in ("disable", "enable"):
        admin.post("/ui/people/user?name=eve", action=action)
    assert [is_in(each) for each in before] == [False, False]

    by_password, by_token = at_both(name="eve", password=PASSWORD)[1], at_both(token=token)[1]
    admin.post("/ui/people/user?name=eve", action="password", password=PASSWORD)
    assert (is_in(by_password), is_in(by_token)) == (False, True)
    admin.post("/ui/people/user?name=eve", action="revoke", token=token_id)
    assert not is_in(by_token)

    ann = Visitor(one)
    answer = provider.answer(set_out(ann), sub="ann")
    ann = visitor_with(two, ann.cookies)
    ann.send("GET", answer)
    token = download(ann)
    assert works(one, token) and works(two, token)
    assert "End all of theirs" in admin.send("GET", "/ui/sessions?name=ann").body
    admin.post("/ui/sessions?name=ann", session="all")
    assert (is_in(ann), works(one, token), works(two, token), is_in(admin)) == (False, False, False, True)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--oidc-client-id", "web"], "needs an issuer with that among its audiences"),
        (["--oidc-client-secret-file", "missing"], "cannot use --oidc-client-secret-file missing"),
    ],
)
def test_a_client_that_cannot_work_stops_the_start(tmp_path, flags, said):
    command = [*MANAGE, "serve", "--port", "0", "--data-dir", tmp_path / "data", *flags]
    done = subprocess.run(command, env=environment(), cwd=tmp_path, capture_output=True, text=True, timeout=60)

    assert done.returncode != 0
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_project_offers_the_issuer_beside_its_own_login(provider, tmp_path):
    callback = "https://127.0.0.1/platform/ui/sign-in/callback"
    project = Project(tmp_path / "project")
    project.env |= provider.register(tmp_path, callback) | {"CONTROLPLANE_EXTERNAL_URL": "https://127.0.0.1/platform"}
    with project.migrate().under_uvicorn() as served:
        http = httpx.Client(base_url=served.origin, verify=False, timeout=60, headers={"Origin": served.origin})
        choice = http.get("/platform/ui/account", follow_redirects=True).text
        assert 'href="/admin/login/?next=/platform/ui/account"' in choice
        assert 'name="password"' not in choice

        url = http.get(re.search(r'href="(\S+/issuer\S+)"', choice)[1]).headers["Location"]
        account = http.get(provider.answer(url, sub="ann"), follow_redirects=True).text
        form = {"csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', account)[1]}
        config = yaml.safe_load(http.post("/platform/ui/account/kubeconfig", data=form).text)
        assert works(served, config["users"][0]["user"]["token"])
        cookies = dict(http.cookies)
        http.post("/platform/ui/sign-out", data=form)
        http.cookies = cookies
        assert http.get("/platform/ui/account").status_code == 303
