"""`controlplane.client` in a host project: beside a running server, before any has run, and in Django's TestCase."""

import json
import subprocess
import sys

import pytest

from tests.support.project import Project
from tests.support.server import ROOT
from tests.support.waiting import eventually

MAPS = "/api/v1/namespaces/default/configmaps"
HELPERS = """
from django.contrib.auth.models import AnonymousUser, Group
from django.db import transaction

from controlplane.client import client_for, system_client
from controlplane.extensions import GroupVersionResource, ObjectKey, StatusError
from members.models import Member

system = system_client()
MAPS, NAMESPACES = (GroupVersionResource("", "v1", name) for name in ("configmaps", "namespaces"))
BINDINGS = GroupVersionResource("rbac.authorization.k8s.io", "v1", "clusterrolebindings")


def named(name, namespace="default"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}}


def exists(name, namespace="default"):
    return bool(system.get_or_none(MAPS, ObjectKey(namespace, name)))


def code(call, *arguments):
    try:
        call(*arguments)
    except StatusError as error:
        return error.code
    return 200
"""
PLUGIN = """
from controlplane.extensions import Operation, ValidatingPlugin


class Faulty(ValidatingPlugin):
    operations = frozenset({Operation.CREATE})

    def validate(self, attributes):
        if attributes.name == "faulty":
            raise RuntimeError("a bug")
        if attributes.name in ("undone", "kept") and attributes.namespace == "default":
            metadata = {"namespace": attributes.name, "name": "by-plugin"}
            self.client.apply(attributes.resource, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


PLUGINS = [Faulty]
"""
DJANGO_TESTS = """
from django.test import TestCase

from helpers import *


class Clients(TestCase):
    def test_first(self):
        self.assertFalse(exists("a"))
        client_for(Member.objects.create(email="root@example.com", is_superuser=True)).create(MAPS, named("a"))
        with transaction.atomic():
            system.create(MAPS, named("b"))
            transaction.set_rollback(True)
        self.assertEqual([exists("a"), exists("b")], [True, False])

    test_again_from_an_empty_store = test_first
"""


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def project(request, tmp_path_factory):
    settings = 'CONTROLPLANE = {"AUDIT_LOG": BASE_DIR / "audit.log", "EXTENSIONS": ["faulty"]}\n'
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        settings += f"import dj_database_url\nDATABASES = {{'default': dj_database_url.parse({url!r})}}"
    project = Project(tmp_path_factory.mktemp("client"), settings=settings)
    for path, text in {"helpers.py": HELPERS, "faulty.py": PLUGIN, "members/tests.py": DJANGO_TESTS}.items():
        project.add(path, text)
    project.migrate()
    # The very first use is inside a transaction that has already written, as in Django's admin.
    project.first_use = run(
        project,
        """
        for name, rolled_back in (("first-undone", True), ("first", False)):
            with transaction.atomic():
                Member.objects.create(email=f"{name}@example.com")
                system.create(MAPS, named(name))
                print(exists(name))
                transaction.set_rollback(rolled_back)
        """,
    )
    return project


@pytest.fixture(scope="module")
def served(project):
    with project.under_uvicorn() as served:
        yield served


def run(project, script):
    return project.python(f"from helpers import *\nif True:{script}").split()


def test_first_use_may_be_inside_a_transaction(project, served):
    assert project.first_use == ["True", "True"]
    assert [served.api.get(f"{MAPS}/{name}").code for name in ("first-undone", "first")] == [404, 200]


def test_writes_join_the_open_transaction(project, served):
    script = f"""
        from pathlib import Path
        from tests.support.api import Api

        api = Api(Path("kubeconfig"))
        print(exists("undone"))
        for name, rolled_back in (("undone", True), ("kept", False)):
            with transaction.atomic():
                system.create(NAMESPACES, {{"metadata": {{"name": name}}}})
                system.create(MAPS, named(name, name))
                system.create(MAPS, named(name))
                print(code(system.create, MAPS, named(name)), code(system.create, MAPS, named("faulty")))
                Member.objects.create(email=f"{{name}}@example.com")
                print(exists(name, name) and exists("by-plugin", name), api.get(f"{MAPS}/{{name}}").code)
                transaction.set_rollback(rolled_back)
            print(exists(name), Member.objects.filter(email__startswith=name).count())
        system.delete(NAMESPACES, ObjectKey("", "kept"))
    """
    since = served.api.must("GET", MAPS)["metadata"]["resourceVersion"]

    with served.api.watch(f"{MAPS}?watch=true&resourceVersion={since}") as events:
        printed = run(project, script)
        assert next(events)["object"]["metadata"]["name"] == "kept"

    inside = ["409", "500", "True", "404"]
    assert printed == ["False", *inside, "False", "0", *inside, "True", "1"]
    eventually(lambda: served.api.get("/api/v1/namespaces/kept").code == 404)


