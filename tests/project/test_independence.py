"""A project with the API at its root and unusual settings. Neither changes how the other behaves."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import websocket

from tests.project.visiting import MAPS, add_pages, uploads_whole
from tests.support.project import Project
from tests.support.waiting import eventually

SETTINGS = """
DEBUG, ALLOWED_HOSTS = False, ["127.0.0.1", "testserver"]
USE_TZ, TIME_ZONE, LANGUAGE_CODE = False, "Asia/Tokyo", "de"
DATA_UPLOAD_MAX_MEMORY_SIZE, DATA_UPLOAD_MAX_NUMBER_FIELDS = 1000, 1
ADMINS, EMAIL_BACKEND = [("Ann", "ann@example.com")], "django.core.mail.backends.console.EmailBackend"
INSTALLED_APPS += ["rest_framework"]
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.URLPathVersioning",
    "ALLOWED_VERSIONS": ["v9"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.BrowsableAPIRenderer"],
    "EXCEPTION_HANDLER": "sys.exit",
    "NON_FIELD_ERRORS_KEY": "general",
    "DATETIME_FORMAT": "%d.%m.%Y",
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "loggers": {"django.request": {"handlers": ["console"]}},
}
"""
# As in a project with Channels and Celery: it has websockets, a lifespan and a Celery application of its own.
ASGI = """
import celery
from django.conf import settings
from django.core.asgi import get_asgi_application

pages = get_asgi_application()
tasks = celery.Celery("acme")
tasks.set_default()

async def own(scope, receive, send):
    if scope["type"] == "http":
        return await pages(scope, receive, send)
    await receive()
    if scope["type"] == "lifespan":
        scope["state"]["greeting"] = "hello"
        await send({"type": "lifespan.startup.complete"})
        await receive()
        return await send({"type": "lifespan.shutdown.complete"})
    await send({"type": "websocket.accept"})
    await send({"type": "websocket.send", "text": scope["state"]["greeting"]})
    await send({"type": "websocket.close"})

from acme.pages import process_state
settings.STATE_BEFORE_MOUNT = process_state()

