"""A second release with a new storage version, and what is said at load about code that will not work."""

import subprocess
from contextlib import chdir

import pytest

from controlplane.extensions import Kind, Strategy
from tests.scripted_extension import definition
from tests.support.server import MANAGE, Server, environment

FIRST = """
from controlplane.extensions import Model, Resource

class OldSpec(Model):
    megabytes: int

class Disk(Resource, group="typed.dev", version="v1alpha1"):
    spec: OldSpec
"""
LAST = """
from controlplane.extensions import Model, Resource

class Spec(Model):
    gigabytes: int

class Disk(Resource, group="typed.dev", version="v1"):
    spec: Spec
"""
BOTH = f"""{LAST}
class OldSpec(Model):
    megabytes: int

class OldDisk(Resource, hub=Disk, version="v1alpha1"):
    spec: OldSpec

    def to_hub(self):
        return Disk(spec=Spec(gigabytes=self.spec.megabytes // 1000))

    @classmethod
    def from_hub(cls, hub):
        return cls(spec=OldSpec(megabytes=hub.spec.gigabytes * 1000))
"""
DEFINITION = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/disks.typed.dev"


@pytest.mark.slow
def test_objects_move_to_a_new_storage_version_so_that_the_old_one_can_go(tmp_path):
    for name, code in (("first", FIRST), ("both", BOTH), ("last", LAST)):
        (tmp_path / f"{name}.py").write_text(code)
    with chdir(tmp_path):
        server = Server(tmp_path, "--extension", "first")

    def definitions(*arguments):
        command = [*MANAGE, "definitions", *arguments, "--data-dir", server.data_dir]
        return subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)

    with server:
        disk = {
            "apiVersion": "typed.dev/v1alpha1",
            "kind": "Disk",
            "metadata": {"name": "a"},
            "spec": {"megabytes": 2000},
        }
        server.api.must("POST", "/apis/typed.dev/v1alpha1/namespaces/default/disks", disk)
        assert "is not this extension's" in definitions("migrate", "both").stderr
        assert definitions("apply", "both").returncode == 0
        assert server.api.must("GET", DEFINITION)["status"]["storedVersions"] == ["v1alpha1", "v1"]

        assert definitions("migrate", "both").stdout == "disks.typed.dev: v1 is the only stored version. Objects: 1.\n"

        assert server.api.must("GET", DEFINITION)["status"]["storedVersions"] == ["v1"]
        assert definitions("apply", "last").returncode == 0
        assert server.api.must("GET", "/apis/typed.dev/v1/namespaces/default/disks/a")["spec"] == {"gigabytes": 2}


def test_hooks_that_are_ignored_and_versions_without_a_conversion_are_named():
    class Ignored(Strategy):
        def validate(self, obj):
            return ()

        def prepare_for_delete(self, obj):
            pass

    two = definition("Widget")
    assert list(Kind(two, Strategy()).warnings()) == []
    other = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"do": {"type": "string"}}}}}
    two["spec"]["versions"].append(
        {"name": "v2", "served": True, "storage": False, "schema": {"openAPIV3Schema": other}}
    )

    assert list(Kind(two, Ignored()).warnings()) == [
        "the strategy of widgets.test.dev has prepare_for_delete, which the server ignores in an extension",
        "widgets.test.dev has no conversion, so spec.size is lost between its versions, which do not all have it",
    ]
