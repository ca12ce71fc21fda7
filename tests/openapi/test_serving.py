"""The documents of a live server that has the corner definitions, as clients and other people's tools read them."""

import importlib
import json
import subprocess
import sys

import pytest
from openapi_spec_validator import validate
from pydantic import ValidationError

from controlplane.openapi.builder import Options, build
from tests.openapi import corners
from tests.support.server import Server
from tests.support.waiting import eventually

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CORNERS = f"apis/{corners.GROUP}/v1"
PROTOBUF = "application/com.github.proto-openapi.spec.v2{}v1.0+protobuf"


def install(api, definition):
    path = f"{DEFINITIONS}/{api.must('POST', DEFINITIONS, definition)['metadata']['name']}"
    eventually(
        lambda: (
            ("Established", "True")
            in {(each["type"], each["status"]) for each in api.get(path).body["status"].get("conditions") or ()}
        )
    )
    return path


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as own:
        for plural in corners.ACCEPTED:
            install(own.api, *corners.objects(corners.path_of(plural)))
        yield own


@pytest.mark.parametrize(
    "path",
    [
        pytest.param("v2", marks=pytest.mark.slow),
        f"v3/{CORNERS}",
        pytest.param("v3/api/v1", marks=pytest.mark.slow),
        "v3/apis/apiextensions.k8s.io/v1",
    ],
)
def test_documents_pass_an_independent_validator(api, path):
    # The validator compiles patterns with Python's `re`, which lacks the Unicode class in one of the definitions.
    document = json.loads(api.get(f"/openapi/{path}").raw.replace(rb"\\p{Lu}", b"[A-Z]"))

    assert document["paths"]
    validate(document)


@pytest.mark.parametrize(("path", "options"), [(f"v3/{CORNERS}", Options()), ("v2", Options(v2=True))])
def test_the_server_publishes_what_the_builder_gives(api, path, options):
    served = api.get(f"/openapi/{path}").body

    for plural in set(corners.ACCEPTED) - {"ladders"}:
        built = build(corners.definition(plural), "v1", options)
        assert built["paths"].items() <= served["paths"].items()
        assert corners.schemas_of(built).items() <= corners.schemas_of(served).items()


def test_a_change_reaches_its_own_documents_and_no_others(api):
    def state():
        return api.get("/openapi/v3").body["paths"], api.get("/openapi/v2").headers["ETag"]

    definition = corners.objects(corners.path_of("forks"))[0]
    definition["metadata"]["name"], definition["spec"]["group"] = "forks.new.example.com", "new.example.com"
    version, key = definition["spec"]["versions"][0], "apis/new.example.com/v1"
    before = state()

    path = install(api, definition)
    created = state()
    version["schema"]["openAPIV3Schema"]["description"] = "A second thought."
    api.must("PATCH", path, {"spec": {"versions": [version]}})
    changed = state()

    assert b"A second thought." in api.get(changed[0][key]["serverRelativeURL"]).raw
    assert created[0].pop(key) != changed[0].pop(key)
    assert before[0] == created[0] == changed[0]
    assert len({before[1], created[1], changed[1]}) == 3
    api.must("DELETE", path)
    eventually(lambda: state() == before)


def test_v2_comes_in_json_and_in_both_spellings_of_protobuf(api):
    plain, dotted, at = (api.get("/openapi/v2", {"Accept": each}) for each in ("*/*", *map(PROTOBUF.format, ".@")))

    assert plain.body["swagger"] == "2.0"
    assert (at.raw, at.headers["Content-Type"]) == (dotted.raw, PROTOBUF.format("."))
    assert api.get("/openapi/v2", {"If-None-Match": plain.headers["ETag"]}).code == 304
    assert api.get("/openapi/v2", {"If-None-Match": at.headers["ETag"]}).code == 200
    assert api.get("/openapi/v2", {"Accept": "text/html"}).code == 406
    assert api.get("/openapi/v2", {"Accept": PROTOBUF.format("@"), "Authorization": None}).body["kind"] == "Status"


def test_gates_change_the_documents_and_their_hashes(api, start_server):
    gated = start_server("--feature-gates", "ServerSideApply=false,ServerSideFieldValidation=false").api

    for path in ("/openapi/v2", "/openapi/v3/api/v1"):
        on, off = api.get(path), gated.get(path)
        assert on.headers["ETag"] != off.headers["ETag"]
        for word in (b"application/apply-patch+yaml", b'"fieldValidation"'):
            assert (word in on.raw, word in off.raw) == (True, False)


@pytest.mark.parametrize("output", ["plaintext", "plaintext-openapiv2"])
def test_kubectl_explains_a_custom_kind(kubectl, output):
    assert "May be null." in kubectl("explain", "gaps.spec.optionalNullable", f"--output={output}")
    assert "It cannot change." in kubectl("explain", "gaps.metadata.name", f"--output={output}")


def test_kubectl_applies_a_list_that_it_printed(kubectl):
    examples = [
        obj for plural in corners.ACCEPTED for obj in corners.objects(corners.FOLDER / f"examples/{plural}.yaml")
    ]
    kubectl.run("create", "--validate=false", "-f", "-", stdin={"apiVersion": "v1", "kind": "List", "items": examples})
    kubectl("create", "deployment", "web", "--image=web")
    kinds = "deployments,anvils,crates,forks,pools,sacks"

    applied = kubectl("apply", "-f", "-", stdin=kubectl("get", kinds, "--output=yaml"))

    assert {line.partition(".")[0] + "s" for line in applied.splitlines()} == set(kinds.split(","))


def test_kubectl_checks_a_list_against_v2(kubectl):
    pool = {"apiVersion": f"{corners.GROUP}/v1", "kind": "Pool", "metadata": {"name": "p"}, "spec": {"colour": "red"}}

    refused = kubectl.run("apply", "-f", "-", stdin={"apiVersion": "v1", "kind": "List", "items": [pool]})

    assert 'ValidationError(Pool.spec): unknown field "colour"' in refused.stderr


@pytest.mark.slow
def test_generated_models_work_on_the_live_server(api, namespace, tmp_path, monkeypatch):
    (tmp_path / "api.json").write_bytes(api.get(f"/openapi/v3/apis/versions.{corners.GROUP}/v1").raw)
    flags = "--input api.json --input-file-type openapi --output generated --output-model-type pydantic_v2.BaseModel"
    subprocess.run([sys.executable, "-m", "datamodel_code_generator", *flags.split()], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    models = importlib.import_module("generated.com.example.corners.versions.v1")
    path = f"/apis/versions.{corners.GROUP}/v1/namespaces/{namespace}/ladders"

    ladder = models.Ladder(
        apiVersion=f"versions.{corners.GROUP}/v1", kind="Ladder", metadata={"name": "a"}, spec={"rungs": 7}
    )
    api.must("POST", path, ladder.model_dump(mode="json", exclude_unset=True))

    (stored,) = models.LadderList.model_validate(api.get(path).body).items
    assert (stored.metadata.namespace, stored.spec.rungs, stored.spec.material) == (namespace, 7, "aluminium")
    with pytest.raises(ValidationError, match="greater than or equal to 5"):
        models.Ladder(spec={"rungs": 1})
