"""Releases of one extension start in turn beside a running server, as they do during a rollout."""

import json
import subprocess
import sys

import pytest

from tests.scripted_extension import definition
from tests.support.server import MANAGE, ROOT, environment
from tests.support.waiting import eventually

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# What `serve` and `worker` both do as they start.
START = "import django; django.setup(); from controlplane import project; project.plane().load()"


class Rollout:
    def __init__(self, server, api, folder, namespace):
        self.api, self.folder, self.kind = api, folder, namespace.title()
        self.path = f"/apis/test.dev/v1/namespaces/{namespace}/{namespace}s"
        self.definition = f"{DEFINITIONS}/{namespace}s.test.dev"
        variables = {"CONTROLPLANE_DATA_DIR": str(server.data_dir), "CONTROLPLANE_EXTENSIONS": "shop"}
        self.env = environment(variables | {"DJANGO_SETTINGS_MODULE": "controlplane.settings", "PYTHONPATH": str(ROOT)})

    def release(self, *fields, stored_as=None):
        made = definition(self.kind)
        [version] = made["spec"]["versions"]
        spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
        spec["properties"] |= {name: {"type": "string"} for name in fields}
        if stored_as:
            made["spec"]["versions"] = [version | {"storage": False}, version | {"name": stored_as}]
        return made

    def run(self, release, *command):
        (self.folder / "definition.yaml").write_text(json.dumps(release))
        (self.folder / "shop.py").write_text("from controlplane.extensions import *\nKINDS = [Kind('definition.yaml')]")
        result = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=60)
        return result.returncode, result.stdout + result.stderr

    def start(self, release):
        code, output = self.run(release, sys.executable, "-c", START)
        assert code == 0, output
        return output

    def go_back(self, release, *flags):
        return self.run(release, *MANAGE, "definitions", "apply", "shop", *flags)

    def apply_without_a_record(self, release):
        """As the first release of the server did."""
        path = f"{self.definition}?fieldManager=shop&force=true"
        assert self.api.patch(path, release, {"Content-Type": "application/apply-patch+yaml"}).code < 300
        eventually(lambda: self.api.get(self.path).code == 200)

    def create(self, name, **spec):
        body = {"apiVersion": "test.dev/v1", "kind": self.kind, "metadata": {"name": name}, "spec": spec}
        return self.api.must("POST", self.path, body)["spec"]

    def rewrite(self, name):
        return self.api.must("PATCH", f"{self.path}/{name}", {"metadata": {"labels": {"a": "b"}}})["spec"]

    def stored(self):
        return self.api.must("GET", self.definition)


@pytest.fixture
def rollout(server, api, tmp_path, namespace):
    rollout = Rollout(server, api, tmp_path, namespace)
    yield rollout
    api.delete(rollout.definition)


@pytest.mark.slow
def test_a_superseded_definition_is_put_back_only_by_the_command(rollout):
    old, new = rollout.release(), rollout.release("owner")
    rollout.apply_without_a_record(old)
    assert rollout.start(new) == ""

    output = rollout.start(old)

    assert "has been superseded. To go back to it, run `controlplane definitions apply shop`" in output
    assert rollout.create("a", owner="ada") == {"owner": "ada"}
    rollout.api.must("DELETE", f"{rollout.path}/a")
    assert rollout.go_back(old)[0] == 0
    assert rollout.create("b", owner="ada") == {}
    assert "superseded" in rollout.start(new)


@pytest.mark.slow
def test_the_log_tells_the_order_of_definitions_that_have_no_record(rollout):
    rollout.apply_without_a_record(rollout.release())
    rollout.apply_without_a_record(rollout.release("owner"))

    assert "superseded" in rollout.start(rollout.release())
    assert rollout.create("a", owner="ada") == {"owner": "ada"}


def test_an_unchanged_definition_writes_nothing(rollout):
    rollout.start(rollout.release())
    before = eventually(lambda: (stored := rollout.stored())["status"].get("conditions") and stored)

    assert rollout.start(rollout.release()) == ""
    assert rollout.stored() == before


@pytest.mark.slow
def test_an_unknown_definition_that_would_prune_stored_fields_is_not_applied(rollout):
    rollout.apply_without_a_record(rollout.release("owner", "unused"))
    rollout.create("a", owner="ada")

    output = rollout.start(rollout.release())

    assert 'prune "spec.owner" from 1 object. To accept that' in output
    assert rollout.rewrite("a") == {"owner": "ada"}


@pytest.mark.slow
def test_going_back_names_what_it_would_lose_and_needs_a_confirmation(rollout):
    rollout.apply_without_a_record(rollout.release("owner", stored_as="v2"))
    rollout.create("a", owner="ada", size=1)
    rollout.create("b", size=2)
    before = rollout.stored()["spec"]

    code, output = rollout.go_back(rollout.release())

    assert (code, rollout.stored()["spec"]) == (1, before)
    for part in ("drop the stored version v2 of 2 objects", 'prune "spec.owner" from 1 object', "--allow-data-loss"):
        assert part in output
    code, output = rollout.go_back(rollout.release(), "--allow-data-loss")
    assert code == 0, output
    assert rollout.stored()["status"]["storedVersions"] == ["v1"]
    assert [rollout.rewrite(name) for name in "ab"] == [{"size": 1}, {"size": 2}]
