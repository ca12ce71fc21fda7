"""A person's own password, sessions and tokens."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.server import MANAGE, environment
from tests.ui.visitor import Visitor

pytestmark = pytest.mark.slow  # Hashing a password is slow on purpose.

OLD, NEW = "correct horse", "battery staple"


@pytest.fixture
def name(admin, namespace):
    admin.post("/ui/people", name=f"user-{namespace}", password=OLD)
    return f"user-{namespace}"


def signed_in(server, **form):
    visitor = Visitor(server)
    visitor.post("/ui/sign-in", **form)
    return visitor


def is_in(visitor):
    return visitor.send("GET", "/ui/account").code == 200


def test_a_change_of_password_needs_the_old_one_and_ends_other_sessions(server, admin, name):
    here, there = signed_in(server, name=name, password=OLD), signed_in(server, token=admin.new_token(name)[0])
    copy = Visitor(server)
    copy.cookies = dict(here.cookies)

    def change_to(new, old, again=None):
        return here.post("/ui/account", action="password", old=old, new=new, again=again or new)

    assert "differ" in change_to(NEW, OLD, "a slip").body
    assert "at least 8" in change_to("short", OLD).body
    assert change_to(NEW, OLD).code == 303
    assert [is_in(each) for each in (here, there, copy)] == [True, False, False]

    for _ in range(5):
        assert "not your present password" in change_to(OLD, "guess").body
    assert "Too many attempts" in change_to(OLD, NEW).body
    assert is_in(signed_in(server, name=name, password=NEW))
    assert "no password that can be changed" in admin.post("/ui/account", action="password").body


def test_a_new_password_lifts_the_lockout(server, admin, name):
    stranger = Visitor(server, source="127.0.0.9")
    for _ in range(5):
        stranger.post("/ui/sign-in", name=name, password="guess")
    assert "Too many attempts" in stranger.post("/ui/sign-in", name=name, password=OLD).body

    admin.post(f"/ui/people/user?name={name}", action="password", password=NEW)

    assert stranger.post("/ui/sign-in", name=name, password=NEW).code == 303


def test_sessions_end_for_good_by_an_administrator_by_the_orm_and_by_time(server, admin, name):
    token = admin.new_token(name)[0]
    both = [signed_in(server, token=token), signed_in(server, name=name, password=OLD)]
    assert "End all sessions (2)" in admin.send("GET", f"/ui/people/user?name={name}").body
    admin.post(f"/ui/people/user?name={name}", action="end-sessions")
    assert [is_in(each) for each in (*both, admin)] == [False, False, True]

    visitor = signed_in(server, token=token)
    script = f"user = User.objects.get(username={name!r})\nfor user.is_active in (False, True): user.save()"
    env = environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)})
    subprocess.run([*MANAGE, "shell", "--command", script], env=env, check=True)
    assert not is_in(visitor)

    visitor = signed_in(server, token=token)
    for passed, expected in (("-710 minutes", True), ("-10 minutes", False)):  # 12 hours in all
        with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database, database:
            age = "UPDATE controlplane_session SET expires = datetime(expires, ?) WHERE username = ?"
            database.execute(age, (passed, name))
        assert is_in(visitor) == expected


def test_double_clicks_and_reloads_act_once_on_a_phone(page, open_page, namespace):
    page.set_viewport_size({"width": 390, "height": 800})
    name = f"kim-{namespace}"
    page.goto("/ui/people")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password", exact=True).fill(OLD)
    page.get_by_role("button", name="Add the user").dblclick(delay=30)
    expect(page.get_by_role("status")).to_contain_text("The user is added")

    page.get_by_role("button", name="Create a token").click()
    expect(page.get_by_text("Copy the new token now")).to_be_visible()
    page.reload()
    expect(page.get_by_text("A new token is shown only once")).to_be_visible()
    revoke = page.get_by_role("button", name="Revoke")
    expect(revoke).to_have_count(1)
    box = revoke.bounding_box()
    assert box["x"] + box["width"] <= 390
    revoke.dblclick(delay=30)
    expect(page.get_by_role("status")).to_have_text("The token is revoked.")

    page.goto("/ui/access")
    page.get_by_label("Where").select_option(namespace)
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Grant the role").dblclick(delay=30)
    expect(page.get_by_role("status")).to_contain_text("now holds the role view")
    expect(page.get_by_role("link", name=f"view-{name}")).to_have_count(1)

    kim = open_page()
    kim.goto("/ui/account")
    kim.get_by_label("User name").fill(name)
    kim.get_by_label("Password").fill(OLD)
    kim.keyboard.press("Enter")
    with kim.expect_download() as download:
        kim.get_by_role("button", name="Download your kubeconfig").dblclick()
    assert yaml.safe_load(download.value.path().read_text())["contexts"][0]["context"]["namespace"] == namespace
    expect(kim.get_by_role("cell", name="Downloaded kubeconfig")).to_have_count(1)
