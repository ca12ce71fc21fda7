from datetime import UTC, datetime, timedelta

from tests.controllers.objects import CONTAINERS, named, path, pod, reference
from tests.support.waiting import eventually

READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def add_budget(api, namespace, app, **bound):
    budgets = path(namespace, "poddisruptionbudgets", group="policy")
    api.must("POST", budgets, named(app) | {"spec": {"selector": {"matchLabels": {"app": app}}, **bound}})
    return f"{budgets}/{app}"


def add_ready_pod(api, namespace, name, **metadata):
    api.must("POST", path(namespace, "pods"), pod(name, labels={"app": "web"}, **metadata))
    api.must("PATCH", path(namespace, "pods", f"{name}/status"), READY)


def add_workload(api, namespace, resource, replicas, **metadata):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": CONTAINERS}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    return api.must("POST", path(namespace, resource, group="apps"), named("web", **metadata) | {"spec": spec})


def wait_for_status(api, budget, **expected):
    eventually(lambda: expected.items() <= api.must("GET", budget)["status"].items())


def test_relabelling_a_pod_updates_the_budget_it_left_and_the_one_it_joined(api, namespace):
    web, db = (add_budget(api, namespace, app, minAvailable=0) for app in ("web", "db"))
    add_ready_pod(api, namespace, "a")
    wait_for_status(api, web, currentHealthy=1, disruptionsAllowed=1)

    api.must("PATCH", path(namespace, "pods", "a"), {"metadata": {"labels": {"app": "db"}}})

    wait_for_status(api, web, currentHealthy=0, expectedPods=0, disruptionsAllowed=0)
    wait_for_status(api, db, currentHealthy=1, expectedPods=1, disruptionsAllowed=1)


def test_a_budget_follows_the_scale_of_the_workload(api, namespace):
    deployment = add_workload(api, namespace, "deployments", 2)
    replica_set = add_workload(
        api, namespace, "replicasets", 1, ownerReferences=[reference(deployment, controller=True)]
    )
    add_ready_pod(api, namespace, "a", ownerReferences=[reference(replica_set, controller=True)])
    budget = add_budget(api, namespace, "web", minAvailable="50%")
    wait_for_status(api, budget, expectedPods=2, desiredHealthy=1)

    api.must("PATCH", path(namespace, "deployments", "web/scale", group="apps"), {"spec": {"replicas": 9}})
    wait_for_status(api, budget, expectedPods=9, desiredHealthy=5)

    api.must("PATCH", path(namespace, "replicasets", "web", group="apps"), {"metadata": {"ownerReferences": None}})
    wait_for_status(api, budget, expectedPods=1, desiredHealthy=1)


def test_a_disrupted_pod_that_is_never_deleted_counts_again_after_two_minutes(api, namespace):
    add_ready_pod(api, namespace, "a")
    budget = add_budget(api, namespace, "web", minAvailable=0)
    wait_for_status(api, budget, currentHealthy=1)
    evicted = datetime.now(UTC) - timedelta(seconds=118)

    status = {"currentHealthy": 0, "disruptedPods": {"a": evicted.isoformat(timespec="seconds")}}
    api.must("PATCH", f"{budget}/status", {"status": status})

    wait_for_status(api, budget, currentHealthy=1, disruptionsAllowed=1)
    assert datetime.now(UTC) - evicted >= timedelta(seconds=119)
    assert "disruptedPods" not in api.must("GET", budget)["status"]


def test_a_budget_that_cannot_be_worked_out_says_why_in_an_event(api, namespace):
    owner = api.must("POST", path(namespace, "configmaps"), named("owner"))
    add_ready_pod(api, namespace, "a", ownerReferences=[reference(owner, controller=True)])

    add_budget(api, namespace, "web", maxUnavailable=1)

    events = path(namespace, "events") + "?fieldSelector=reason=CalculateExpectedPodCountFailed"
    [event] = eventually(lambda: api.must("GET", events)["items"])
    assert (event["type"], event["involvedObject"]["name"]) == ("Warning", "web")
    assert 'ConfigMap "owner"' in event["message"]