def test_transactions_and_the_server_write_at_the_same_time(project, served):
    script = f"""
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path
        from tests.support.api import Api

        system.create(MAPS, named("shared"))

        def write(writer):
            api = Api(Path("kubeconfig"))
            for turn in range(10):
                patch = {{"data": {{f"{{writer}}-{{turn}}": ""}}}}
                if writer % 2:
                    with transaction.atomic():
                        system.patch(MAPS, ObjectKey("default", "shared"), patch)
                else:
                    api.patch("{MAPS}/shared", patch, {{"Content-Type": "application/merge-patch+json"}})

        list(ThreadPoolExecutor(4).map(write, range(4)))
    """
    run(project, script)

    assert len(served.api.must("GET", f"{MAPS}/shared")["data"]) == 40


def test_a_persons_calls_pass_rbac_and_admission_and_bear_their_name(project, served):
    script = """
        import asyncio
        from django.core.exceptions import SynchronousOnlyOperation
        from django.utils.functional import SimpleLazyObject

        ann = Member.objects.create(email="ann@example.com")
        hers, key = client_for(SimpleLazyObject(lambda: ann)), ObjectKey("default", "hers")
        role = {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}}
        system.create(BINDINGS, {"metadata": {"name": "dev"}, **role, "subjects": [{"kind": "Group", "name": "dev"}]})
        print(code(hers.create, MAPS, named("hers")), code(client_for(AnonymousUser()).list, MAPS))
        ann.groups.create(name="dev")
        print(code(hers.create, MAPS, named("hers", "absent")))
        for name, rolled_back in (("hers-undone", True), ("hers", False)):
            with transaction.atomic():
                hers.create(MAPS, named(name))
                transaction.set_rollback(rolled_back)
        hers.update(MAPS, hers.apply(MAPS, named("hers") | {"data": {"a": "1"}}) | {"data": {"a": "2"}})
        Member.objects.filter(pk=ann.pk).update(is_active=False)
        print(code(hers.get, MAPS, key))

        async def in_async_code():
            try:
                system.get(MAPS, key)
            except SynchronousOnlyOperation:
                print("sync-only")

        asyncio.run(in_async_code())
    """

    assert run(project, script) == ["403", "403", "404", "403", "sync-only"]

    events = map(json.loads, (project.folder / "audit.log").read_text().splitlines())
    hers = [each for each in events if each["user"].get("username") == "ann@example.com"]
    outcomes = [(each["verb"], each["responseStatus"]["code"]) for each in hers]
    assert outcomes == [("create", 403), ("create", 404), ("create", 201), ("patch", 200), ("update", 200)]
    assert hers[2]["objectRef"]["name"] == "hers"
    asked = {"apiVersion": "v1", "resource": "configmaps", "namespace": "default", "name": "hers"}
    history = served.api.must("POST", "/apis/controlplane.internal/v1/histories", asked)
    assert json.dumps(history).count('"ann@example.com"') == 3


def test_clients_work_in_a_test_case(project):
    done = project.run("test", "members")

    assert (done.returncode, "Ran 2 tests" in done.stderr) == (0, True), done.stderr


def test_a_client_can_be_made_before_django_is_set_up():
    script = "from controlplane.client import system_client; system_client()"

    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, env={}, check=False).returncode == 0


def test_a_mistake_in_an_object_is_named(project):
    script = """
        import uuid
        for obj in (named("a") | {"data": {"id": uuid.uuid4()}}, named("a", "")):
            try:
                system.create(MAPS, obj)
            except StatusError as error:
                print(error.message)
    """

    said = " ".join(run(project, script))

    assert "must be a string, not a Python UUID" in said
    assert "an object of configmaps has a namespace" in said
