"""The fixture with typed kinds, inside pytest's process and outside it, in runs of pytest of their own."""

import subprocess
from textwrap import dedent

import pytest

from tests.support.project import Project
from tests.test_pytest_plugin import ISOLATED, PYTEST, run  # noqa: F401 (a fixture)

KINDS = """
import pathlib

from controlplane.extensions import Context, Model, Resource, Status


class Spec(Model):
    size: int = 1


class DiskStatus(Status):
    host: str | None = None


class Disk(Resource, group="example.com", version="v1"):
    spec: Spec = Spec()
    status: DiskStatus


class Rack(Resource, group="example.com", version="v1", namespaced=False):
    pass


def make(obj):
    pathlib.Path(f"real-{obj.metadata.name}").touch()
    return "real"


def destroy(obj):
    pathlib.Path(f"real-{obj.metadata.name}").unlink()


@Disk.reconciler
def provision(disk: Disk, context: Context) -> None:
    disk.status.host = make(disk)


@Disk.action
def grow_by(disk: Disk, context: Context, by_size: int) -> Spec:
    return Spec(size=disk.spec.size + by_size)


Rack.reconciler(lambda rack, context: make(rack) and None)
Rack.finalizer(lambda rack, context: destroy(rack))
Disk.finalizer(lambda disk, context: destroy(disk))
"""
EITHER_WAY = """
    import pathlib
    from kinds import *

    def test_the_client_takes_classes(controlplane):
        client = controlplane.client
        made = client.create(Disk(name="a", labels={"rack": "1"}, spec=Spec(size=5)))
        client.apply(Disk(name="b"))
        client.create(Rack(name="r"))
        controlplane.settle()

        assert client.get(Disk, "a").status.host == client.get(Disk, made.key).status.host == "real"
        assert [each.key for each in client.list(Disk, labels={"rack": "1"})] == [made.key]
        changed = client.patch(Disk, "a", {"spec": {"size": 6}})
        assert client.action(Disk, "a", "grow-by", {"bySize": 2}) == {"size": 8}
        assert client.action(Disk, "a", "grow_by", {"bySize": 1}) == {"size": 7}
        controlplane.settle()
        (again := client.get(Disk, "a")).spec.size = changed.spec.size + 1
        assert client.update(again).spec.size == 7
        client.delete(Disk, "b")
        controlplane.settle()
        assert sorted(path.name for path in pathlib.Path().glob("real-*")) == ["real-a", "real-r"]
"""