from controlplane.asgi import mount
application = mount(own)
"""
HISTORIES = "/apis/controlplane.internal/v1/histories"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"), prefix="", settings=SETTINGS)
    add_pages(project)
    (project.folder / "acme" / "asgi.py").write_text(ASGI)
    project.add("acme/settings.py", 'ASGI_APPLICATION = "acme.asgi.application"')
    project.env |= {"DJANGO_SETTINGS_MODULE": "acme.settings", "PYTHONUNBUFFERED": "1"}
    return project.migrate()


@pytest.fixture(scope="module", params=["uvicorn", pytest.param("serve", marks=pytest.mark.slow)])
def served(project, request):
    with getattr(project, f"under_{request.param}")("--workers", "1") as running:
        yield running


@pytest.fixture
def visitor(served):
    with served.visitor() as client:
        yield client


def test_the_projects_view_under_api_uses_the_orm_without_our_middleware(visitor):
    reply = visitor.get("/api/teams/")

    assert reply.json() == {"teams": 0, "saw_ours": False}
    assert "X-Frame-Options" in reply.headers
    assert "Audit-Id" not in reply.headers


def test_the_projects_middleware_does_not_run_on_the_api(served):
    reply = served.api.get(MAPS, {"Host": "not-allowed.example.com"})

    assert reply.code == 200
    assert "X-Frame-Options" not in reply.headers


@pytest.mark.parametrize("path", ["/api/teams", "/api/teams/5", "/stream"])
def test_the_project_appends_slashes(visitor, path):
    assert visitor.get(path).headers["Location"] == f"{path}/"


@pytest.mark.parametrize("path", ["/missing", "/api/missing/", "/api/teams/missing/"])
def test_the_project_keeps_its_404_page(visitor, path):
    reply = visitor.get(path)

    assert (reply.status_code, reply.headers["Content-Type"]) == (404, "text/html; charset=utf-8")


def test_uploads_streams_and_websockets_are_the_projects(served, visitor):
    assert uploads_whole(visitor)
    assert visitor.get("/stream/").text == "0\n1\n2\n"
    url = f"{served.origin.replace('https', 'wss')}/api/v1/chat"
    socket = websocket.create_connection(url, sslopt={"context": served.api.tls}, http_no_proxy=["127.0.0.1"])
    assert socket.recv() == "hello"
    socket.shutdown()


def test_the_process_is_as_the_project_made_it_once_the_controllers_run(served, visitor):
    served.api.must("DELETE", namespace := f"/api/v1/namespaces/{served.api.create_namespace()}")
    eventually(lambda: served.api.get(namespace).code == 404)

    state = visitor.get("/state/").json()

    assert state["now"] == state["before"]


def test_the_projects_limits_and_time_zone_change_no_answer(served):
    body = {"metadata": {"generateName": "large-"}, "data": {"text": "x" * 100_000}}
    metadata = served.api.must("POST", f"{MAPS}?pretty=true&fieldManager=a&format=api", body)["metadata"]
    target = {"apiVersion": "v1", "resource": "configmaps", "namespace": "default", "name": metadata["name"]}

    (revision,) = served.api.must("POST", HISTORIES, target)["revisions"]

    for moment in (metadata["creationTimestamp"], revision["time"]):
        assert abs(datetime.fromisoformat(moment) - datetime.now(UTC)) < timedelta(hours=1)


@pytest.mark.parametrize("body", [[], {}, {"limit": "many"}], ids=["not-an-object", "missing", "wrong-type"])
def test_the_projects_drf_settings_and_language_change_no_error(served, api, body):
    ours, theirs = api.post(HISTORIES, body), served.api.post(HISTORIES, body)

    assert (theirs.code, theirs.body) == (ours.code, ours.body)


def test_refusals_of_the_api_are_neither_logged_nor_mailed(served):
    assert served.api.get(f"{MAPS}/absent").body["reason"] == "NotFound"
    assert served.api.get("/apis/absent/v1/a/b/c/d/e").body["kind"] == "Status"
    assert served.api.get(f"{MAPS}/absent", {"Authorization": "Bearer wrong"}).code == 401
    assert served.api.get(f"{MAPS}/absent?resourceVersion=999999999").code == 504

    assert "absent" not in "".join(line for line in served.output.splitlines() if "Slow request" not in line)


def test_under_wsgi_the_views_answer_quietly_and_a_watch_is_refused_with_the_cause(project):
    script = f"""
import json, httpx
from acme.wsgi import application
from controlplane import project
headers = {{"Authorization": f"Bearer {{project.started().keys.admin_token}}"}}
client = httpx.Client(transport=httpx.WSGITransport(application), base_url="http://testserver", headers=headers)
created = client.post("{MAPS}", json={{"metadata": {{"name": "wsgi"}}, "data": {{"text": "x" * 5000}}}})
print(json.dumps([each.json() for each in (created, client.get("{MAPS}/absent"), client.get("{MAPS}?watch=1"))]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=project.folder, env=project.env, capture_output=True)

    assert done.returncode == 0, done.stderr
    created, absent, watch = json.loads(done.stdout)
    assert (created["metadata"]["name"], absent["code"], watch["code"]) == ("wsgi", 404, 405)
    assert "controlplane.asgi.mount" in watch["message"]
    assert b"Not Found" not in done.stderr


def test_tokens_expire_and_controllers_settle_without_use_tz(project, served):
    times = project.python(
        """
        from datetime import UTC, datetime, timedelta
        from controlplane.models import Token
        from members.models import Member
        ann, now = Member.objects.get_or_create(email="ann@example.com")[0], datetime.now(UTC)
        Token.objects.all().delete()
        for name, minutes in (("past", -5), ("future", 5)):
            expires = now + timedelta(minutes=minutes)
            Token.objects.create(id=name, digest=name, user=ann, created=now, expires=expires)
            print(Token.objects.get(id=name).has_expired, Token.objects.get(id=name).created == now)
        """
    )

    assert times == "True True\nFalse True\n"
    assert served.api.post("/settle", None).code == 200
