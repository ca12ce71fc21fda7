import subprocess
import sys

import pytest
import yaml
from openapi_spec_validator import validate
from playwright.sync_api import expect, sync_playwright

from tests.controllers.definitions import definition, establish, widget
from tests.support.programs import require
from tests.support.server import MANAGE, ROOT, environment
from tests.support.waiting import PATIENCE_SECONDS

NO_TOKEN = {"Authorization": None}


def test_the_page_is_public_and_the_schemas_are_not(api):
    page = api.get("/docs/", NO_TOKEN)

    assert page.code == 200
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert api.get("/docs/assets/docs.js", NO_TOKEN).code == 200
    assert api.get("/docs/assets/../views.py").code == 404
    assert api.get("/docs/schemas/api/v1", NO_TOKEN).code == 403
    assert api.get("/docs/schemas/apis/unknown/v1").code == 404


def test_a_schema_joins_one_group_to_the_servers_own_routes(api, namespace):
    group = f"{namespace}.example.com"
    establish(api, definition(group))

    schema = api.must("GET", f"/docs/schemas/apis/{group}/v1")

    validate(schema)
    assert {f"/apis/{group}/v1/widgets", "/version/", "/apis/{group}/"} <= schema["paths"].keys()
    assert "/api/v1/pods" not in schema["paths"]


@pytest.mark.slow
def test_generation_gives_no_warnings(tmp_path):
    command = [*MANAGE, "spectacular", "--fail-on-warn", "--validate"]
    env = environment({"CONTROLPLANE_DATA_DIR": str(tmp_path)})

    result = subprocess.run(command, env=env, capture_output=True, text=True)

    assert (result.returncode, result.stderr) == (0, "")
    routes = yaml.safe_load(result.stdout)["paths"].values()
    assert all(operation["summary"] for route in routes for operation in route.values())


def test_starting_does_not_import_the_generator(tmp_path):
    script = (
        "import sys; from controlplane.asgi import application; import controlplane.urls;"
        "print([name for name in sys.modules if name.startswith(('drf_spectacular', 'httpx'))])"
    )
    env = environment({"CONTROLPLANE_DATA_DIR": str(tmp_path)})

    assert subprocess.check_output([sys.executable, "-c", script], env=env, cwd=ROOT, text=True) == "[]\n"


@pytest.fixture
def page():
    chromium = require("chromium")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page(ignore_https_errors=True)


@pytest.mark.slow
def test_a_new_kind_can_be_tried_in_a_browser_with_a_pasted_token(api, namespace, page):
    def load(token):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Load").click()

    page.goto(f"{api.url}/docs/")
    load("wrong")
    expect(page.get_by_role("status")).to_contain_text("401")

    complaints = []  # such as a breach of the content security policy
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", complaints.append)
    load(api.token)
    expect(page.locator('[data-path="/api/v1/configmaps"]')).to_be_visible()

    group = f"{namespace}.example.com"
    establish(api, definition(group))
    api.must("POST", f"/apis/{group}/v1/namespaces/{namespace}/widgets", widget(group, "seen-in-the-browser"))
    load(api.token)
    page.get_by_label("Group").select_option(f"apis/{group}/v1")
    page.locator(f'[data-path="/apis/{group}/v1/widgets"]').click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("seen-in-the-browser")
    expect(page.locator('[data-path="/api/v1/configmaps"]')).to_have_count(0)
    assert complaints == []
