"""The programs of `controlplane envtest`, started as controller-runtime starts them."""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.authority import Authority, present
from tests.support.envtest import Envtest
from tests.support.server import MANAGE, environment, live_processes
from tests.support.waiting import PATIENCE_SECONDS, eventually

DEFAULT = "/api/v1/namespaces/default"
POD = {"containers": [{"name": "app", "image": "app:1"}]}
WHO = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def write_assets(*arguments, env=None, cwd=None):
    command = [*MANAGE, "envtest", *arguments]
    return subprocess.run(command, env=environment(env), cwd=cwd, capture_output=True, text=True)


def named(name, **metadata):
    return {"metadata": {"name": name, **metadata}}


def owned_by(owner):
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": owner["name"], "uid": owner["uid"]}
    return named(f"of-{owner['name']}", ownerReferences=[reference])


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return Path(write_assets(tmp_path_factory.mktemp("assets") / "with a ' space").stdout.strip())


@pytest.fixture(scope="module")
def shared(assets, tmp_path_factory):
    """The environment and the folder are those of an operator that has a database and Python code of its own."""
    folder = tmp_path_factory.mktemp("envtest")
    (folder / "resources.py").write_text("raise SystemExit")
    env = {"DATABASE_URL": "mysql://theirs", "REDIS_URL": "theirs", "DJANGO_SETTINGS_MODULE": "theirs"}
    with Envtest(assets, folder, env | {"PYTHONPATH": str(folder), "CONTROLPLANE_PROFILE": "minimal"}) as envtest:
        envtest.start()
        yield envtest


@pytest.fixture
def admin(shared):
    return shared.client("CN=admin,O=system:masters")


@pytest.fixture
def new(assets, tmp_path):
    with Envtest(assets, tmp_path) as envtest:
        yield envtest


def test_the_folder_is_printed_whole_and_gets_kubectl(tmp_path):
    (kubectl := tmp_path / "kubectl").touch(0o755)

    printed = write_assets("bin", env={"PATH": str(tmp_path)}, cwd=tmp_path).stdout

    assert printed == f"{tmp_path}/bin\n"
    assert sorted(os.listdir(tmp_path / "bin")) == ["etcd", "kube-apiserver", "kubectl"]
    assert (tmp_path / "bin/kubectl").resolve() == kubectl


def test_the_default_folder_is_the_same_each_time(tmp_path):
    first, second = (write_assets(env={"XDG_CACHE_HOME": str(tmp_path)}).stdout for _ in range(2))

    assert first == second
    assert Path(first.strip(), "etcd").is_relative_to(tmp_path)


def test_a_real_program_is_not_overwritten(tmp_path):
    (tmp_path / "kube-apiserver").write_bytes(b"\x7fELF")

    result = write_assets(tmp_path)

    assert (result.returncode, result.stdout, os.listdir(tmp_path)) == (1, "", ["kube-apiserver"])
    assert "is another program" in result.stderr


def test_help_tells_envtest_which_flags_to_pass(assets):
    def flags(program):
        text = subprocess.check_output([assets / program, "--help"], text=True)
        return {line.split()[0] for line in text.splitlines() if line.strip()}

    assert "--unsafe-no-fsync" in flags("etcd")
    assert flags("kube-apiserver") & {"--secure-port", "--insecure-port"} == {"--secure-port"}


def test_a_certificate_names_a_user_and_groups(shared):
    ann = shared.client("CN=ann,O=clerks")

    user = ann.must("POST", WHO, {})["status"]["userInfo"]

    assert (user["username"], user["groups"]) == ("ann", ["clerks", "system:authenticated"])
    assert ann.get(f"{DEFAULT}/secrets").code == 403


def test_a_certificate_of_another_authority_with_the_same_subject_is_refused(shared, tmp_path):
    stranger = present(shared.client(), Authority(tmp_path, "other").client("CN=admin,O=system:masters"))

    with pytest.raises(OSError):
        stranger.get(f"{DEFAULT}/secrets")
    eventually(lambda: "A client's certificate was refused" in shared.output)


