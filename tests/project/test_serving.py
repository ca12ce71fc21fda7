"""A stock project under uvicorn, which serves the API at a prefix beside its own pages."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.auth.callers import account_token
from tests.auth.test_issuer import DEFAULT_ISSUER, checked_outside
from tests.clients.test_helm import CHART
from tests.project.visiting import MAPS, add_pages, submit, uploads_whole
from tests.support.api import Api
from tests.support.programs import Kubectl, require
from tests.support.project import Project
from tests.support.server import MANAGE, environment


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    add_pages(project)
    project.migrate().python(
        """
        from members.models import Member
        ann = Member(email="ann@example.com", is_staff=True, is_superuser=True)
        ann.set_password("correct horse")
        ann.save()
        """
    )
    with project.under_uvicorn() as running:
        yield running


@pytest.fixture
def kubectl(served, tmp_path):
    return Kubectl(served.kubeconfig, served.api.create_namespace(), home=tmp_path)


@pytest.fixture(scope="module")
def admin(served):
    with served.visitor() as visitor:
        assert submit(visitor, "/admin/login/", username="ann@example.com", password="correct horse").status_code == 302
        yield visitor


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_discovery_leads_to_the_keys_under_the_prefix(served):
    token = account_token(served.api, served.api.create_namespace())

    assert checked_outside(served.api, token, DEFAULT_ISSUER)["sub"].endswith(":robot")


def test_kubectl_applies_watches_and_deletes_a_namespace(served, kubectl):
    kubectl("apply", "-f-", stdin=config_map("first"))
    with kubectl.following("get", "configmaps", "--watch", "--output=name") as lines:
        assert "configmap/first\n" in lines
        kubectl("apply", "--server-side", "-f-", stdin=config_map("second"))
        assert "configmap/second\n" in lines

    kubectl("delete", "namespace", kubectl.namespace)

    assert served.api.get(f"/api/v1/namespaces/{kubectl.namespace}/configmaps/first").code == 404


def test_kubectl_reads_the_openapi_documents(kubectl):
    assert "replicas" in kubectl("explain", "deployment.spec")
    assert "replicas" in kubectl("explain", "deployment.spec", "--output=plaintext-openapiv2")
    assert 'unknown field "dta"' in kubectl.run("apply", "-f-", stdin=config_map("a") | {"dta": {}}).stderr


def test_a_stale_openapi_hash_is_redirected_below_the_prefix(served):
    location = served.api.get("/openapi/v3/api/v1?hash=stale").headers["Location"]

    assert location.startswith("/platform/openapi/v3/api/v1?hash=")


def test_helm_installs_and_uninstalls_a_release(served, kubectl, tmp_path):
    def helm(*arguments):
        command = [require("helm"), *arguments, f"--namespace={kubectl.namespace}", "--wait", "--timeout=30s"]
        subprocess.run(command, env={"HOME": str(tmp_path), "KUBECONFIG": str(served.kubeconfig)}, check=True)

    helm("install", "greeter", CHART)
    assert kubectl.get("configmap/settings")["data"] == {"greeting": "hello"}
    helm("uninstall", "greeter")
    assert kubectl.get("services")["items"] == []


def test_the_remote_commands_follow_the_prefix(served):
    namespace = served.api.create_namespace()

    def run(*arguments, stdin=""):
        command = [*MANAGE, *arguments, f"--namespace={namespace}", f"--kubeconfig={served.kubeconfig}"]
        done = subprocess.run(command, input=stdin, env=environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("apply", "--atomic", "-f-", stdin=json.dumps(config_map("notes", colour="red")))
    assert "notes" in run("find", "configmaps", "--where", "object.data.colour == 'red'")
    assert "notes" in run("why", "configmap/notes")
    assert "notes" in run("preview", "configmap/notes")
    assert "colour" in run("history", "configmap/notes")
    served.api.must("DELETE", path := f"/api/v1/namespaces/{namespace}/configmaps/notes")
    run("restore", "configmap/notes")
    assert served.api.must("GET", path)["data"] == {"colour": "red"}


def test_a_large_upload_arrives_whole(admin):
    assert uploads_whole(admin)


def test_the_api_takes_no_cookies(admin):
    assert admin.get("/admin/").status_code == 200
    assert "system:anonymous" in admin.get(f"/platform{MAPS}").json()["message"]


def test_djangos_admin_and_the_api_write_to_one_sqlite_file_at_once(served, admin):
    done = threading.Event()

    def write(name):
        with Api(served.kubeconfig) as api:
            count = int(bool(api.must("POST", MAPS, config_map(name))))
            while not done.is_set():
                api.must("PATCH", f"{MAPS}/{name}", {"data": {"count": str(count := count + 1)}})

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in ("a", "b", "c")]
        try:
            codes = [submit(admin, "/admin/auth/group/add/", name=f"team {number}").status_code for number in range(8)]
        finally:
            done.set()

    assert codes == [302] * 8
    assert [each.exception() for each in writers] == [None] * 3
    assert admin.get("/api/teams/").json()["teams"] == 8
