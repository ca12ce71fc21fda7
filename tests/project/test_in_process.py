"""Control planes with no server around them: two in one process, and one under Django's test runner."""

import pytest

from tests.support.project import Project

TWO_PLANES = """
from pathlib import Path
import time
from controlplane.app import ControlPlane
from controlplane.config.options import Config
from resources.machinery.errors import StatusError
from resources.machinery.names import *
from resources.registry.access import Access, User

planes = [
    ControlPlane(Config.of({"DATABASE": alias, "DATA_DIR": f"data-{alias}", "FEATURE_GATES": gates}))
    for alias, gates in (("default", ""), ("second", "DryRun=false"))
]
for plane in planes:
    plane.start()
    plane.manager.start()
first, second = clients = [plane.system_client("test") for plane in planes]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def allows_dry_run(client):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "x"}}
    try:
        return bool(client.apply(NAMESPACES, namespace, dry_run=True))
    except StatusError:
        return False


version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
spec = {"group": "example.com", "scope": "Cluster", "names": {"plural": "ants", "kind": "Ant"}, "versions": [version]}
first.create(CUSTOM_RESOURCE_DEFINITIONS, {"metadata": {"name": "ants.example.com"}, "spec": spec})
role = {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [{"kind": "User", "name": "ann"}]}
first.create(CLUSTER_ROLE_BINDINGS, {"metadata": {"name": "ann"}, **role})
for client in clients:
    client.create(NAMESPACES, {"metadata": {"name": "shop"}})
second.delete(NAMESPACES, ObjectKey("", "shop"))
wait_for(lambda: first.catalog.for_kind("example.com/v1", "Ant"))
wait_for(lambda: not second.get_or_none(NAMESPACES, ObjectKey("", "shop")))

print([bool(client.catalog.for_kind("example.com/v1", "Ant")) for client in clients])
print([plane.new_context(User("ann")).allows(Access("get", path="/metrics")) for plane in planes])
print([bool(client.get_or_none(NAMESPACES, ObjectKey("", "shop"))) for client in clients])
print([allows_dry_run(client) for client in clients])
print([bool(plane.authenticator.identity_of(planes[0].keys.admin_token)) for plane in planes])
"""
DJANGO_TESTS = """
from django.test import TestCase, TransactionTestCase

from controlplane import project

MAPS = "/platform/api/v1/namespaces/default/configmaps"


class Creating:
    def create(self):
        headers = {"Authorization": f"Bearer {project.plane().keys.admin_token}"}
        self.assertEqual(self.client.get(MAPS, headers=headers).json()["items"], [])
        self.assertEqual(self.client.post(MAPS, {"metadata": {"name": "a"}}, "application/json").status_code, 403)
        made = self.client.post(MAPS, {"metadata": {"name": "a"}}, "application/json", headers=headers)
        self.assertEqual(made.status_code, 201, made.content)
        self.assertEqual(self.client.get(f"{MAPS}/a", headers=headers).json(), made.json())

    test_first = test_again_from_an_empty_store = create


class InTransaction(Creating, TestCase):
    pass


class Committing(Creating, TransactionTestCase):
    pass
"""


def test_two_control_planes_in_one_process_share_nothing(tmp_path):
    second = 'DATABASES["second"] = DATABASES["default"] | {"NAME": BASE_DIR / "second.sqlite3"}'
    project = Project(tmp_path, settings=second).migrate()
    project.add("two_planes.py", TWO_PLANES)

    assert project.python("import two_planes").splitlines() == ["[True, False]"] * 5


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_the_test_client_of_django_creates_an_object(tmp_path, database, request):
    settings = ""
    if database == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        settings = f"import dj_database_url\nDATABASES = {{'default': dj_database_url.parse({url!r})}}"
    project = Project(tmp_path, settings=settings)
    project.add("members/tests.py", DJANGO_TESTS)
    project.manage("makemigrations", "members")

    done = project.run("test", "members")

    assert done.returncode == 0, done.stderr
    assert "Ran 4 tests" in done.stderr
    assert not (tmp_path / ".controlplane").exists()
