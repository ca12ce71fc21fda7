"""Admission webhooks, against a real TLS server.

The answers are those of kube-apiserver 1.34, except that it takes a reply of any size and may quote a Secret.
"""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, repeat

import pytest

from tests.support.api import Api
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.webhook_server import Raw, WebhookServer

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations"
SECRET = "s3cr3t-value"
MORE_THAN_THE_POOL = 40


def rule(resources="configmaps", operations="CREATE", group="", version="v1", **more):
    lists = {"resources": resources.split(), "operations": operations.split()}
    return {"apiGroups": [group], "apiVersions": [version], **lists, **more}


def reply(review, **response):
    return review | {"request": None, "response": {"uid": review["request"]["uid"], "allowed": True, **response}}


def encoded(value):
    return base64.b64encode(json.dumps(value).encode()).decode()


def patch(*operations):
    return {"patchType": "JSONPatch", "patch": encoded(operations)}


def add(path, value):
    return {"op": "add", "path": path, "value": value}


def answering(**response):
    return lambda review: reply(review, **response)


def named(name="m", **metadata):
    return {"metadata": {"name": name, **metadata}}


def outcome(answer):
    return answer.code, answer.body.get("reason")


def requests(hook):
    return [received.review["request"] for received in hook.received]


@pytest.fixture
def new_hook(tmp_path_factory):
    started = []

    def start(answer=reply, **options):
        started.append(WebhookServer(tmp_path_factory.mktemp("hook"), answer, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def hook(new_hook):
    return new_hook()


@pytest.fixture
def maps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


def configuration(name, namespace, hook, **fields):
    webhook = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "clientConfig": hook.client_config,
        "rules": [rule()],
    }
    return named(name) | {"webhooks": [webhook | fields]}


@pytest.fixture
def install(api, namespace):
    """Adds a webhook for this test's namespace alone, after those added before."""
    installed = []

    def create(phase, hook, **fields):
        name, path = f"{namespace}-{len(installed)}", CONFIGURATIONS.format(phase)
        api.must("POST", path, configuration(name, namespace, hook, **fields))
        installed.append(f"{path}/{name}")

    yield create
    for path in installed:
        api.must("DELETE", path)


def test_a_webhook_is_told_about_each_write(api, namespace, maps, hook, install):
    install("validating", hook, rules=[rule(operations="*")], sideEffects="NoneOnDryRun")

    api.must("POST", f"{maps}?dryRun=All&fieldManager=me", named())
    api.must("POST", maps, named())
    api.must("PATCH", f"{maps}/m", {"data": {"a": "b"}})
    api.must("DELETE", f"{maps}/m", {"propagationPolicy": "Background"})

    tried, created, updated, deleted = requests(hook)
    kind = {"group": "", "version": "v1", "kind": "ConfigMap"}
    resource = {"group": "", "version": "v1", "resource": "configmaps"}
    assert tried.pop("uid") != created["uid"]
    assert tried.pop("userInfo")["username"]
    assert tried.pop("object")["metadata"]["uid"]
    assert tried == {
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "name": "m",
        "namespace": namespace,
        "operation": "CREATE",
        "oldObject": None,
        "dryRun": True,
        "options": {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1", "dryRun": ["All"], "fieldManager": "me"},
    }
    assert created["dryRun"] is False
    assert (updated["options"]["kind"], updated["object"]["data"]) == ("UpdateOptions", {"a": "b"})
    assert "data" not in updated["oldObject"]
    assert (deleted["object"], deleted["oldObject"]["kind"]) == (None, "ConfigMap")
    assert deleted["options"]["propagationPolicy"] == "Background"


@pytest.mark.parametrize("phase", ["mutating", "validating"])
def test_a_denial_carries_the_webhooks_status_and_warnings(api, maps, hook, install, phase):
    install(phase, hook, failurePolicy="Ignore")
    details = {"causes": [{"field": "data"}]}
    for status, expected, ending in [
        (None, (400, None), " without explanation"),
        ({"code": 200, "reason": "Odd"}, (400, "Odd"), ": Odd"),
        ({"code": 422, "reason": "Invalid", "message": "no", "details": details}, (422, "Invalid"), ": no"),
    ]:
        hook.answer = answering(allowed=False, status=status, warnings=["careful"])
        answer = api.post(maps, named())

        assert outcome(answer) == expected
        assert answer.body["message"] == f'admission webhook "check.example.com" denied the request{ending}'
        assert answer.headers.get_all("Warning") == ['299 - "careful"']
    assert answer.body["details"] == details
    assert api.get(f"{maps}/m").code == 404


FAILED_CALLS = {
    "wrong uid": answering(uid="other"),
    "wrong kind": lambda review: reply(review) | {"kind": "Status"},
    "no response": lambda review: review,
    "wrong type": answering(allowed="yes"),
    "not JSON": lambda review: Raw([b"<html>"]),
    "server error": lambda review: Raw([json.dumps(reply(review)).encode()], 500),
    "patch without type": answering(patch=encoded([])),
    "type without patch": answering(patchType="JSONPatch"),
    "unknown patch type": answering(patchType="Merge", patch=encoded([add("/data", {})])),
    "patch not base64": answering(patchType="JSONPatch", patch="[]"),
    "patch not a list": answering(patchType="JSONPatch", patch=encoded({"data": {}})),
}


@pytest.mark.parametrize("phase", ["mutating", "validating"])
@pytest.mark.parametrize(("policy", "expected"), [("Fail", (500, "InternalError")), ("Ignore", (201, None))])
def test_a_bad_reply_is_left_to_the_failure_policy(api, maps, hook, install, phase, policy, expected):
    install(phase, hook, failurePolicy=policy)
    outcomes = {}
    for fault, hook.answer in FAILED_CALLS.items():
        outcomes[fault] = outcome(api.post(f"{maps}?dryRun=All", named()))

    assert outcomes == dict.fromkeys(FAILED_CALLS, expected)


@pytest.mark.parametrize("fault", ["slow", "down", "certificate", "patch from a validator", "redirect", "huge reply"])
def test_a_failed_call_refuses_the_write(api, maps, hook, new_hook, install, fault):
    other = new_hook()
    bundle = (other if fault == "certificate" else hook).ca_bundle
    install("validating", hook, timeoutSeconds=1, clientConfig=hook.client_config | {"caBundle": bundle})
    hook.answer = {
        "slow": lambda review: hook.closed.wait(),
        "patch from a validator": answering(**patch(add("/data", {}))),
        "redirect": lambda review: Raw(code=307, headers={"Location": other.client_config["url"]}),
        "huge reply": lambda review: Raw([b" " * 2**20] * 8 + [json.dumps(reply(review)).encode()]),
    }.get(fault, reply)
    if fault == "down":
        hook.close()

    answer = api.post(maps, named())

    assert outcome(answer) == (500, "InternalError")
    assert 'failed calling webhook "check.example.com"' in answer.body["message"]
    assert (api.get(f"{maps}/m").code, other.received) == (404, [])


def test_a_patch_that_cannot_be_used_is_never_ignored(api, maps, hook, install):
    api.must("POST", maps, named("old"))
    install("mutating", hook, failurePolicy="Ignore", rules=[rule(operations="*")])
    for operation, code in [
        ({"op": "remove", "path": "/nothing"}, 500),
        (add("/data", 7), 500),
        (add("/metadata/namespace", "default"), 400),
        (add("/data", {"bad key": ""}), 422),
    ]:
        hook.answer = answering(**patch(operation))
        assert api.post(maps, named()).code == code, operation
    assert api.delete(f"{maps}/old").code == 500


def test_a_patch_may_leave_only_the_nulls_that_a_custom_schema_allows(api, namespace, hook, install):
    group, text = f"{namespace}.example.com", {"type": "string"}
    fields = {"plain": text, "open": text | {"nullable": True}, "filled": text | {"default": "a"}}
    part = {"type": "object", "properties": fields}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": part, "status": part}}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}, "schema": schema}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Pen", "plural": "pens"}, "versions": [version]}
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    api.must("POST", definitions, named(f"pens.{group}") | {"spec": spec})
    pens, pen = f"/apis/{group}/v1/namespaces/{namespace}/pens", named() | {"apiVersion": f"{group}/v1", "kind": "Pen"}
    eventually(lambda: api.get(pens).code == 200)
    install("mutating", hook, failurePolicy="Ignore", rules=[rule("pens", group=group)])

    hook.answer = answering(**patch(add("/spec", {"plain": None})))
    refused = api.post(pens, pen)
    hook.answer = answering(**patch(add("/spec", {"open": None, "filled": None}), add("/status", {"plain": None})))

    assert outcome(refused) == (422, "Invalid")
    assert 'spec.plain in body must be of type string: "null"' in refused.body["message"]
    assert api.must("POST", pens, pen)["spec"] == {"open": None, "filled": "a"}
    api.must("DELETE", f"{definitions}/pens.{group}")


