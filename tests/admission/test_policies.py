"""What recorded cases cannot show of admission policies: audit records, limits, and the care taken of Secrets."""

import base64
import json

import pytest

from tests.support.waiting import eventually

GROUP = "/apis/admissionregistration.k8s.io/v1"
POLICIES, BINDINGS = f"{GROUP}/validatingadmissionpolicies", f"{GROUP}/validatingadmissionpolicybindings"
ENCODED = base64.b64encode(b"hunter2").decode()


def enforce(api, namespace, actions=("Deny",), reference=None, **spec):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps", "secrets"], "operations": ["CREATE"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    spec["matchConstraints"] = {"namespaceSelector": here, "resourceRules": [rule]}
    api.must("POST", POLICIES, {"metadata": {"name": namespace}, "spec": spec})
    bound = {"policyName": namespace, "validationActions": list(actions), "paramRef": reference}
    api.must("POST", BINDINGS, {"metadata": {"name": namespace}, "spec": bound})


def create(api, namespace, resource="configmaps", **data):
    return api.post(f"/api/v1/namespaces/{namespace}/{resource}", {"metadata": {"name": "m"}, "data": data})


@pytest.fixture(autouse=True)
def _no_policy_is_left(api, namespace):
    yield
    for collection in (BINDINGS, POLICIES):
        api.delete(f"{collection}/{namespace}")


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param({"validations": [{"expression": "{'a': true}[object.data.key]"}]}, id="as-a-key"),
        pytest.param({"validations": [{"expression": "quantity(object.data.key).isInteger()"}]}, id="parsed"),
        pytest.param(
            {
                "variables": [{"name": "v", "expression": "object.data.key"}],
                "validations": [{"expression": "{'a': true}[variables.v]"}],
            },
            id="through-a-variable",
        ),
        pytest.param(
            {
                "matchConditions": [{"name": "c", "expression": "{'a': true}[object.data.key]"}],
                "validations": [{"expression": "true"}],
            },
            id="in-a-match-condition",
        ),
    ],
)
def test_an_evaluation_error_does_not_quote_a_secret(api, namespace, spec):
    enforce(api, namespace, **spec)

    reply = create(api, namespace, "secrets", key=ENCODED)

    assert reply.code == 422
    assert "withheld" in reply.body["message"]
    assert ENCODED.encode() not in reply.raw


def test_an_evaluation_error_does_not_quote_a_secret_parameter(api, namespace):
    assert create(api, namespace, "secrets", key=ENCODED).code == 201
    enforce(
        api,
        namespace,
        reference={"name": "m", "parameterNotFoundAction": "Deny"},
        paramKind={"apiVersion": "v1", "kind": "Secret"},
        validations=[{"expression": "object.data[params.data.key] == ''"}],
    )

    reply = create(api, namespace, a="b")

    assert reply.code == 422
    assert "withheld" in reply.body["message"]
    assert ENCODED.encode() not in reply.raw


@pytest.mark.parametrize(("failure_policy", "code"), [("Fail", 422), ("Ignore", 201)])
def test_an_expression_over_its_budget_follows_the_failure_policy(api, namespace, failure_policy, code):
    quadratic = "object.data.all(a, object.data.all(b, a != '' && b != ''))"
    enforce(api, namespace, failurePolicy=failure_policy, validations=[{"expression": quadratic}])

    reply = create(api, namespace, **{f"k{n}": "" for n in range(2000)})

    assert reply.code == code
    assert (b"cost limit exceeded" in reply.raw) == (code == 422)


def test_variables_cannot_double_without_end(api, namespace):
    doubled = [{"name": f"v{n + 1}", "expression": f"variables.v{n} + variables.v{n}"} for n in range(40)]
    variables = [{"name": "v0", "expression": "'0123456789'"}, *doubled]
    enforce(api, namespace, variables=variables, validations=[{"expression": "variables.v40 != ''"}])

    reply = create(api, namespace)

    assert reply.code == 422
    assert "cost limit exceeded" in reply.body["message"]


def test_a_warning_stays_text_in_its_header(api, namespace):
    enforce(api, namespace, ["Warn"], validations=[{"expression": "false", "messageExpression": "'' + object.data.a"}])

    reply = create(api, namespace, a='say "no"\x00\x1b')

    assert reply.code == 201
    (warning,) = reply.headers.get_all("Warning")
    assert r"say \"no\"" in warning
    assert warning.isprintable()


def test_a_policy_reports_the_generation_that_was_seen(api, namespace):
    enforce(api, namespace, validations=[{"expression": "true"}])
    api.must("PATCH", f"{POLICIES}/{namespace}", {"spec": {"failurePolicy": "Ignore"}})

    assert eventually(lambda: api.must("GET", f"{POLICIES}/{namespace}")["status"].get("observedGeneration") == 2)


def test_audited_failures_and_annotations_reach_the_audit_log(start_server, tmp_path):
    log = tmp_path / "audit.log"
    api = start_server("--audit-log", str(log)).api
    enforce(
        api,
        "default",
        ["Audit"],
        validations=[{"expression": "true"}, {"expression": "false", "message": "not so"}],
        auditAnnotations=[
            {"key": "a", "valueExpression": "string(object.data.a)"},
            {"key": "none", "valueExpression": "null"},
        ],
    )

    reply = create(api, "default", a="b")

    assert reply.code == 201
    line = eventually(lambda: next((x for x in log.read_text().splitlines() if reply.headers["Audit-Id"] in x), None))
    annotations = json.loads(line)["annotations"]
    assert annotations["default/a"] == "b"
    assert "default/none" not in annotations
    names = {"policy": "default", "binding": "default"}
    assert json.loads(annotations["validation.policy.admission.k8s.io/validation_failure"]) == [
        {"message": "not so", **names, "expressionIndex": 1, "validationActions": ["Audit"]}
    ]


def test_a_match_condition_of_a_webhook_can_ask_the_authorizer(api, namespace):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}
    configurations = f"{GROUP}/validatingwebhookconfigurations"
    webhook = {
        "name": "unreached.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": namespace, "name": "unreached"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [rule],
        "matchConditions": [{"name": "c", "expression": "!authorizer.requestResource.check('skip').allowed()"}],
    }
    api.must("POST", configurations, {"metadata": {"name": namespace}, "webhooks": [webhook]})
    try:
        assert create(api, namespace).code == 201
    finally:
        api.must("DELETE", f"{configurations}/{namespace}")
