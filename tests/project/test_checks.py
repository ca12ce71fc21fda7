"""Each mistake in adding the app to a project is named, and a correct project is left in peace."""

import json
import subprocess
import sys

import pytest

from tests.support.project import Project

# Runs the checks under each case's settings in one process, since starting Django is the slow part.
RUNNER = """
import json, sys
from django.conf import settings
from django.conf.urls.i18n import i18n_patterns
from django.core import checks
from django.db import connections
from django.test import override_settings
from django.urls import include, path, re_path

ours, view = include("controlplane.urls"), lambda request, **_: None


def urls(*patterns):
    return {"ROOT_URLCONF": type("Urls", (), {"urlpatterns": list(patterns)})}


def own(**keys):
    return {"CONTROLPLANE": keys}


def app(name):
    return {"INSTALLED_APPS": [*settings.INSTALLED_APPS, name]}


def refusing(name):
    class Router:
        def allow_migrate(self, db, app_label, model_name=None, **_):
            return name not in (app_label, model_name)

    return {"DATABASE_ROUTERS": [Router()]}


def run(cases):
    found = {}
    for case in cases:
        with override_settings(**eval(case)):
            messages = checks.run_checks(tags=["controlplane"], include_deployment_checks=True)
        found[case] = [[each.id, each.msg, each.hint] for each in messages]
    assert all(each.connection is None for each in connections.all())
    print(json.dumps(found))
"""
SETTINGS = """
LOGIN_URL = "https://login.example.com/"
DATABASES["plain"] = dict(DATABASES["default"])
DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE"}
DATABASES["postgres"] = {"ENGINE": "django.db.backends.postgresql", "NAME": "never-opened"}
DATABASES["dummy"] = {"ENGINE": "django.db.backends.dummy"}
"""
FILES = {
    "bare_asgi.py": "from controlplane.asgi import mount\napplication = get_asgi_application()  # mount(it)",
    "renamed_asgi.py": "from controlplane.asgi import mount as wrap\napplication = wrap(get_asgi_application())",
    "broken/kinds.py": "import absent_library",
    "mistyped/kinds.py": "KINDS = [{}]",
    "hollow/kinds.py": "COLOURS = []",
    "rival/management/commands/backup.py": "",
}
CORRECT = [
    "{}",
    "{'LOGIN_URL': 'admin:login'}",
    "urls(path('', ours))",
    "urls(path('healthz', view), path('api/orders/', view), path('', ours), re_path('', view))",
    "urls(path('a/', include([re_path(r'^b\\.c/', ours)])))",
    "{'ASGI_APPLICATION': 'renamed_asgi.application'}",
    "own(DATABASE='postgres', KEYS_DIR='/shared/keys', PROFILE='minimal')",
]
MISTAKES = {
    "{'CONTROLPLANE': ['minimal']}": ("E003", "must be a dict"),
    "own(EXTENSIONS='shop')": ("E003", "'EXTENSIONS'"),
    "own(PROFLE='minimal')": ("E003", "'PROFLE'"),
    "own(DATABASE='absent')": ("E004", "'absent'"),
    "own(DATABASE='dummy')": ("E005", "SQLite or PostgreSQL"),
    "refusing('resources')": ("E006", "resources.Counter"),
    "refusing('token')": ("E007", "Token"),
    "urls(path('a/', ours), path('b/', ours))": ("E008", "2 times"),
    "urls(path('<team>/', ours))": ("E009", "<team>"),
    "urls(*i18n_patterns(path('platform/', ours)))": ("E009", "variable"),
    "urls(path('platform', ours))": ("E010", "slash"),
    "urls(path('a/', include(([path('b/', ours)], 'shop'))))": ("E011", "namespace"),
    "app('broken')": ("E012", "absent_library"),
    "app('mistyped')": ("E012", "KINDS must be"),
    "urls()": ("W001", "do not include"),
    "urls(path('<path:page>', view), path('platform/', ours))": ("W002", "<path:page>"),
    "urls(re_path('^api/', view), path('', ours))": ("W002", "/api/v1/namespaces"),
    "{'ASGI_APPLICATION': 'bare_asgi.application'}": ("W003", "bare_asgi"),
    "{'MIDDLEWARE': [each for each in settings.MIDDLEWARE if 'Session' not in each]}": ("W004", "SessionMiddleware"),
    "{'MIDDLEWARE': [each for each in settings.MIDDLEWARE if 'Authen' not in each]}": ("W004", "Authentication"),
    "app('hollow')": ("W005", "hollow.kinds"),
    "app('rival')": ("W006", "backup of controlplane hides that of rival"),
    "{'INSTALLED_APPS': ['rival', *settings.INSTALLED_APPS]}": ("W006", "backup of rival hides that of controlplane"),
    "own(DATABASE='plain')": ("W007", "locked"),
    "own(DATABASE='postgres')": ("W008", "keys"),
    "{'LOGIN_URL': '/accounts/login/'}": ("W009", "/accounts/login/"),
    "{'LOGIN_URL': 'absent'}": ("W009", "absent"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("checks"), settings=SETTINGS)
    for path, text in (FILES | {"runner.py": RUNNER}).items():
        project.add(path, text)
    return project


@pytest.fixture(scope="module")
def messages(project):
    return json.loads(project.python(f"import runner; runner.run({[*CORRECT, *MISTAKES]!r})"))


def test_a_correct_project_passes_and_gets_no_files(project):
    assert "no issues" in project.manage("check")
    assert not [*project.folder.glob(".controlplane"), *project.folder.glob("*.sqlite3")]


@pytest.mark.parametrize("case", CORRECT)
def test_a_correct_variation_gets_no_message(messages, case):
    assert messages[case] == []


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_gets_one_message_with_an_id_and_a_hint(messages, case):
    [(code, text, hint)] = messages[case]

    assert code == f"controlplane.{MISTAKES[case][0]}"
    assert MISTAKES[case][1] in text
    assert hint


@pytest.mark.parametrize("app", ["resources", "django.contrib.contenttypes", "django.contrib.auth"])
def test_a_missing_app_is_named(project, app):
    module = f"without_{app.replace('.', '_')}"
    project.add(f"{module}.py", f"from acme.settings import *\nINSTALLED_APPS.remove({app!r})")

    done = project.run("check", f"--settings={module}")

    assert f"(controlplane.E002) controlplane needs the app {app}" in done.stderr


@pytest.mark.parametrize("name", ["resources", "admission"])
@pytest.mark.parametrize(
    "arguments",
    [("manage.py", "check"), ("-c", "import acme.asgi"), ("-c", "from controlplane.cli import main; main()", "serve")],
    ids=["manage", "mount", "command"],
)
def test_a_package_that_hides_one_of_ours_is_named(project, tmp_path, name, arguments):
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").touch()
    env = project.env | {"PYTHONPATH": f"{tmp_path}:{project.env['PYTHONPATH']}"}

    done = subprocess.run([sys.executable, *arguments], cwd=project.folder, env=env, capture_output=True, text=True)

    assert f"package named {name}, which {tmp_path / name / '__init__.py'} hides" in done.stderr
    assert "ImportError" not in done.stderr
