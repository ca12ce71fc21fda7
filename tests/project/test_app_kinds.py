"""An installed app's `kinds` module is an extension, and may use the project's models and tasks."""

import json
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.project import Project
from tests.support.services import Redis
from tests.support.workers import worker

pytestmark = pytest.mark.slow  # Each of these runs several commands or servers.

CELERY = """
import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "acme.settings")
app = Celery("acme")
app.conf.task_always_eager = True
"""
KINDS = """
from celery import shared_task

from controlplane.extensions import *
from members.models import Member

SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"member": {"type": "string"}}}}
SPEC = {
    "group": "example.com",
    "scope": "Namespaced",
    "names": {"kind": "Desk", "plural": "desks"},
    "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
}
HEAD = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}


class DeskStrategy(Strategy):
    def validate(self, obj):
        if not Member.objects.filter(email=obj["member"]).exists():
            yield invalid("member", obj["member"], "is not a member")


DESK = Kind({**HEAD, "metadata": {"name": "desks.example.com"}, "spec": SPEC}, DeskStrategy())


@shared_task(bind=True)
def promote(self, email):
    Member.objects.filter(email=email).update(is_staff=True)
    return self.app.main


class CountMembers(MutatingPlugin):
    operations = {Operation.CREATE}
    resources = {DESK.resource}

    def admit(self, attributes):
        attributes.object["metadata"]["labels"] = {"members": str(Member.objects.count()), "plugin": promote.app.main}


def reconcile(client, key):
    desk = client.get(DESK.resource, key)
    if "ran-in" not in desk["metadata"]["labels"]:
        ran_in = promote.delay(desk["member"]).result
        staff = Member.objects.filter(is_staff=True).count()
        client.patch(DESK.resource, key, {"metadata": {"labels": {"ran-in": ran_in, "staff": str(staff)}}})


KINDS, PLUGINS = [DESK], [CountMembers]
CONTROLLERS = [Controller(name="desks", resource=DESK.resource, reconcile=reconcile)]
"""
START = "from controlplane import project; print(project.started().catalog().for_kind('example.com/v1', 'Desk').name)"
DESKS = "/apis/example.com/v1/namespaces/default/desks"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    settings = """
        import os
        INSTALLED_APPS += ["office", "unrelated", *os.environ.get("ALSO", "").split()]
        CONTROLPLANE = {"PROFILE": "minimal", "REDIS_URL": os.environ.get("REDIS_URL")}
    """
    project = Project(tmp_path_factory.mktemp("kinds"), settings=settings)
    project.add("acme/__init__.py", CELERY)
    project.add("office/kinds.py", KINDS)
    project.add("unrelated/kinds.py", "COLOURS = []")
    project.add("broken/kinds.py", "import absent_library")
    project.migrate().python("from members.models import Member; Member.objects.create(email='ann@example.com')")
    return project


def test_openapi_prints_the_kinds_of_the_apps(project):
    assert "/apis/example.com/v1/desks" in json.loads(project.manage("openapi"))["paths"]


@pytest.mark.parametrize("runner", ["server", "worker"])
def test_a_strategy_a_plugin_and_a_reconciler_use_the_projects_models_and_tasks(project, runner, monkeypatch):
    desk = {"apiVersion": "example.com/v1", "kind": "Desk", "metadata": {"name": runner}}
    with ExitStack() as running:
        if runner == "worker":
            monkeypatch.setitem(project.env, "REDIS_URL", running.enter_context(Redis()).url)
        served = running.enter_context(project.under_uvicorn())
        api = running.enter_context(served.api)
        if runner == "worker":
            folder = SimpleNamespace(data_dir=project.folder / ".controlplane")
            running.enter_context(worker(folder, project.env, (sys.executable, project.folder / "manage.py", "worker")))

        assert api.post(DESKS, desk | {"member": "bob@example.com"}).code == 422
        api.must("POST", DESKS, desk | {"member": "ann@example.com"})

        assert api.must("POST", "/settle?wait=20s")["state"] == "Settled", served.output
        labels = api.must("GET", f"{DESKS}/{runner}")["metadata"]["labels"]
        assert labels == {"members": "1", "plugin": "acme", "ran-in": "acme", "staff": "1"}
        assert api.get("/api/v1/pods").code == 404
        assert "Traceback" not in served.output


def test_a_module_that_is_also_named_loads_once(project):
    done = project.run("shell", "--no-imports", "-c", START, env={"CONTROLPLANE_EXTENSIONS": "office.kinds"})

    assert "desks" in done.stdout, done.stderr


def test_an_import_error_inside_one_stops_the_start(project):
    done = project.run("shell", "--no-imports", "-c", START, env={"ALSO": "broken"})

    assert "cannot load the extension broken.kinds: ModuleNotFoundError" in done.stderr


def test_a_rule_that_no_longer_holds_keeps_no_finalizer_in_place(project):
    printed = project.python(
        """
        from controlplane.client import system_client
        from members.models import Member
        from office.kinds import *

        client, key = system_client(), ObjectKey("default", "left")
        member = Member.objects.create(email="cy@example.com")
        metadata = {**key._asdict(), "finalizers": ["example.com/a"]}
        desk = {"apiVersion": "example.com/v1", "kind": "Desk", "metadata": metadata, "member": member.email}
        client.create(DESK.resource, desk)
        member.delete()
        client.delete(DESK.resource, key)
        client.patch(DESK.resource, key, {"metadata": {"finalizers": None}})
        print(client.get_or_none(DESK.resource, key))
        """
    )

    assert printed == "None\n"
