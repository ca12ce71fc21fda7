"""Actions in the OpenAPI documents, and the clients that generators make of them."""

import json
import shutil
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import pytest
import yaml

from tests.openapi import corners
from tests.support.programs import require
from tests.support.server import MANAGE, ROOT, Server, environment
from tests.support.waiting import eventually
from tests.typed.stores import audited, path, store

ONE = path("{namespace}", "{name}")
BELLS = """
from controlplane.extensions import Resource
class Bell(Resource, group="typed.dev", version="v1"): pass
@Bell.action
def ring(bell, context, times: int): pass
"""
PRINTED = ["nobody", "3", "b", "copies", "AlreadyExists", "NotFound", "200"]


def run(*command, cwd=ROOT, **env):
    done = subprocess.run(command, cwd=cwd, env=environment(env), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "address",
    [
        "/openapi/v3/apis/typed.dev/v1",
        "/openapi/v2",
        pytest.param("/docs/schemas/apis/typed.dev/v1", marks=pytest.mark.slow),
    ],
)
def test_an_action_is_published_with_its_description_arguments_and_result(api, address):
    document = api.must("GET", address)

    schemas = corners.schemas_of(document)
    move, ping = (document["paths"][f"{ONE}/{name}"]["post"] for name in ("move-away", "ping"))
    assert move["description"] == "Move the data."
    assert "dev.typed.v1.Store.MoveAwayArguments" in str(move.get("requestBody") or move["parameters"])
    assert "dev.typed.v1.Store.MoveAwayResult" in str(move["responses"]["200"])
    assert "meta.v1.Status" in str(ping["responses"]["200"])
    assert schemas["dev.typed.v1.Store.MoveAwayArguments"]["required"] == ["toHost"]
    assert list(schemas["dev.typed.v1.Store.MoveAwayResult"]["properties"]) == ["newHost"]


@pytest.mark.slow
def test_the_hashes_change_with_an_action_though_the_definition_does_not(tmp_path):
    def seen(api):
        definition = api.must("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/bells.typed.dev")
        v3 = api.must("GET", "/openapi/v3")["paths"]["apis/typed.dev/v1"]
        return definition["metadata"]["generation"], v3, api.get("/openapi/v2").headers["ETag"]

    (tmp_path / "bells.py").write_text(BELLS)
    with Server(tmp_path, "--extension", "bells", env={"PYTHONPATH": str(tmp_path)}) as server:
        before = seen(server.api)
        (tmp_path / "bells.py").write_text(BELLS.replace("times: int", "loudness: int"))
        server.restart()

        assert [old == new for old, new in zip(before, seen(server.api), strict=True)] == [True, False, False]


def test_an_action_is_audited_as_a_subresource(api, namespace, journal):
    api.must("POST", path(namespace), store())
    api.must("POST", path(namespace, "a/ping"), {})

    [event] = eventually(lambda: audited(journal, namespace, "ping"))
    assert (event["verb"], event["objectRef"]["resource"], event["objectRef"]["name"]) == ("create", "stores", "a")


@pytest.fixture(scope="module", params=["command", "swagger"])
def document(request, server, tmp_path_factory):
    """The command's also holds the definitions with the oddest schemas."""
    if request.param == "command":
        odd = map(corners.path_of, corners.ACCEPTED)
        content = json.loads(run(*MANAGE, "openapi", *odd, "--extension", "tests.typed.kinds"))
    else:
        content = server.api.must("GET", "/docs/schemas/apis/typed.dev/v1")
    file = tmp_path_factory.mktemp("document") / "openapi.json"
    file.write_text(json.dumps(content))
    return file


@pytest.fixture(scope="module")
def folder(tmp_path_factory, server):
    folder = shutil.copytree(Path(__file__).with_name("generated"), tmp_path_factory.mktemp("clients") / "own")
    cluster = yaml.safe_load(server.kubeconfig.read_text())["clusters"][0]["cluster"]
    (folder / "ca.crt").write_bytes(b64decode(cluster["certificate-authority-data"]))
    return folder


@pytest.fixture(scope="module")
def python(folder):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "-r", folder / "requirements.txt")
    return python


@pytest.fixture(scope="module")
def node(folder):
    run(require("npm"), "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=folder)
    return require("node")


@pytest.mark.slow
def test_a_generated_python_client_works(api, namespace, folder, python, document):
    (folder / "config.yaml").write_text("post_hooks: []")  # Formatting the client takes longer than writing it.
    flags = ("--meta=none", "--output-path=stores", "--overwrite", "--fail-on-warning", "--config=config.yaml")
    run(python, "-m", "openapi_python_client", "generate", "--path", document, *flags, cwd=folder)

    assert run(python, "use.py", api.url, api.token, namespace, "a", "ca.crt", cwd=folder).split() == PRINTED
    eventually(lambda: api.get(path(namespace, "a")).code == 404)


@pytest.mark.slow
def test_a_generated_typescript_client_works(api, namespace, folder, node, document):
    run(node, "node_modules/.bin/openapi-typescript", document, "--output", "stores.ts", cwd=folder)
    run(node, "node_modules/.bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "use.ts", cwd=folder)

    printed = run(node, "use.js", api.url, api.token, namespace, "a", cwd=folder, NODE_EXTRA_CA_CERTS="ca.crt")
    assert printed.split() == PRINTED
    eventually(lambda: api.get(path(namespace, "a")).code == 404)