def test_patches_apply_in_order_and_the_next_webhook_sees_defaults(api, namespace, new_hook, install):
    first = new_hook(answering(**patch(add("/spec/ports", [{"port": 80}]), add("/unknown", 1))))
    second = new_hook(answering(**patch(add("/spec/ports/0/name", "web"))))
    for hook in (first, second):
        install("mutating", hook, rules=[rule("services")])

    created = api.must("POST", f"/api/v1/namespaces/{namespace}/services", named() | {"spec": {"clusterIP": "None"}})

    assert requests(second)[0]["object"]["spec"]["ports"][0]["protocol"] == "TCP"
    assert created["spec"]["ports"] == [{"name": "web", "port": 80, "protocol": "TCP", "targetPort": 80}]
    assert "unknown" not in created


def test_a_webhook_is_reinvoked_once_if_it_asks_and_the_object_changed_after_it(api, maps, new_hook, install):
    hooks = [new_hook(), new_hook(), new_hook(answering(**patch(add("/data", {"a": "b"})))), new_hook()]
    for hook, policy in zip(hooks, ["IfNeeded", "Never", "IfNeeded", "IfNeeded"], strict=True):
        install("mutating", hook, reinvocationPolicy=policy)

    api.must("POST", maps, named())
    assert [len(hook.received) for hook in hooks] == [2, 1, 1, 1]
    assert requests(hooks[0])[1]["object"]["data"] == {"a": "b"}

    hooks[2].answer = answering(**patch())
    api.must("POST", maps, named("settled"))
    assert [len(hook.received) for hook in hooks] == [3, 2, 2, 2]


