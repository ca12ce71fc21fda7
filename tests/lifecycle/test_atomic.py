import json
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

import pytest

from tests.support.api import Api

APPLIES = "/apis/controlplane.internal/v1/applies"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "rbac.authorization.k8s.io"
MANAGE = Path(__file__).parents[2] / "manage.py"


def manifest(kind, name, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def config_map(name, value="1"):
    return manifest("ConfigMap", name, data={"key": value})


def definition(group, plural="widgets", size="integer", scope="Namespaced"):
    schema = {"type": "object", "properties": {"size": {"type": size}}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    spec = {"group": group, "scope": scope, "names": {"plural": plural, "kind": "Widget"}, "versions": versions}
    return manifest("CustomResourceDefinition", f"{plural}.{group}", "apiextensions.k8s.io/v1", spec=spec)


def role(name, verbs, resources, group=""):
    return manifest("Role", name, f"{RBAC}/v1", rules=[{"apiGroups": [group], "verbs": verbs, "resources": resources}])


def binding(name, user):
    reference = {"apiGroup": RBAC, "kind": "Role", "name": name}
    return manifest("RoleBinding", name, f"{RBAC}/v1", roleRef=reference, subjects=[{"kind": "User", "name": user}])


def apply(api, namespace, objects, headers=None, **options):
    return api.post(APPLIES, {"objects": objects, "namespace": namespace, "fieldManager": "test", **options}, headers)


def outcomes(reply):
    assert reply.code == 200, reply.body
    return [result["outcome"] for result in reply.body["results"]]


def faults(reply):
    return {int(cause["field"][8:-1]): cause["reason"] for cause in reply.body["details"]["causes"]}


@pytest.fixture
def group(api):
    name = f"g{uuid.uuid4().hex[:10]}.example.com"
    yield name
    api.delete(f"{DEFINITIONS}/widgets.{name}")


def test_an_invalid_last_object_leaves_no_object_and_no_event_under_a_concurrent_writer(
    start_server, database_env, tmp_path
):
    server = start_server("--audit-log", str(tmp_path / "audit"), env=database_env)
    api, path, done = server.api, "/api/v1/namespaces/default/configmaps", threading.Event()
    start = api.must("POST", path, config_map("shared"))["metadata"]["resourceVersion"]
    good = [manifest("ConfigMap", "shared", data={"ours": "1"}), *(config_map(f"c{n}") for n in range(20))]

    def write():
        with Api(server.kubeconfig) as other:
            for count in range(200):
                other.must("PATCH", f"{path}/shared", {"data": {"key": str(count)}})
                if done.is_set():
                    break
            return str(count)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        refusals = [apply(api, "default", [*good, config_map("z_invalid")]) for _ in range(3)]
        left = [item["metadata"]["name"] for item in api.must("GET", path)["items"]]
        api.must("POST", path, config_map("marker"))
        accepted = apply(api, "default", good)
        done.set()

    assert [(reply.code, faults(reply)) for reply in refusals] == [(422, {21: "Invalid"})] * 3
    assert left == ["shared"]
    with api.watch(f"{path}?watch=1&resourceVersion={start}") as events:
        before = takewhile(lambda obj: obj["metadata"]["name"] != "marker", (event["object"] for event in events))
        assert all(obj["metadata"]["name"] == "shared" and "ours" not in obj["data"] for obj in before)
    assert outcomes(accepted) == ["configured", *["created"] * 20]
    assert api.must("GET", f"{path}/shared")["data"] == {"key": writer.result(), "ours": "1"}
    audited = map(json.loads, (tmp_path / "audit").read_text().splitlines())
    codes = [event["responseStatus"]["code"] for event in audited if event.get("objectRef", {}).get("name") == "c0"]
    assert codes == [424, 424, 424, 200]


def test_a_namespace_and_a_definition_may_follow_their_objects(api, group):
    namespace = group.partition(".")[0]
    widgets = [manifest("Widget", f"w{n}", f"{group}/v1", size=n) for n in range(20)]
    objects = [*widgets, definition(group), manifest("Namespace", namespace)]

    assert outcomes(apply(api, namespace, objects, dryRun=True)) == ["created"] * 22
    assert api.get(f"/api/v1/namespaces/{namespace}").code == api.get(f"{DEFINITIONS}/widgets.{group}").code == 404
    assert outcomes(apply(api, namespace, objects)) == ["created"] * 22
    assert api.must("GET", f"/apis/{group}/v1/namespaces/{namespace}/widgets/w3")["size"] == 3
    assert outcomes(apply(api, namespace, objects)) == ["unchanged"] * 22


def test_objects_are_checked_against_the_schema_in_their_set(api, namespace, group):
    widget = manifest("Widget", "w", f"{group}/v1", size="large")
    outcomes(apply(api, namespace, [definition(group)]))

    assert outcomes(apply(api, namespace, [widget, definition(group, size="string")], dryRun=True))[0] == "created"
    assert faults(apply(api, namespace, [widget, definition(group, size="boolean")])).keys() == {0}


def test_a_definition_never_takes_the_names_of_a_rival(api, namespace, group):
    assert list(faults(apply(api, namespace, [definition(group), definition(group, "others")])).values()) == [
        "Conflict"
    ]
    api.must("POST", DEFINITIONS, definition(group))

    assert faults(apply(api, namespace, [definition(group, "others")])) == {0: "Conflict"}


def test_every_error_is_reported_and_none_causes_another(api, group):
    namespace = group.partition(".")[0]
    objects = [
        manifest("Namespace", namespace, spec={"colour": "red"}),
        config_map("good"),
        config_map("Bad"),
        definition(group, scope="Global"),
        manifest("Widget", "w", f"{group}/v1"),
        config_map("good"),
        manifest("Nothing", "n"),
        {"kind": [], "metadata": 3},
        manifest("Secret", "s", data={"key": "hunter2!!"}, stringData={"other": ["hunter2!!"]}),
    ]

    reply = apply(api, namespace, objects)

    assert reply.code == 422
    assert faults(reply) == {2: "Invalid", 3: "Invalid", 4: "NotChecked", 6: "NotFound"} | dict.fromkeys(
        (0, 5, 7, 8), "BadRequest"
    )
    assert b"hunter2" not in reply.raw


def test_each_object_needs_the_callers_own_grants(api, namespace):
    grants = [role("edit", ["patch"], ["configmaps"]), role("grant", ["patch", "create"], ["*"], RBAC)]
    outcomes(apply(api, namespace, [*grants, binding("edit", "ann"), binding("grant", "ann"), config_map("old")]))
    ann, held = {"Impersonate-User": "ann"}, [binding("held", "bob"), role("held", ["patch"], ["configmaps"])]
    beyond = [config_map("new"), manifest("Secret", "s"), role("more", ["get"], ["secrets"]), binding("more", "ann")]

    refused = apply(api, namespace, [*beyond, *held], ann)

    assert (refused.code, faults(refused)) == (403, {0: "Forbidden", 1: "Forbidden", 2: "Forbidden", 3: "NotChecked"})
    assert outcomes(apply(api, namespace, [config_map("old", "2"), *held], ann)) == ["configured", "created", "created"]


def test_a_conflict_over_a_field_needs_force(api, namespace):
    outcomes(apply(api, namespace, [config_map("a")], fieldManager="other"))

    assert apply(api, namespace, [config_map("a", "2")]).code == 409
    assert outcomes(apply(api, namespace, [config_map("a", "2")], force=True)) == ["configured"]


def test_a_failed_object_gives_back_what_it_had_taken(api, namespace):
    def service(name, **spec):
        return manifest("Service", name, spec={"clusterIP": "10.96.203.77", "ports": [{"port": 80}], **spec})

    objects = [*(config_map(f"c{n}") for n in range(20)), service("a", type="Odd"), service("b"), service("c")]

    assert faults(apply(api, namespace, objects, dryRun=True)) == {20: "Invalid", 22: "Invalid"}


def test_the_command_reads_folders_lists_and_input_and_names_the_file_at_fault(server, namespace, tmp_path):
    def run(*flags):
        command = [sys.executable, MANAGE, "apply", "--kubeconfig", server.kubeconfig, "-n", namespace, *flags]
        return subprocess.run(command, cwd=tmp_path, input=json.dumps(config_map("c")), capture_output=True, text=True)

    (tmp_path / "app/more").mkdir(parents=True)
    (tmp_path / "app/list.json").write_text(json.dumps({"kind": "List", "items": [config_map("a"), config_map("b")]}))
    (tmp_path / "app/more/bad.yaml").write_text(json.dumps(config_map("Bad")))

    refused, applied = run("--atomic", "-Rf", "app"), run("--atomic", "-f", "app", "-f", "-")

    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith('app/more/bad.yaml: ConfigMap "Bad" is invalid: ')
    assert applied.stdout.splitlines() == [f"configmap/{name} created" for name in "abc"]
    assert "kubectl apply" in run("-f", "app").stderr
