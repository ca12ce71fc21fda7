"""The other way round: our settings, with a team's apps and pages added, or under a server that is not ours."""

import subprocess

import httpx
import pytest

from tests.project.visiting import MAPS, PAGES, submit, uploads_whole
from tests.support.api import Api
from tests.support.project import Project
from tests.support.server import MANAGE, Server, environment

SETTINGS = """
from controlplane.settings import *

INSTALLED_APPS += [f"django.contrib.{name}" for name in ("admin", "sessions", "messages", "staticfiles")]
MIDDLEWARE += [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_processors = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
_engine = "django.template.backends.django.DjangoTemplates"
_team = {"NAME": "team", "BACKEND": _engine, "APP_DIRS": True, "OPTIONS": {"context_processors": _processors}}
TEMPLATES = [_team, *globals().get("TEMPLATES", [])]
ROOT_URLCONF, STATIC_URL = "team_urls", "static/"
"""
URLS = """
from django.contrib import admin
from django.urls import include

urlpatterns = [path("", include("controlplane.urls")), path("admin/", admin.site.urls), *urlpatterns]
"""


def test_a_module_that_imports_our_settings_adds_djangos_admin_and_its_own_views(tmp_path):
    (tmp_path / "team_settings.py").write_text(SETTINGS)
    (tmp_path / "team_urls.py").write_text(PAGES + URLS)
    env = {"DJANGO_SETTINGS_MODULE": "team_settings", "PYTHONPATH": str(tmp_path)}

    with Server(tmp_path, "--workers", "1", env=env) as server, Api(server.kubeconfig) as api:
        creation = [*MANAGE, "createsuperuser", "--no-input", "--username=ann", "--email=ann@example.com"]
        secrets = {"CONTROLPLANE_DATA_DIR": str(server.data_dir), "DJANGO_SUPERUSER_PASSWORD": "correct horse"}
        subprocess.run(creation, env=environment(env | secrets), check=True)
        with httpx.Client(
            base_url=api.url, verify=api.tls, headers={"Referer": api.url}, timeout=60, trust_env=False
        ) as visitor:
            assert submit(visitor, "/admin/login/", username="ann", password="correct horse").status_code == 302
            assert submit(visitor, "/admin/auth/group/add/", name="team").status_code == 302
            assert visitor.get("/api/teams/").json()["teams"] == 1
            assert visitor.get("/static/admin/css/base.css").status_code == 200
            assert visitor.get("/ui/", follow_redirects=True).status_code == 200
            assert uploads_whole(visitor)
        with api.watch(f"{MAPS}?watch=1") as events:
            created = api.must("POST", MAPS, {"metadata": {"name": "a"}})
            assert next(events)["object"] == created


@pytest.mark.slow
def test_our_own_application_runs_under_uvicorn(tmp_path):
    # The project gives only a folder and a proxy: none of its modules is loaded.
    with Project(tmp_path, prefix="").behind_proxy("-m", "uvicorn", "controlplane.asgi:application") as served:
        with served.api.watch(f"{MAPS}?watch=1") as events:
            created = served.api.must("POST", MAPS, {"metadata": {"name": "a"}})
            assert next(events)["object"] == created
            served.process.terminate()
            assert list(events) == []
        served.process.wait(20)
        assert "Traceback" not in served.output


@pytest.mark.slow
def test_our_settings_take_a_teams_user_model_tasks_and_keys_folder(tmp_path):
    project = Project(tmp_path)
    own = 'INSTALLED_APPS += ["members"]\nAUTH_USER_MODEL, KEYS_DIR = "members.Member", DATA_DIR.parent / "keys"'
    (tmp_path / "acme" / "settings.py").write_text(f"from controlplane.settings import *\n{own}")
    (tmp_path / ".controlplane").mkdir()  # for the SQLite file
    project.migrate().python("from controlplane import project; project.started()")
    project.manage("user", "add", "ann@example.com")
    token = project.manage("token", "create", "ann@example.com").split()[-1]

    printed = project.python(
        f"""
        from celery import shared_task
        from django.conf import settings
        from controlplane import project
        from members.models import Member

        plane = project.started()
        ours = plane.manager.tasks.app
        print(shared_task(project.started).app is ours, settings.SECRET_KEY == plane.keys.secret_key)
        print(plane.authenticator.identity_of({token!r}).user.name)
        Member.objects.update(is_active=False)  # as Django's admin would
        print(plane.authenticator.identity_of({token!r}))
        """
    )

    assert printed.split() == ["False", "True", "ann@example.com", "None"]
    assert not (tmp_path / ".controlplane" / "secret.key").exists()
