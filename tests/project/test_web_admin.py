"""The web admin and Swagger UI in a project whose settings differ from ours wherever they could matter."""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import STDOUT, Popen
from textwrap import dedent
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
import yaml
from openapi_spec_validator import validate
from playwright.sync_api import expect

from controlplane.config import kubeconfig
from tests.support.project import Project
from tests.support.services import free_port
from tests.support.waiting import eventually
from tests.ui.browsing import follow, press
from tests.ui.conftest import browser  # noqa: F401

pytestmark = pytest.mark.slow  # Each of these runs several commands or servers.

PASSWORD = "correct horse"
ROOT, ANN = "root@example.com", "ann@example.com"
SETTINGS = """
    CONTROLPLANE = {"TITLE": "Acme <platform>"}
    INSTALLED_APPS += ["rest_framework"]
    MIDDLEWARE += ["django.contrib.auth.middleware.LoginRequiredMiddleware"]
    PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    ALLOWED_HOSTS = ["127.0.0.1", "acme.test"]
    CSRF_TRUSTED_ORIGINS = ["https://acme.test"]
    CSRF_USE_SESSIONS, CSRF_HEADER_NAME = True, "HTTP_X_ACME_CSRF"
    DATABASES["default"] |= {"ATOMIC_REQUESTS": True, "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30}}
    LOGIN_URL = "login"
    LANGUAGE_CODE, USE_THOUSAND_SEPARATOR, TIME_ZONE = "de", True, "Asia/Tokyo"
    TEMPLATES[0]["OPTIONS"]["string_if_invalid"] = "INVALID"
    REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
    SPECTACULAR_SETTINGS = {"TITLE": "Shop", "SCHEMA_PATH_PREFIX_INSERT": "/shop", "OAS_VERSION": "3.1.0"}
"""
URLS = """
    from django.contrib.auth.views import LoginView
    from drf_spectacular.views import SpectacularJSONAPIView
    urlpatterns += [path("login/", LoginView.as_view(), name="login"), path("schema", SpectacularJSONAPIView.as_view())]
"""
LOGIN_PAGE = """
    <link rel="icon" href="data:,">
    <form method="post">{% csrf_token %}<input name="username"><input name="password"><button>Log in</button></form>
"""
PEOPLE = f"""
    from django.contrib.auth.models import Group
    from members.models import Member
    for email in ({ROOT!r}, {ANN!r}):
        member = Member(email=email, is_superuser=email == {ROOT!r})
        member.set_password({PASSWORD!r})
        member.save()
    member.groups.add(Group.objects.create(name="developers"))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("web-admin"), settings=SETTINGS)
    project.add("acme/urls.py", URLS)
    project.add("members/templates/registration/login.html", LOGIN_PAGE)
    project.add("members/templates/ui/base.html", "The project's own template, which has the name of one of ours")
    project.migrate().python(PEOPLE)
    return project


@pytest.fixture(scope="module")
def served(project):
    with project.under_uvicorn() as served:
        binding = {
            "metadata": {"name": "developers"},
            "subjects": [{"kind": "Group", "name": "developers"}],
            "roleRef": {"kind": "ClusterRole", "name": "edit"},
        }
        served.api.must("POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings", binding)
        yield served


@pytest.fixture
def page(browser):  # noqa: F811
    """Any error in its console fails the test, and so does a request outside the prefix, other than to log in."""
    page, faults, paths = browser.new_page(ignore_https_errors=True), [], set()
    page.add_init_script("try { localStorage.editor = 'plain'; } catch {}")  # The tests fill the text area.
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", faults.append)
    page.on("request", lambda request: paths.add(urlsplit(request.url).path))
    yield page
    page.close()
    assert faults == []
    assert {path for path in paths if not path.startswith("/platform/")} <= {"/login/"}


def log_in(page, address, email):
    page.goto(address)
    page.locator("[name=username]").fill(email)
    page.locator("[name=password]").fill(PASSWORD)
    press(page, "Log in")
    expect(page).to_have_url(address)


class Visitor:
    def __init__(self, origin, email):
        self.http = httpx.Client(base_url=origin, verify=False, timeout=60, headers={"Origin": origin})
        assert self.post("/login/", "/login/", username=email, password=PASSWORD).status_code == 302

    def post(self, path, form_at="/platform/ui/account", headers=None, **form):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.http.get(form_at).text)[1]
        return self.http.post(path, data={"csrfmiddlewaretoken": token, **form}, headers=headers)

    def cluster(self, headers=None):
        reply = self.post("/platform/ui/account/kubeconfig", headers=headers)
        return yaml.safe_load(reply.text)["clusters"][0]["cluster"]


@contextmanager
def under_runserver(project):
    origin = f"http://127.0.0.1:{free_port()}"
    command = [sys.executable, "manage.py", "runserver", "--noreload", origin.removeprefix("http://")]
    with (project.folder / "runserver.log").open("w+") as log:
        process = Popen(command, cwd=project.folder, env=project.env, stdout=log, stderr=STDOUT)

    def is_up():
        try:
            return httpx.get(f"{origin}/login/").is_success
        except httpx.TransportError:
            return False

    try:
        eventually(is_up, 90)
        yield origin
    finally:
        process.kill()
        process.wait()


def create_edit_and_delete(page, url, name, api):
    path = f"/api/v1/namespaces/default/configmaps/{name}"
    page.goto(f"{url}/ui/kinds/configmaps/new?namespace=default")
    text = page.get_by_label("YAML", exact=True)
    text.fill(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: default}}\ndata: {{a: one}}")
    press(page, "Review changes")
    press(page, "Confirm")
    expect(page.get_by_text(f"ConfigMap {name} was created")).to_be_visible()

    follow(page, "Edit")
    text.fill(text.input_value().replace("a: one", "a: two"))
    press(page, "Review changes")
    press(page, "Confirm")
    assert api.must("GET", path)["data"] == {"a": "two"}

    follow(page, "Delete")
    first_preview = page.locator("#preview").element_handle()
    with page.expect_response(lambda response: response.request.method == "POST") as previewed:
        page.get_by_role("radio", name="Orphan").check()
    assert previewed.value.status == 200
    first_preview.wait_for_element_state("hidden")  # Its button would confirm the policy that it showed.
    press(page, "Delete")
    eventually(lambda: api.get(path).code == 404)


def test_a_superuser_comes_in_by_the_projects_login_and_signs_out_of_it(served, page):
    log_in(page, f"{served.url}/ui/kinds/configmaps/?namespace=default", ROOT)
    expect(page).to_have_title(re.compile("· Acme <platform>$"))
    served.api.must("POST", "/api/v1/namespaces/default/configmaps", {"metadata": {"name": "arrives-live"}})
    expect(page.get_by_role("link", name="arrives-live")).to_be_visible()

    create_edit_and_delete(page, served.url, "by-root", served.api)

    for link in ("Overview", "Budgets", "Recently deleted", "Definitions", ROOT):
        follow(page, link)
        addresses = page.eval_on_selector_all("a", "all => all.map(each => each.href)")
        assert [each for each in addresses if not each.startswith(f"{served.url}/")] == []
        assert "INVALID" not in page.content()
    expect(page.get_by_role("link", name="Users and tokens")).to_have_count(0)
    press(page, "Sign out")
    page.get_by_role("link", name="Sign in again").click()
    expect(page).to_have_url(f"{served.origin}/login/?next=/platform/ui/")


def test_a_member_has_their_groups_role_under_runserver_on_plain_http(project, served, page):
    with under_runserver(project) as origin:
        log_in(page, f"{origin}/platform/ui/", ANN)
        expect(page.get_by_label("Namespace").get_by_role("option")).to_have_text(["All namespaces", "default"])
        create_edit_and_delete(page, f"{origin}/platform", "by-ann", served.api)
        assert page.request.get(f"{origin}/platform/ui/kinds/nodes/").status == 403
        assert not any(cookie["secure"] for cookie in page.context.cookies())

        listing = page.url
        page.context.clear_cookies()  # The next live update finds that the session has ended.
        page.get_by_role("link", name="Sign in again").click()
        page.wait_for_url(re.compile("/login/"))
        assert [origin + each for each in parse_qs(urlsplit(page.url).query)["next"]] == [listing]


def test_the_session_opens_no_api_route_and_our_own_ways_in_are_off(served):
    root = Visitor(served.origin, ROOT)
    assert root.http.get("/platform/api/v1/secrets").status_code == 403
    assert root.http.get("/platform/ui/people").status_code == 404
    assert root.post("/platform/ui/people/user?name=" + ANN, action="no-password").status_code == 404
    assert "The form was not accepted" in root.http.post("/platform/ui/sign-out").text

    root.post("/platform/ui/sign-out")
    refused = root.post("/platform/ui/sign-in?next=/platform/ui/apply", "/login/", token=served.api.token)
    assert refused.headers["Location"] == "/login/?next=/platform/ui/apply"
    assert root.http.get("/platform/ui/sign-in?next=/ui/").headers["Location"] == "/login/?next=/platform/ui/"
    assert root.http.get("/platform/ui/").status_code == 303


def test_a_person_creates_and_revokes_a_token(served):
    ann = Visitor(served.origin, ANN)
    shown = ann.http.get(ann.post("/platform/ui/account", action="token", lifetime="1 day").headers["Location"]).text
    token, token_id = re.search(r"cp:(\w+):[\w-]+", shown).group(0, 1)
    as_ann = {"Authorization": f"Bearer {token}"}
    assert served.api.get("/api/v1/namespaces/default/configmaps", as_ann).code == 200
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", shown)

    assert Visitor(served.origin, ROOT).post("/platform/ui/account", token=token_id).status_code == 404
    assert ann.post("/platform/ui/account", token=token_id).status_code == 303
    assert served.api.get("/api", as_ann).code == 401


def test_a_role_is_granted_to_a_user_of_the_project(served):
    root, ann = Visitor(served.origin, ROOT), Visitor(served.origin, ANN)
    grant = {"kind": "User", "name": ANN, "role": "ClusterRole/view", "in": "kube-public"}
    assert f'<option value="{ANN}">' in root.http.get("/platform/ui/access").text

    for action, code in (("grant", 200), ("withdraw", 403)):
        assert root.post("/platform/ui/access", action=action, **grant).status_code == 303
        assert ann.http.get("/platform/ui/objects/namespaces/-/kube-public/").status_code == code
    said = root.http.get(f"/platform/ui/access/abilities?namespace=default&kind=User&name={ANN}").text
    assert "through the group developers" in said


def test_a_kubeconfig_has_the_address_that_the_browser_saw(served):
    ann = Visitor(served.origin, ANN)
    assert ann.cluster() == {"server": served.url}
    by_proxy = {"Origin": "https://acme.test", "Sec-Fetch-Site": "same-origin", "X-Forwarded-Proto": "https"}
    assert ann.cluster(by_proxy) == {"server": "https://acme.test/platform"}
    assert ann.cluster(by_proxy | {"Sec-Fetch-Site": "cross-site"}) == {"server": served.url}

    token = yaml.safe_load(ann.post("/platform/ui/account/kubeconfig").text)["users"][0]["user"]["token"]
    assert served.api.get("/api/v1/namespaces/default/pods", {"Authorization": f"Bearer {token}"}).code == 200


@pytest.mark.parametrize(
    ("form", "setting"),
    [
        pytest.param({"text": "a" * 2_700_000}, "DATA_UPLOAD_MAX_MEMORY_SIZE is 2621440", id="bytes"),
        pytest.param({"object": ["a"] * 1001}, "DATA_UPLOAD_MAX_NUMBER_FIELDS is 1000", id="fields"),
    ],
)
def test_a_form_above_the_projects_limits_gets_a_page_that_names_them(served, form, setting):
    reply = Visitor(served.origin, ROOT).post("/platform/ui/apply", **form)

    assert reply.status_code == 413
    assert setting in reply.text


def test_swagger_ui_sends_its_requests_under_the_prefix(served, page):
    page.goto(f"{served.url}/docs/#api/v1")
    page.get_by_label("Token").fill(served.api.token)
    page.get_by_role("button", name="Load").click()
    page.locator('[data-path="/api/v1/configmaps"]').click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("ConfigMapList")


def test_our_documents_and_the_projects_know_nothing_of_each_other(served):
    ours = served.api.must("GET", "/docs/schemas/apis/coordination.k8s.io/v1")
    theirs = httpx.get(f"{served.origin}/schema", verify=False, timeout=60).json()

    validate(ours)
    assert (ours["info"]["title"], ours["openapi"]) == ("Acme <platform>", "3.0.3")
    assert "/version/" in ours["paths"]
    assert not [path for path in ours["paths"] if path.startswith(("/shop", "/schema", "/platform"))]
    assert (theirs["info"]["title"], list(theirs["paths"])) == ("Shop", ["/shop/schema"])
    assert "controlplane/" not in served.output  # where drf-spectacular's warnings name a view's file


def test_a_script_name_goes_before_every_address_and_the_project_gains_no_command(project):
    script = f"""
        import json, re
        from django.core.management import get_commands
        from django.test import Client
        from django.urls import set_script_prefix
        from members.models import Member
        set_script_prefix("/site")
        client = Client(SCRIPT_NAME="/site", HTTP_HOST="acme.test")
        login = client.get("/platform/ui/apply")["Location"]
        client.force_login(Member.objects.get(email={ROOT!r}))
        pages = "".join(client.get(f"/platform/{{each}}").text for each in ("ui/", "ui/kinds/namespaces/", "docs"))
        addresses = re.findall('(?:href|src|action|hx-get)="(/[^"]*)', pages)
        print(json.dumps([login, addresses, "spectacular" in get_commands()]))
    """
    login, addresses, has_command = json.loads(project.python(dedent(script)))

    assert login == "/site/login/?next=/site/platform/ui/apply"
    assert {re.match(r"/\w+/\w+/\w+", each)[0] for each in addresses} == {"/site/platform/ui", "/site/platform/docs"}
    assert not has_command


def test_a_kubeconfig_has_our_authority_only_where_serve_shows_its_certificate(project, served):
    port, data = free_port(), Path(project.folder, ".controlplane")
    command = [sys.executable, "manage.py", "serve", "--port", str(port), "--workers", "1"]
    with (project.folder / "serve.log").open("w") as log:
        process = Popen(command, cwd=project.folder, env=project.env, stdout=log, stderr=STDOUT)
    try:
        eventually((data / "kubeconfig").exists, 90)
        ann = Visitor(f"https://127.0.0.1:{port}", ANN)
        file = project.folder / "downloaded"
        file.write_text(ann.post("/platform/ui/account/kubeconfig").text)

        assert kubeconfig.server_in(file) == f"https://127.0.0.1:{port}/platform"
        assert kubeconfig.authority_in(file) == (data / "ca.crt").read_bytes()
        assert list(ann.cluster({"X-Forwarded-Proto": "https"})) == ["server"]
        assert Visitor(served.origin, ANN).cluster() == {"server": served.url}
    finally:
        process.terminate()
        process.wait()
