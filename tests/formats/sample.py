"""A small store with one of everything, and the check that a server still has it all."""

import os
import subprocess

from tests.support.server import MANAGE, environment
from tests.support.waiting import eventually

KEY = "7e57" * 16 + "\n"  # for tests only
CORE = "/api/v1/namespaces/sample"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
WIDGETS = "/apis/formats.example.com/{}/namespaces/sample/widgets"
SECRET_VALUE = "b3BlbiBzZXNhbWU="


def command(data_dir, env, *arguments):
    line = [*MANAGE, *map(str, arguments), "--data-dir", str(data_dir)]
    return subprocess.run(line, env=environment(env), capture_output=True, text=True, check=False)


def must(data_dir, env, *arguments):
    done = command(data_dir, env, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def folder_with_key(folder, key=KEY):
    """The data folder that `Server(folder)` will use."""
    data_dir = folder / "data"
    os.makedirs(data_dir, mode=0o700)
    (data_dir / "encryption.keys").write_text(key)
    return data_dir


def _versions(stored):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return [{"name": name, "served": True, "storage": name == stored, "schema": schema} for name in ("v1", "v2")]


def fill(server, env):
    """Returns the manifest. Nothing in it expires."""
    api = server.api
    api.must("POST", "/api/v1/namespaces", {"metadata": {"name": "sample"}})
    definition = f"{DEFINITIONS}/widgets.formats.example.com"
    names = {"plural": "widgets", "kind": "Widget"}
    spec = {"group": "formats.example.com", "scope": "Namespaced", "names": names, "versions": _versions("v1")}
    api.must("POST", DEFINITIONS, {"metadata": {"name": "widgets.formats.example.com"}, "spec": spec})
    eventually(lambda: api.get(WIDGETS.format("v1")).code == 200)
    for version in ("v1", "v2"):
        api.must("PATCH", definition, {"spec": {"versions": _versions(version)}})
        widget = {"apiVersion": f"formats.example.com/{version}", "kind": "Widget", "spec": {"size": 1.5, "é": "☃"}}
        api.must("POST", WIDGETS.format(version), widget | {"metadata": {"name": f"stored-as-{version}"}})
    api.must("POST", f"{CORE}/secrets", {"metadata": {"name": "password"}, "data": {"value": SECRET_VALUE}})
    maps = f"{CORE}/configmaps"
    owner = api.must("POST", maps, {"metadata": {"name": "owner", "labels": {"role": "owner"}}})["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}
    api.must("POST", maps, {"metadata": {"name": "dependent", "ownerReferences": [reference]}})
    api.must("POST", maps, {"metadata": {"name": "terminating", "finalizers": ["example.com/hold"]}})
    api.must("DELETE", f"{maps}/terminating")
    edits = [api.must("PATCH", f"{maps}/owner", {"data": {"edit": edit}}) for edit in "123"]
    must(server.data_dir, env, "user", "add", "ada", "--group", "operators")
    role, group = {"kind": "ClusterRole", "name": "cluster-admin"}, {"kind": "Group", "name": "operators"}
    binding = {"metadata": {"name": "operators"}, "roleRef": role, "subjects": [group]}
    api.must("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
    paths = [
        CORE,
        definition,
        f"{CORE}/secrets/password",
        *(f"{maps}/{name}" for name in ("owner", "dependent", "terminating")),
        *(f"{WIDGETS.format(served)}/stored-as-{stored}" for served in ("v1", "v2") for stored in ("v1", "v2")),
    ]
    return {
        "token": must(server.data_dir, env, "token", "create", "ada"),
        "history": [int(edit["metadata"]["resourceVersion"]) for edit in edits],
        "objects": {path: api.must("GET", path) for path in paths},
    }


def assert_whole(api, manifest):
    as_ada = {"Authorization": f"Bearer {manifest['token']}"}
    assert {path: api.get(path, as_ada).body for path in manifest["objects"]} == manifest["objects"]
    labelled = api.must("GET", f"{CORE}/configmaps?labelSelector=role%3Downer")["items"]
    assert [each["metadata"]["name"] for each in labelled] == ["owner"]


def assert_writable(api, manifest):
    maps = f"{CORE}/configmaps"
    written = api.must("PATCH", f"{CORE}/secrets/password", {"data": {"other": SECRET_VALUE}})
    assert int(written["metadata"]["resourceVersion"]) > max(manifest["history"])
    api.must("PATCH", f"{maps}/terminating", {"metadata": {"finalizers": None}})
    api.must("DELETE", f"{maps}/owner")
    eventually(lambda: api.get(f"{maps}/dependent").code == api.get(f"{maps}/terminating").code == 404)
