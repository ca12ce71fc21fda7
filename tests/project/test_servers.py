"""Each way to serve a project: how it starts, what it serves, and how it stops."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from tests.project.visiting import MAPS, add_pages
from tests.support.api import Api
from tests.support.project import GRANIAN, UVICORN, Project
from tests.support.services import free_port
from tests.support.waiting import eventually

slow = pytest.mark.slow
WAYS = {
    "uvicorn": lambda project: project.under_uvicorn("--workers", "3"),
    "granian": lambda project: project.under_granian("--workers", "3"),
    "serve": lambda project: project.under_serve("--workers", "3"),
    "uvicorn-proxy": lambda project: project.behind_proxy(*UVICORN),
    "uvicorn-unix-root": lambda project: project.behind_proxy(*UVICORN, "--root-path=/acme", root="/acme", unix=True),
    # The root is also how the API's own prefix begins.
    "granian-unix-root": lambda project: project.behind_proxy(
        *GRANIAN, "--url-path-prefix=/plat", root="/plat", unix=True
    ),
}
COMMANDS = {"uvicorn": UVICORN, "granian": GRANIAN, "serve": ("manage.py", "serve")}


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project")).migrate()


@pytest.fixture
def project(migrated, tmp_path):
    """It is migrated, and no server has run on it."""
    fresh = Project.__new__(Project)
    vars(fresh).update(vars(migrated), folder=shutil.copytree(migrated.folder, tmp_path / "project"))
    return fresh


def serves_and_stops(served):
    namespace = served.api.create_namespace()
    served.api.must("DELETE", f"/api/v1/namespaces/{namespace}")
    eventually(lambda: served.api.get(f"/api/v1/namespaces/{namespace}").code == 404)
    location = served.api.get("/openapi/v3/api/v1?hash=stale").headers["Location"]
    assert served.url.endswith(location.partition("/openapi/")[0])
    assert location.count("/") == served.url.count("/") + 2
    assert served.api.get("/api").code == 200
    with ExitStack() as stack:
        clients = [stack.enter_context(Api(served.kubeconfig)) for _ in range(4)]  # Each may reach another worker.
        watches = [stack.enter_context(each.watch(f"{MAPS}?watch=1&fieldSelector=metadata.name=a")) for each in clients]
        created = served.api.must("POST", MAPS, {"metadata": {"name": "a"}})
        assert [next(each) for each in watches] == [{"type": "ADDED", "object": created}] * 4
        served.api.close()
        served.process.terminate()
        assert [list(each) for each in watches] == [[]] * 4
    served.process.wait(20)
    assert "Traceback" not in served.output


@pytest.mark.parametrize("way", [pytest.param(way, marks=() if way == "uvicorn-unix-root" else slow) for way in WAYS])
def test_it_runs_the_controllers_and_ends_open_watches_at_sigterm(project, way):
    with WAYS[way](project) as served:
        serves_and_stops(served)


@slow
@pytest.mark.parametrize("way", ["uvicorn", "granian", "serve"])
def test_it_runs_on_postgresql(project, postgres, way):
    project.use_postgresql(postgres.new_database())

    with WAYS[way](project.migrate()) as served:
        serves_and_stops(served)


@slow
def test_serve_has_the_projects_pages_and_static_files_and_leaves_signing_in_to_it(project):
    add_pages(project)

    with project.under_serve("--workers", "1") as served, served.visitor() as visitor:
        assert visitor.get("/admin/login/").status_code == 200
        assert visitor.get("/static/admin/css/base.css").headers["Content-Type"].startswith("text/css")
        eventually(lambda: f"Serving at {served.origin}/platform." in served.output)
        assert f"{served.origin}/platform/ui/\n" in served.output
        assert not list(project.folder.glob(".controlplane/sign-in-link*"))
        with Api(project.folder / ".controlplane" / "kubeconfig") as api:
            assert api.get(MAPS).code == 200
        with visitor.stream(
            "GET", "/stream/?pause=1"
        ) as page:  # It may finish after SIGTERM, as the API's requests do.
            served.process.terminate()
            assert page.read() == b"0\n1\n2\n"


@pytest.mark.parametrize("server", [pytest.param(name, marks=() if name == "uvicorn" else slow) for name in COMMANDS])
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        pytest.param('DATABASES["default"]["NAME"] = BASE_DIR / "empty.db"', "run `manage.py migrate`", id="tables"),
        pytest.param('CONTROLPLANE = {"EXTENSIONS": ["absent"]}', "No module named 'absent'", id="extension"),
    ],
)
def test_a_failed_start_stops_the_server_with_one_line(project, server, setting, cause):
    project.add("acme/settings.py", setting)

    command = [sys.executable, *COMMANDS[server], "--port", str(free_port())]
    done = subprocess.run(command, cwd=project.folder, env=project.env, capture_output=True, text=True, timeout=60)

    said = done.stdout + done.stderr
    assert done.returncode != 0
    assert said.count(cause) == 1, said
    assert "Traceback" not in said


@slow
def test_the_tables_may_belong_to_a_role_that_the_connection_assumes(project, postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE ROLE owners; CREATE ROLE visitor LOGIN NOINHERIT IN ROLE owners")
        admin.execute("GRANT ALL ON SCHEMA public TO owners")
    project.use_postgresql(url)
    project.add("acme/settings.py", 'DATABASES["default"] |= {"USER": "visitor", "OPTIONS": {"assume_role": "owners"}}')

    with project.migrate().under_uvicorn() as served:
        serves_and_stops(served)


@slow
def test_serve_runs_the_projects_asgi_module_and_a_pattern_for_every_path_leaves_us_the_api(project):
    project.add(
        "acme/urls.py",
        "from django import http, urls\nurlpatterns += [urls.re_path('', lambda request: http.HttpResponse('page'))]",
    )
    project.add(
        "acme/asgi.py",
        """
        pages = get_asgi_application()

        async def closed(scope, receive, send):
            if scope.get("path") != "/closed":
                return await pages(scope, receive, send)
            await send({"type": "http.response.start", "status": 451, "headers": []})
            await send({"type": "http.response.body"})

        application = mount(closed)
        """,
    )

    with project.under_serve("--workers", "1") as served, served.visitor() as visitor:
        assert (visitor.get("/closed").status_code, visitor.get("/other").text) == (451, "page")
        for path in ("/api/v2", f"{MAPS}/a/b/c"):
            assert served.api.get(path).body["reason"] == "NotFound"


HANGING = """
import pathlib, time
from controlplane.extensions import *