def test_only_kube_apiservers_own_controllers_run(admin):
    admin.must("POST", f"{DEFAULT}/configmaps", owned_by({"name": "invented", "uid": "1"}))
    admin.must("POST", "/api/v1/namespaces", named("ending"))
    admin.must("DELETE", "/api/v1/namespaces/ending")
    names = {"plural": "things", "kind": "Thing"}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}
    admin.must(
        "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", named("things.example.com") | {"spec": spec}
    )

    eventually(lambda: admin.get("/apis/example.com/v1/things").code == 200)

    assert admin.must("POST", "/settle")["state"] == "Settled"
    assert admin.get(f"{DEFAULT}/configmaps/of-invented").code == 200
    assert admin.must("GET", "/api/v1/namespaces/ending")["status"]["phase"] == "Terminating"
    assert admin.must("GET", f"{DEFAULT}/serviceaccounts")["items"] == []


def test_a_namespace_that_was_finalized_by_hand_can_be_made_again(admin):
    admin.must("POST", "/api/v1/namespaces", named("again"))
    admin.must("POST", "/api/v1/namespaces/again/configmaps", named("left"))
    ending = admin.must("DELETE", "/api/v1/namespaces/again")
    admin.must("PUT", "/api/v1/namespaces/again/finalize", ending | {"spec": {}})

    assert admin.post("/api/v1/namespaces", named("again")).code == 201


def test_kubernetes_default_plugins_run(admin):
    pod = admin.must("POST", f"{DEFAULT}/pods", named("plain") | {"spec": POD})["spec"]
    node = admin.must("POST", "/api/v1/nodes", named("one"))["spec"]

    assert (pod["priority"], len(pod["tolerations"]), "serviceAccountName" in pod) == (0, 2, False)
    assert [taint["key"] for taint in node["taints"]] == ["node.kubernetes.io/not-ready"]


def test_the_service_range_and_the_signing_key_are_the_flags(shared, admin):
    admin.must("POST", "/api/v1/namespaces/kube-public/serviceaccounts", named("robot"))
    issued = admin.must("POST", "/api/v1/namespaces/kube-public/serviceaccounts/robot/token", {"spec": {}})
    token = issued["status"]["token"]
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))

    assert admin.must("GET", f"{DEFAULT}/services/kubernetes")["spec"]["clusterIP"] == "10.0.0.1"
    assert claims["iss"] == f"https://127.0.0.1:{shared.port}/"
    assert shared.client(token=token).must("POST", WHO, {})["status"]["userInfo"]["username"].endswith(":robot")


def test_each_program_is_one_process(shared):
    assert not {shared.etcd.pid, shared.server.pid} & set(live_processes().values())


@pytest.mark.slow
def test_both_end_at_sigterm_with_a_watch_open_and_objects_outlive_them(new):
    api = new.start()
    uid = api.must("POST", f"{DEFAULT}/configmaps", named("kept"))["metadata"]["uid"]
    with api.watch(f"{DEFAULT}/configmaps?watch=true") as events:
        new.stop_server()
        assert [event["type"] for event in events if event["type"] != "BOOKMARK"] == ["ADDED"]
    new.etcd.terminate()
    new.etcd.wait(PATIENCE_SECONDS)

    api = new.start("--v=2", "--max-requests-inflight=800", "--feature-gates=UserNamespacesSupport=true")

    assert api.must("GET", f"{DEFAULT}/configmaps/kept")["metadata"]["uid"] == uid


@pytest.mark.slow
def test_flags_that_change_answers_are_honoured(new):
    (tokens := new.folder / "tokens.csv").write_bytes(b'\xef\xbb\xbfsesame,ann,7,"a,b"\r\n\r\n')
    new.start(
        f"--token-auth-file={tokens}",
        "--authorization-mode=AlwaysAllow",
        "--enable-garbage-collector=false",
        "--default-not-ready-toleration-seconds=5",
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,NodeRestriction",
        "--enable-admission-plugins=AlwaysPullImages",
        "--service-node-port-range=80-80",
        "--runtime-config=apps/v1=true,api/alpha=false",
    )
    ann = new.client(token="sesame")
    pod = ann.must("POST", f"{DEFAULT}/pods", named("p") | {"spec": POD})["spec"]
    service = ann.must(
        "POST", f"{DEFAULT}/services", named("s") | {"spec": {"type": "NodePort", "ports": [{"port": 1}]}}
    )
    ann.must("POST", f"{DEFAULT}/configmaps", named("c"))
    ann.must("DELETE", f"{DEFAULT}/configmaps/c?propagationPolicy=Foreground")

    assert ann.must("POST", WHO, {})["status"]["userInfo"]["groups"] == ["a", "b", "system:authenticated"]
    assert (pod["containers"][0]["imagePullPolicy"], pod["tolerations"][0]["tolerationSeconds"]) == ("Always", 5)
    assert service["spec"]["ports"][0]["nodePort"] == 80
    assert ann.get(f"{DEFAULT}/configmaps/c").code == 404
    assert "taints" not in ann.must("POST", "/api/v1/nodes", named("n"))["spec"]
    assert new.client().get(f"{DEFAULT}/pods").code in (401, 403)


