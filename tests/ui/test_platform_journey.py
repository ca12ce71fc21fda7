"""A member of a team uses examples/platform in a browser, and never sees YAML."""

import re
import subprocess
import sys

import psycopg
import pytest
from playwright.sync_api import expect

from tests.support import platform_example
from tests.support.server import ROOT, Server, environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def platform(tmp_path):
    """Its server, with the password of ann, who has a role only in the namespace shop."""
    project = platform_example.copy_into(tmp_path)

    class Platform(Server):
        command, cwd = (sys.executable, "manage.py"), project

    with platform_example.postgres() as url:
        env = {"DBAAS_POSTGRES_URL": url, "PYTHONPATH": str(ROOT), "CONTROLPLANE_DATA_DIR": str(tmp_path / "data")}
        onboard = [*Platform.command, "onboard", "shop", "ann"]
        printed = subprocess.check_output(onboard, cwd=project, env=environment(env), text=True)
        with Platform(tmp_path, env=env) as server:
            yield server, printed.splitlines()[0].split()[-1]


def copy_login(page):
    page.get_by_role("region", name="What it owns").get_by_role("button", name="Show the values").click()
    login = {}
    for key in ("host", "port", "dbname", "user", "password"):
        button = page.get_by_role("button", name=f"Copy {key}")
        button.click()
        expect(button).to_have_text("Copied")
        login[key] = page.evaluate("navigator.clipboard.readText()")
    return login


def accepts(login):
    try:
        psycopg.connect(**login).close()
    except psycopg.OperationalError:
        return False
    return True


def test_a_member_orders_a_database_gets_its_password_rotates_it_and_deletes_it(platform, open_page):
    server, password = platform
    page = open_page(url=f"https://127.0.0.1:{server.port}")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/")
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("Acme platform")
    logo = page.request.get(page.locator(".brand img").get_attribute("src"))
    assert logo.body() == (ROOT / "examples/platform/acme/logo.svg").read_bytes()
    expect(page.get_by_role("region", name="Catalogue")).to_contain_text("A PostgreSQL database for your team.")
    expect(page.locator("body")).not_to_contain_text("ConfigMap")
    home = page.context.new_page()
    home.goto(page.url)
    yours = home.get_by_role("region", name="Your objects")
    expect(yours).to_contain_text("Nothing yet")

    page.bring_to_front()
    page.get_by_role("link", name="New Database").click()
    page.get_by_role("textbox", name="Name", exact=True).fill("orders")
    page.get_by_label("Storage (GB)").fill("5")
    page.get_by_role("button", name="Review").click()
    expect(page.locator("dl.values")).to_have_text(re.compile(r"Name\s*orders\s*Namespace\s*shop\s*Storage \(GB\)\s*5"))
    expect(page.get_by_text("apiVersion")).to_be_hidden()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".readiness strong")).to_have_text("Ready")
    expect(page.get_by_role("region", name="Settings").locator("div", has_text="Storage (GB)").last).to_contain_text(
        "5"
    )
    expect(yours.get_by_role("row", name="orders")).to_contain_text("Ready")
    summary = page.url

    old = copy_login(page)
    assert accepts(old)

    page.goto(summary)
    page.get_by_role("link", name="Rotate").click()
    page.get_by_role("button", name="Run rotate").click()
    page.get_by_role("link", name="Back to orders").click()
    eventually(lambda: not accepts(old), pause=0.2)
    new = copy_login(page)
    assert accepts(new)

    page.goto(summary)
    page.get_by_role("link", name="Delete", exact=True).click()
    page.get_by_label("to confirm").fill("orders")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(yours).to_contain_text("Nothing yet")
    assert not accepts(new)