class Hang(ValidatingPlugin):
    resources = {GroupVersionResource("", "v1", "configmaps")}

    def validate(self, attributes):
        pathlib.Path(f"entered-{attributes.name}").touch()
        while not pathlib.Path("released").exists():
            time.sleep(0.05)

PLUGINS = [Hang]
"""


@slow
def test_a_plugin_that_hangs_holds_up_only_its_own_requests(project):
    project.add("members/kinds.py", HANGING)

    def create(number):
        with Api(served.kubeconfig) as api:
            return api.post(MAPS, {"metadata": {"name": f"n{number}"}}).code

    with project.under_uvicorn() as served, ThreadPoolExecutor(48) as callers:
        codes = callers.map(create, range(48))
        try:
            eventually(lambda: len(list(project.folder.glob("entered-*"))) == 16)
            assert [served.api.get("/api/v1/namespaces/default").code for _ in range(50)] == [200] * 50
        finally:
            (project.folder / "released").touch()
        assert list(codes) == [201] * 48


@slow
@pytest.mark.parametrize("way", ["granian", "serve"])
def test_a_session_survives_http2_which_has_a_header_for_each_cookie(project, way):
    session = project.python(
        """
        from django.test import Client
        from members.models import Member
        (client := Client()).force_login(Member.objects.create(email="ann@example.com", is_staff=True))
        print(client.cookies["sessionid"].value)
        """
    ).strip()
    cookies = [("cookie", "first=a"), ("cookie", f"sessionid={session}"), ("cookie", "last=b")]

    with (
        getattr(project, f"under_{way}")("--workers", "1") as served,
        httpx.Client(http2=True, verify=served.api.tls, trust_env=False) as browser,
    ):
        reply = browser.get(f"{served.url}/ui/", headers=cookies)

    assert (reply.http_version, reply.status_code) == ("HTTP/2", 200)
