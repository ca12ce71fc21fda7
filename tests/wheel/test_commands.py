"""Every command, from the wheel. A new command needs a test here."""

import json
import re
import shutil
from pathlib import Path

from tests.support.api import Api
from tests.support.envtest import Envtest
from tests.support.server import ROOT
from tests.support.waiting import eventually


def test_a_claim_is_explained_released_by_the_worker_and_restored(controlplane, api, namespace):
    core, here = f"/api/v1/namespaces/{namespace}", f"--namespace={namespace}"
    claim = f"{core}/persistentvolumeclaims/data"
    controlplane("apply", "--atomic", "-f", ROOT / "examples", here)

    assert "web" in controlplane("find", "pods", "--where", "object.spec.nodeName == 'node-1'", here)
    assert "Held in Terminating: 1" in controlplane("preview", "pvc/data", here)
    api.must("DELETE", claim)
    assert "pod/web" in controlplane("why", "pvc/data", here)
    api.must("DELETE", f"{core}/pods/web")
    eventually(lambda: api.get(claim).code == 404)
    assert "deletionTimestamp" in controlplane("history", "pvc/data", here)
    controlplane("restore", "pvc/data", here)
    assert api.get(claim).code == 200


def test_a_new_users_token_is_accepted(controlplane, api):
    controlplane("user", "add", "ada")
    token = controlplane("token", "create", "ada").strip()

    reply = api.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", {}, {"Authorization": f"Bearer {token}"})

    assert reply.body["status"]["userInfo"]["username"] == "ada"


def test_a_secret_survives_a_rotation_and_a_move_to_sqlite(controlplane, installation, server, namespace, tmp_path):
    secrets = f"/api/v1/namespaces/{namespace}/secrets"
    server.api.must("POST", secrets, {"metadata": {"name": "a"}, "data": {"key": "dmFsdWU="}})
    env = {"CONTROLPLANE_DATA_DIR": str(tmp_path / "data")}

    controlplane("encryption", "rotate")
    controlplane("backup", tmp_path / "backup")
    shutil.copytree(server.data_dir, tmp_path / "data", ignore=_all_but_files)
    installation.run("load", tmp_path / "backup", env=env)
    installation.run("migrate", env=env)

    with installation.serve(tmp_path) as moved:
        assert moved.api.must("GET", f"{secrets}/a")["data"] == {"key": "dmFsdWU="}


def _all_but_files(folder, names):
    """The keys are plain files. A running server also keeps pipes in its folder, which cannot be copied."""
    return [name for name in names if not Path(folder, name).is_file()]


def test_an_extensions_definitions_are_applied(installation, server, services_env, api):
    env = services_env | {"PYTHONPATH": str(ROOT / "examples")}

    output = installation.run("definitions", "apply", "buckets", "--data-dir", server.data_dir, env=env)

    name = output.removesuffix(": applied.\n")
    assert api.must("GET", f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")["spec"]["versions"]


def test_the_demo_runs_its_own_controllers_on_sqlite(installation):
    with (
        installation.running("demo", until="#code=") as output,
        Api(Path(re.search("KUBECONFIG=(.+)", output)[1])) as api,
    ):
        budgets = api.must("GET", "/apis/policy/v1/poddisruptionbudgets")["items"]

    assert sorted(budget["status"]["disruptionsAllowed"] for budget in budgets) == [0, 1]


def test_dev_serves(installation, tmp_path):
    with (
        installation.running("dev", "--port", "0", "--data-dir", str(tmp_path), until="#code="),
        Api(tmp_path / "kubeconfig") as api,
    ):
        assert api.get("/api/v1/namespaces/default").code == 200


def test_envtests_programs_take_a_client_certificate(installation, tmp_path):
    assets = Path(installation.run("envtest", tmp_path / "assets").strip())

    with Envtest(assets, tmp_path) as envtest:
        assert envtest.start().must("GET", "/api/v1/namespaces/default")["status"]["phase"] == "Active"


def test_openapi_describes_a_definition(installation):
    document = json.loads(installation.run("openapi", ROOT / "examples/kopf_operator/widgets.yaml"))

    assert any(path.endswith("/widgets") for path in document["paths"])


def test_the_version_is_the_wheels(installation):
    assert installation.run("version").split() == installation.wheel.name.split("-")[:2]


def test_the_tests_above_ran_every_command_in_the_help(installation):
    """This stays last, and needs the whole file to have run."""
    rows = re.findall(r"^  ((?:[\w-]+, )*[\w-]+) ", installation.run("--help"), re.MULTILINE)
    listed = {name for row in rows for name in row.split(", ")}

    assert installation.commands_run - {"--help"} == listed