@pytest.mark.slow
def test_one_variable_switches_the_controllers_on(assets, tmp_path):
    with Envtest(assets, tmp_path, {"CONTROLPLANE_CONTROLLERS": "*"}) as envtest:
        api = envtest.start()
        owner = api.must("POST", f"{DEFAULT}/configmaps", named("owner"))["metadata"]
        api.must("POST", f"{DEFAULT}/configmaps", owned_by(owner))
        namespace = api.create_namespace()

        api.must("DELETE", f"{DEFAULT}/configmaps/owner")
        api.must("DELETE", f"/api/v1/namespaces/{namespace}")

        eventually(lambda: api.get(f"{DEFAULT}/configmaps/of-owner").code == 404)
        eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}").code == 404)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--authorization-webhook-config-file=x", "--authorization-webhook-config-file"),
        ("--authorization-mode=Node,RBAC", "--authorization-mode"),
        ("--allow-privileged=false", "--allow-privileged"),
        ("--feature-gates=MutatingAdmissionPolicy=true", "MutatingAdmissionPolicy=false"),
        ("--feature-gates=Invented=true", "no gate Invented"),
        ("--runtime-config=api/all=true", "api/all=true"),
        ("--runtime-config=batch/v1=false", "batch/v1=false"),
        ("--enable-admission-plugins=NodeRestriction", "no plugin NodeRestriction"),
        ("--disable-admission-plugins=Invented", "Invented"),
        ("--service-cluster-ip-range=10.0.0.0/24,fd00::/108", "one IPv4 network"),
        ("--token-auth-file=missing", "--token-auth-file"),
        ("--client-ca-file=kubeconfig", "--client-ca-file"),
        ("--tls-private-key-file=sa-signer.key", "certificate and its key"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_in_one_line(new, flag, cause):
    new.start_etcd()

    assert new.spawn_server(flag).wait(PATIENCE_SECONDS) == 1
    [line] = new.output.splitlines()
    assert cause in line


@pytest.mark.slow
def test_a_refused_flag_can_be_waived_without_opening_the_server(assets, tmp_path):
    env = {"CONTROLPLANE_ENVTEST_IGNORE_FLAGS": "runtime-config, --authorization-mode"}
    with Envtest(assets, tmp_path, env) as envtest:
        envtest.start("--runtime-config=api/all=true", "--authorization-mode=Node,RBAC")

        assert envtest.client("CN=ann").get(f"{DEFAULT}/secrets").code == 403


@pytest.mark.slow
def test_one_item_of_a_flag_can_be_waived_and_named_controllers_leave_workloads_on(assets, tmp_path):
    env = {"CONTROLPLANE_CONTROLLERS": "garbagecollector", "CONTROLPLANE_SIMULATE_WORKLOADS": "true"}
    with Envtest(assets, tmp_path, env | {"CONTROLPLANE_ENVTEST_IGNORE_FLAGS": "Node,NodeRestriction"}) as envtest:
        api = envtest.start("--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction,AlwaysPullImages")
        job = named("once") | {"spec": {"template": {"spec": POD | {"restartPolicy": "Never"}}}}
        api.must("POST", "/apis/batch/v1/namespaces/default/jobs", job)

        eventually(lambda: api.must("GET", "/apis/batch/v1/namespaces/default/jobs/once")["status"].get("succeeded"))

        [pod] = api.must("GET", f"{DEFAULT}/pods")["items"]
        assert pod["spec"]["containers"][0]["imagePullPolicy"] == "Always"
        assert envtest.client("CN=ann").get(f"{DEFAULT}/secrets").code == 403
