from tests.support.webhook_server import WebhookServer

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


def test_a_write_of_any_size_calls_a_webhook_once(api, namespace, tmp_path):
    calls, maps = [], f"/api/v1/namespaces/{namespace}/configmaps"

    def answer(review):
        calls.append((review["request"]["operation"], review["request"]["name"]))
        # The patch is [{"op":"add","path":"/data/b","value":""}].
        patch = {"patchType": "JSONPatch", "patch": "W3sib3AiOiJhZGQiLCJwYXRoIjoiL2RhdGEvYiIsInZhbHVlIjoiIn1d"}
        return review | {"response": {"uid": review["request"]["uid"], "allowed": True, **patch}}

    with WebhookServer(tmp_path, answer) as hook:
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}
        webhook = {"name": "once.example.com", "clientConfig": hook.client_config, "rules": [rule]}
        webhook |= {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
        webhook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        api.must("POST", CONFIGURATIONS, {"metadata": {"name": namespace}, "webhooks": [webhook]})
        sizes = (1, 9, 12, 18, 40)
        for size in sizes:
            api.must("POST", maps, {"metadata": {"name": f"k{size}"}, "data": {"a": "x" * 1000 * size}})
            api.must("PATCH", f"{maps}/k{size}", {"metadata": {"labels": {"c": "d"}}})
        api.must("DELETE", f"{CONFIGURATIONS}/{namespace}")
    assert calls == [(operation, f"k{size}") for size in sizes for operation in ("CREATE", "UPDATE")]
