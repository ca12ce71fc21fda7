def test_a_write_through_v1_keeps_an_average_target_that_v1_can_only_pad_with_a_zero(api, namespace):
    """Kubernetes reads that zero back as a target, and refuses the write."""
    v1, v2 = (f"/apis/autoscaling/{name}/namespaces/{namespace}/horizontalpodautoscalers" for name in ("v1", "v2"))
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    source = {
        "describedObject": web,
        "metric": {"name": "hits"},
        "target": {"type": "AverageValue", "averageValue": "2k"},
    }
    spec = {
        "scaleTargetRef": web,
        "minReplicas": 1,
        "maxReplicas": 3,
        "metrics": [{"type": "Object", "object": source}],
    }
    api.must("POST", v2, {"metadata": {"name": "web"}, "spec": spec})

    api.must("PATCH", f"{v1}/web", {"spec": {"maxReplicas": 4}})

    assert api.must("GET", f"{v2}/web")["spec"] == spec | {"maxReplicas": 4}
