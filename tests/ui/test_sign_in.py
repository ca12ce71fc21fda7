"""The ways in and out, and what every route does with those who have not come in by one."""

import json
import os
import re
import sqlite3
import subprocess
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.server import MANAGE, Server, environment
from tests.ui.visitor import Visitor

PASSWORD = "correct horse"
PRINT_ROUTES = "from controlplane.ui.urls import urlpatterns\nfor each in urlpatterns: print(each.pattern)"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Of its own, since these tests use up its link and its attempts."""
    folder = tmp_path_factory.mktemp("sign-in")
    with Server(folder, "--workers", "2", "--audit-log", str(folder / "audit.log")) as server:
        yield server


def audit_text(server):
    return (server.data_dir.parent / "audit.log").read_text()


def link_of(server):
    return re.search(r"https://\S+#code=(\S+)", server.output)


def test_the_printed_link_signs_in_once_and_is_kept_nowhere(server, open_page):
    link, code = link_of(server).group(0, 1)
    assert not [path for path in server.data_dir.iterdir() if code in path.name]
    first, second = open_page(), open_page()

    first.goto(link)
    expect(first.get_by_role("link", name="admin", exact=True)).to_be_visible()
    second.goto(link)

    expect(second.get_by_role("alert")).to_contain_text("has been used")
    assert code not in first.url + second.url + audit_text(server)


def test_an_old_link_is_refused(start_server):
    server = start_server()
    [file] = server.data_dir.glob("sign-in-link.*")
    os.utime(file, (time.time() - 31 * 60,) * 2)

    assert "has expired" in Visitor(server).post("/ui/sign-in", link=link_of(server)[1]).body


def test_a_new_user_signs_in_by_password_takes_a_kubeconfig_and_signs_out(server, open_page, page):
    page.goto("/ui/people")
    for label, text in {"Name": "<b>ann</b>", "Groups": "dev, ops", "Password": PASSWORD}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Add the user").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>ann</b>")

    ann = open_page()
    ann.goto("/ui/account")
    ann.get_by_label("User name").fill("<b>ann</b>")
    ann.get_by_label("Password").fill(PASSWORD)
    ann.keyboard.press("Enter")
    with ann.expect_download() as download:
        ann.get_by_role("button", name="Download your kubeconfig").click()
    with Api(download.value.path()) as api:
        review = api.must("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    assert review["status"]["userInfo"]["groups"] == ["dev", "ops", "system:authenticated"]

    copy = Visitor(server)
    copy.cookies = {cookie["name"]: cookie["value"] for cookie in ann.context.cookies()}
    assert [copy.send("GET", path).code for path in ("/ui/account", "/ui/people")] == [200, 403]
    ann.get_by_role("button", name="Sign out").click()
    expect(ann.get_by_role("status")).to_have_text("You are signed out.")
    assert copy.send("GET", "/ui/account").code == 303
    assert PASSWORD not in audit_text(server)


def test_guessing_is_throttled_but_shuts_out_neither_a_known_browser_nor_a_token(server, admin):
    admin.post("/ui/people", name="bob", password=PASSWORD)
    known, stranger = Visitor(server), Visitor(server)
    assert known.post("/ui/sign-in", name="bob", password=PASSWORD).code == 303

    for _ in range(5):
        assert "do not match" in stranger.post("/ui/sign-in", name="bob", password="guess").body

    assert "Too many attempts" in stranger.post("/ui/sign-in", name="bob", password=PASSWORD).body
    assert known.post("/ui/sign-in", name="bob", password=PASSWORD).code == 303
    noted = [json.loads(line).get("annotations", {}) for line in audit_text(server).splitlines()]
    about_bob = [each for each in noted if each.get("audit.controlplane/sign-in-user") == "bob"]
    outcomes = [each["audit.controlplane/sign-in-outcome"] for each in about_bob]
    assert outcomes == ["accepted", *["refused"] * 5, "throttled", "accepted"]

    for number in range(15):  # Names that cannot be anyone's cost no hashing.
        assert "do not match" in stranger.post("/ui/sign-in", name=f"{number}\0", password="guess").body
    assert "Too many attempts" in stranger.post("/ui/sign-in", name="another", password="guess").body
    assert stranger.post("/ui/sign-in", token=server.api.token).code == 303
    with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database, database:
        database.execute("UPDATE controlplane_signinattempt SET time = time - 300")
    assert stranger.post("/ui/sign-in", name="bob", password=PASSWORD).code == 303


def test_tokens_are_managed_by_administrators_and_revoked_only_by_their_owners(server, admin):
    def new_token(name):
        admin.post("/ui/people", name=name)
        return admin.new_token(name)

    def works(token):
        return server.api.get("/api", {"Authorization": f"Bearer {token}"}).code == 200

    (own, own_id), (other, other_id), cat = new_token("cat"), new_token("dan"), Visitor(server)
    cat.post("/ui/sign-in", token=own)

    assert own in cat.post("/ui/account/kubeconfig").body
    assert cat.post("/ui/people/user?name=dan", action="disable").code == 403
    assert cat.post("/ui/account", token=other_id).code == 404
    assert works(other)
    admin.post("/ui/people/user?name=dan", action="disable")
    cat.post("/ui/account", token=own_id)
    assert (works(own), works(other)) == (False, False)


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("/ui/kinds/pods/?q=a%20b", "/ui/kinds/pods/?q=a%20b"),
        *((asked, "/ui/") for asked in ("https://example.com/ui/", "//example.com", "/api", "/ui/../api")),
        *((asked, "/ui/") for asked in ("/ui/%2E%2e/api", "/ui/\\..\\api", "/ui/\nX: y", "/UI/")),
    ],
)
def test_signing_in_leads_only_to_the_web_admin(server, admin, asked, given):
    reply = admin.post(f"/ui/sign-in?{urlencode({'next': asked})}", token=server.api.token)

    assert reply.headers["Location"] == given


def test_only_a_browser_is_sent_from_the_root_to_the_web_admin(server):
    browser = {"Authorization": None, "Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}

    assert {server.api.get(path, browser).headers["Location"] for path in ("/", "/ui")} == {"/ui/"}
    assert server.api.get("/", {"Authorization": None, "Accept": "*/*"}).code == 403
    assert "/api" in server.api.get("/", {"Accept": browser["Accept"]}).body["paths"]


def test_every_route_needs_a_session_and_every_post_its_csrf_token(server, admin):
    routes = subprocess.check_output(
        [*MANAGE, "shell", "--verbosity", "0", "--command", PRINT_ROUTES],
        env=environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)}),
        text=True,
    ).splitlines()
    paths = {f"/ui/{re.sub('<.*?>', '1', route)}" for route in (*routes, "unknown") if not route.startswith("assets/")}
    stranger = Visitor(server)
    assert {"/ui/people", "/ui/sign-out"} < paths

    for path in {each for each in paths if not each.startswith("/ui/sign-in")}:
        for reply in (stranger.send("GET", path), stranger.post(path)):
            assert (reply.code, reply.headers["Location"].partition("?")[0]) == (303, "/ui/sign-in"), path
    for path in paths:
        reply = admin.send("POST", path)
        if reply.code == 405:
            continue
        assert reply.code == 403, path
        assert "The form was not accepted" in reply.body
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