@pytest.mark.parametrize("in_process", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_last_tests_finalizers_run(run, tmp_path, in_process):  # noqa: F811
    options = ("-o", "controlplane_extensions=kinds", "-o", f"controlplane_in_process={in_process}", "-Werror")

    assert "1 passed" in run(*options, kinds=KINDS, test_it=EITHER_WAY)
    assert list(tmp_path.glob("real-*")) == []


@pytest.mark.slow
def test_in_process_each_test_starts_empty_sees_mocks_and_leaves_no_thread_or_file(run):  # noqa: F811
    tests = """
        import os, pathlib, threading, time, pytest
        import kinds
        from controlplane.testing import NotSettled

        pytestmark = pytest.mark.controlplane(in_process=True, extensions=["kinds"])
        DEFINITIONS = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        used = []

        @pytest.mark.parametrize("number", range(12))
        def test_empty(controlplane, monkeypatch, number):
            from controlplane.client import system_client

            monkeypatch.setattr(kinds, "make", lambda obj: "mocked")
            monkeypatch.setattr(kinds, "destroy", used.append)
            assert (len(controlplane.client.list(*DEFINITIONS)), len(used)) == (2, 2 * number)
            controlplane.client.create(kinds.Rack(name="same"))
            system_client().create(kinds.Disk(name="same"))
            controlplane.settle()
            assert controlplane.client.get(kinds.Disk, "default/same").status.host == "mocked"
            if number == 0:
                controlplane.install(os.environ["WIDGETS"])

        def test_a_failure_is_shown(controlplane, monkeypatch):
            monkeypatch.setattr(kinds, "make", lambda obj: 1 / 0)
            monkeypatch.setattr(kinds, "destroy", lambda obj: None)
            controlplane.client.create(kinds.Disk(name="a"))
            with pytest.raises(NotSettled, match="ZeroDivisionError"):
                controlplane.settle()

        def test_nothing_is_left():
            import gc
            deadline = time.monotonic() + 30
            while threading.active_count() > 6 or len(os.listdir("/dev/fd")) > 40:
                assert time.monotonic() < deadline, (threading.enumerate(), len(os.listdir("/dev/fd")))
                gc.collect()
                time.sleep(0.1)

        @pytest.mark.controlplane(extensions=["absent"])
        def test_cannot_start(controlplane): ...
    """
    widgets = {"WIDGETS": f"{ISOLATED['PYTHONPATH']}/examples/kopf_operator/widgets.yaml"}

    output = run(env=widgets, code=1, kinds=KINDS, test_it=tests)

    assert "14 passed, 1 error" in output
    assert "the control plane cannot start: cannot load the extension absent" in output


@pytest.mark.slow
def test_a_breakpoint_in_a_reconciler_stops_there_and_settle_waits(tmp_path):
    (tmp_path / "kinds.py").write_text(
        KINDS.replace("    disk.status.host =", "    breakpoint()\n    disk.status.host =")
    )
    test = """
        import pytest
        from kinds import Disk

        @pytest.mark.controlplane(in_process=True, extensions=["kinds"])
        def test_it(controlplane):
            controlplane.settle()  # The worker's start must not count against the short timeout.
            controlplane.client.create(Disk(name="seen-in-pdb"))
            controlplane.settle(timeout=2)
    """
    (tmp_path / "test_it.py").write_text(dedent(test))
    typed = "p disk.metadata.name\n!import time; time.sleep(3)\ncontinue\n"

    done = subprocess.run(PYTEST, cwd=tmp_path, env=ISOLATED, input=typed, capture_output=True, text=True, timeout=120)

    assert "'seen-in-pdb'" in done.stdout
    assert "1 passed" in done.stdout


@pytest.mark.slow
def test_in_a_project_the_server_sees_the_tests_rows(tmp_path):
    project = Project(tmp_path, settings='CONTROLPLANE = {"PROFILE": "minimal"}')
    counting = (
        "from members.models import Member\nmake = lambda obj: str(Member.objects.count())\ndestroy = lambda obj: None"
    )
    project.add("members/kinds.py", f"{KINDS}\n{counting}")
    project.manage("makemigrations", "members")
    project.add(
        "test_it.py",
        """
        import pytest
        from django.db import transaction
        from controlplane.client import client_for
        from controlplane.testing import ApiError
        from members.kinds import Disk, Member

        pytestmark = pytest.mark.controlplane(in_process=True)

        @pytest.mark.parametrize("again", range(2))
        def test_rows(controlplane, transactional_db, client, again):
            ann = Member.objects.create(email="ann@example.com", is_superuser=True)
            client_for(ann).create(Disk(name="a", namespace=controlplane.namespace))
            controlplane.settle()
            assert controlplane.client.get(Disk, "a").status.host == "1"
            client.force_login(ann)
            assert client.get(f"/platform/ui/objects/disks.example.com/{controlplane.namespace}/a/").status_code == 200

        def test_a_reconciler_reads_a_table_while_the_test_writes_to_it(controlplane, transactional_db):
            with transaction.atomic():
                Member.objects.create(email="bob@example.com")
                controlplane.client.create(Disk(name="a"))
                controlplane.settle()
            assert controlplane.client.get(Disk, "a").status.host == "0"

        def test_without_a_database_and_with_the_projects_profile(controlplane):
            with pytest.raises(ApiError, match="no kind"):
                controlplane.client.list("v1", "Pod")

        def test_in_a_transaction(controlplane, db): ...
        """,
    )
    command = [*PYTEST, "-p", "pytest_django.plugin", "--ds=acme.settings"]

    done = subprocess.run(
        command, cwd=tmp_path, env=project.env | ISOLATED, capture_output=True, text=True, timeout=120
    )

    assert "4 passed, 1 error" in done.stdout, done.stdout + done.stderr
    assert "use the fixture transactional_db" in done.stdout
    assert not (tmp_path / ".controlplane").exists()