def test_built_in_plugins_run_again_after_a_patch(api, namespace, hook, install):
    hook.answer = answering(**patch({"op": "remove", "path": "/metadata/finalizers"}))
    install("mutating", hook, rules=[rule("persistentvolumeclaims")])
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}

    path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims?dryRun=All"
    created = api.must("POST", path, named() | {"spec": spec})

    assert (created["metadata"]["finalizers"], len(hook.received)) == (["kubernetes.io/pvc-protection"], 1)


def test_an_equivalent_version_is_converted_both_ways(api, namespace, new_hook, install):
    exact, equivalent = new_hook(), new_hook(answering(**patch(add("/spec/targetCPUUtilizationPercentage", 42))))
    rules = [rule("horizontalpodautoscalers", group="autoscaling")]
    install("mutating", exact, rules=rules, matchPolicy="Exact")
    install("mutating", equivalent, rules=rules)
    spec = {"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "d"}}

    path = f"/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers"
    created = api.must("POST", path, named() | {"spec": spec})

    (request,) = requests(equivalent)
    assert (request["kind"]["version"], request["requestKind"]["version"]) == ("v1", "v2")
    assert request["object"]["apiVersion"] == "autoscaling/v1"
    assert created["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"] == 42
    assert not exact.received


def test_rules_and_selectors_choose_the_writes(api, namespace, maps, hook, install):
    rules = [rule(operations="UPDATE"), rule(scope="Cluster"), rule("services/status", "*")]
    install("validating", hook, rules=rules, objectSelector={"matchLabels": {"watched": ""}})
    services, labelled = f"/api/v1/namespaces/{namespace}/services", named(labels={"watched": ""})

    for path in (maps, f"/api/v1/namespaces/{api.create_namespace()}/configmaps"):
        api.must("POST", path, labelled)
        api.must("PATCH", f"{path}/m", {"metadata": {"labels": None}})
        api.must("PATCH", f"{path}/m", {"data": {"a": "b"}})
    api.must("POST", services, labelled | {"spec": {"clusterIP": "None"}})
    api.must("PATCH", f"{services}/m/status", {"status": {}})

    seen = [(each["operation"], each["resource"]["resource"], each.get("subResource")) for each in requests(hook)]
    assert seen == [("UPDATE", "configmaps", None), ("UPDATE", "services", "status")]


@pytest.mark.parametrize(("policy", "on_error"), [("Fail", 403), ("Ignore", 201)])
def test_match_conditions_skip_a_webhook(api, maps, hook, install, policy, on_error):
    hook.answer = answering(allowed=False)
    expressions = {
        "mode": "object.data.mode == 'strict'",
        "name": "request.name != 'draft' && oldObject == null",
        "user": "authorizer.requestResource.check('get').allowed()",
    }
    conditions = [{"name": name, "expression": expression} for name, expression in expressions.items()]
    install("validating", hook, failurePolicy=policy, matchConditions=conditions)

    assert api.post(maps, named() | {"data": {"mode": "strict"}}).code == 400
    assert api.post(maps, named("lax") | {"data": {"mode": "lax"}}).code == 201
    assert api.post(maps, named("draft")).code == 201
    assert api.post(maps, named()).code == on_error


def test_an_older_review_needs_no_uid_or_patch_type(api, maps, hook, install):
    hook.answer = lambda review: {"response": {"allowed": True, "patch": encoded([add("/data", {"a": "b"})])}}
    install("mutating", hook, admissionReviewVersions=["v9", "v1beta1", "v1"])

    assert api.must("POST", maps, named())["data"] == {"a": "b"}
    assert hook.received[0].review["apiVersion"] == "admission.k8s.io/v1beta1"


def test_validating_webhooks_are_called_together(api, maps, hook, install):
    both = threading.Barrier(2, timeout=PATIENCE_SECONDS)
    hook.answer = lambda review: reply(review, warnings=[str(both.wait())])
    install("validating", hook)
    install("validating", hook)

    answer = api.post(maps, named())

    assert (answer.code, sorted(answer.headers.get_all("Warning"))) == (201, ['299 - "0"', '299 - "1"'])


def test_no_error_quotes_a_secret(api, namespace, hook, install):
    condition = {"name": "lookup", "expression": "request.name == 'm' || object.data[object.data.key] == ''"}
    install("mutating", hook, rules=[rule("secrets")], matchConditions=[condition])
    path, value = f"/api/v1/namespaces/{namespace}/secrets", base64.b64encode(SECRET.encode()).decode()
    answers = [api.post(path, named("other") | {"data": {"key": value}})]
    for response in ({"uid": value}, patch(add("/immutable", value)), patch({"op": "remove", "path": f"/{value}"})):
        hook.answer = answering(**response)
        answers.append(api.post(path, named() | {"data": {"key": value}}))

    assert [answer.code for answer in answers] == [403, 500, 500, 500]
    assert not any(value.encode() in answer.raw for answer in answers)


def test_a_service_is_found_through_the_setting_and_calls_are_audited(start_server, new_hook, tmp_path):
    hook, log = new_hook(answering(auditAnnotations={"seen": "yes"}), names=["hook.tools.svc"]), tmp_path / "audit"
    api = start_server("--webhook-services", f"tools/hook={hook.address}", "--audit-log", str(log)).api
    for name in ("hook", "unknown"):
        config = {"service": {"namespace": "tools", "name": name, "path": "/check"}, "caBundle": hook.ca_bundle}
        body = configuration(name, "default", hook, clientConfig=config, failurePolicy="Ignore")
        api.must("POST", CONFIGURATIONS.format("mutating"), body)

    audit_id = api.post("/api/v1/namespaces/default/configmaps", named()).headers["Audit-Id"]

    assert [received.path for received in hook.received] == ["/check?timeout=10s"]
    *_, line = eventually(lambda: [line for line in log.read_text().splitlines() if audit_id in line])
    annotations = json.loads(line)["annotations"]
    assert annotations["check.example.com/seen"] == "yes"
    assert annotations["failed-open.mutation.webhook.admission.k8s.io/round_0_index_1"] == "check.example.com"
    assert json.loads(annotations["mutation.webhook.admission.k8s.io/round_0_index_0"])["mutated"] is False


def send(server, method, path, body):
    with Api(server.kubeconfig) as api:
        return api.request(method, path, body).code


@pytest.mark.slow
def test_a_hundred_calls_can_be_under_way_at_once(server, maps, hook, install):
    everyone = threading.Barrier(100, timeout=PATIENCE_SECONDS)
    hook.answer = lambda review: reply(review, allowed=everyone.wait() >= 0)
    install("validating", hook, timeoutSeconds=30)

    with ThreadPoolExecutor(100) as pool:
        codes = pool.map(send, repeat(server), repeat("POST"), repeat(maps), [named(f"m{n}") for n in range(100)])
        assert list(codes) == [201] * 100


@pytest.mark.slow
def test_requests_that_wait_on_threads_do_not_fill_the_pool(start_server, hook):
    server, released, maps = start_server(), threading.Event(), "/api/v1/namespaces/default/configmaps"
    server.api.must("POST", maps, named())
    hook.answer = lambda review: released.wait(PATIENCE_SECONDS) and reply(review)
    body = configuration("slow", "default", hook, rules=[rule(operations="DELETE")], timeoutSeconds=30)
    server.api.must("POST", CONFIGURATIONS.format("validating"), body)

    with ThreadPoolExecutor(MORE_THAN_THE_POOL) as pool:  # A collection delete runs on a thread.
        held = [pool.submit(send, server, "DELETE", f"{maps}?dryRun=All", None) for _ in range(MORE_THAN_THE_POOL)]
        eventually(lambda: len(hook.received) == len(held))
        assert server.api.delete("/api/v1/namespaces/default/secrets").code == 200
        assert not any(each.done() for each in held)
        released.set()
        assert {each.result() for each in held} == {200}


def test_a_retry_that_waits_for_a_webhook_gives_up_its_turn(start_server, hook):
    server, maps = start_server(), "/api/v1/namespaces/default/configmaps"
    api = server.api
    api.must("POST", maps, named())
    released, calls = threading.Event(), {"slow": count(), "quick": count()}

    def answer(review):
        writer = review["request"]["options"].get("fieldManager")
        if writer and next(calls[writer]) == 0:  # makes the first attempt lose its race
            send(server, "PATCH", f"{maps}/m", {"data": {"rival": writer}})
        elif writer == "slow":
            released.wait(PATIENCE_SECONDS)
        return reply(review)

    hook.answer = answer
    body = configuration("slow", "default", hook, rules=[rule(operations="UPDATE")], timeoutSeconds=30)
    api.must("POST", CONFIGURATIONS.format("validating"), body)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(send, server, "PATCH", f"{maps}/m?fieldManager=slow", {"data": {"slow": ""}})
        eventually(lambda: len(hook.received) == 3)
        api.must("PATCH", f"{maps}/m?fieldManager=quick", {"data": {"quick": ""}})
        assert not slow.done()
        released.set()
        assert slow.result() == 200
    assert set(api.must("GET", f"{maps}/m")["data"]) == {"rival", "slow", "quick"}
