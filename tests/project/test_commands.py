"""Our commands under a project's `manage.py`."""

import json
import subprocess
import sys

import pytest
import redis

from tests.support.project import Project
from tests.support.services import Redis
from tests.support.waiting import eventually
from tests.support.workers import kill

pytestmark = pytest.mark.slow  # Each of these runs several commands or servers.

DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "names": {"plural": "widgets", "kind": "Widget"},
        "scope": "Namespaced",
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project")).migrate()


def test_a_command_works_before_any_server_has_run(project):
    assert "active" in project.manage("encryption", "status")


def test_tables_that_are_not_migrated_get_one_line(tmp_path):
    done = Project(tmp_path).run("encryption", "status")

    assert done.returncode == 1
    assert done.stderr == "error: the tables of controlplane are not up to date; run `manage.py migrate`\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param(["worker"], 'CONTROLPLANE["REDIS_URL"]', id="worker"),
        pytest.param(["definitions", "apply", "absent"], "No module named 'absent'", id="definitions"),
        pytest.param(["demo"], "must not use this project's database", id="demo"),
    ],
)
def test_a_refusal_is_one_line(project, arguments, cause):
    done = project.run(*arguments)

    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.startswith("error: ")
    assert cause in line


def test_a_hint_names_manage_py(project, tmp_path):
    project.manage("encryption", "status")

    done = project.run("encryption", "status", "--keys-dir", str(tmp_path))

    assert "run `manage.py encryption adopt`" in done.stderr


def test_openapi_prints_a_definitions_document(project, tmp_path):
    (file := tmp_path / "widgets.json").write_text(json.dumps(DEFINITION))

    assert "/apis/example.com/v1/widgets" in json.loads(project.manage("openapi", str(file)))["paths"]


def test_either_kind_of_worker_runs_the_controllers(tmp_path):
    with Redis() as broker, redis.Redis.from_url(broker.url) as client:
        project = Project(tmp_path, settings=f'CONTROLPLANE = {{"REDIS_URL": "{broker.url}"}}').migrate()
        env = project.env | {"DJANGO_SETTINGS_MODULE": "acme.settings"}
        with project.under_uvicorn() as served:
            for command in ("manage.py worker", "-m celery -A controlplane worker --concurrency 1"):
                worker = subprocess.Popen([sys.executable, *command.split()], cwd=tmp_path, env=env, process_group=0)
                try:
                    eventually(lambda: any(each["cmd"] == "brpop" for each in client.client_list()), 90)
                    served.api.must("DELETE", path := f"/api/v1/namespaces/{served.api.create_namespace()}")
                    eventually(lambda path=path: served.api.get(path).code == 404, 60)
                finally:
                    kill(worker)


def test_an_outbox_does_not_make_a_test_of_a_real_process(project):
    project.python(
        """
        from django.core.mail import get_connection
        from controlplane.client import system_client
        from controlplane.extensions import GroupVersionResource
        get_connection("django.core.mail.backends.locmem.EmailBackend")
        secret = {"metadata": {"namespace": "default", "name": "kept"}, "stringData": {"a": "b"}}
        system_client().create(GroupVersionResource("", "v1", "secrets"), secret)
        """
    )

    assert "active" in project.manage("encryption", "status")


def test_a_flushed_database_is_an_empty_store(tmp_path):
    project = Project(tmp_path).migrate()
    project.manage("encryption", "status")
    project.manage("flush", "--no-input")
    project.manage("encryption", "adopt")

    printed = project.python("from controlplane import project; print(project.started().store.revision() > 1)")

    assert printed == "True\n"
