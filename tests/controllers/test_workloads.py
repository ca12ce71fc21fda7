"""`--simulate-workloads`, with no other program running."""

from datetime import UTC, datetime

import pytest

from controlplane.testing.handle import in_fresh_namespace
from tests.support.server import Server
from tests.support.waiting import eventually
from tests.support.workloads import (
    ANNOTATION,
    CLAIMS,
    Namespace,
    conditions,
    is_serving,
    manifest,
    states_of_pods,
    workload,
)
from tests.test_pytest_plugin import run  # noqa: F401 (a fixture)

REVISION = "deployment.kubernetes.io/revision"


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    # The plugin taints each new node, and no pod would start if the taint stayed.
    flags = ("--simulate-nodes=2", "--simulate-workloads", "--enable-admission-plugins=TaintNodesByCondition")
    with Server(tmp_path_factory.mktemp("workloads"), *flags) as server:
        yield server


@pytest.fixture
def space(simulation, tmp_path):
    with in_fresh_namespace(simulation.kubeconfig, tmp_path) as plane:
        yield Namespace(plane)


def versions(pods):
    return [pod["metadata"].get("annotations", {}).get("version") for pod in pods]


def sizes_by_revision(space):
    return {each["metadata"]["annotations"][REVISION]: each["spec"]["replicas"] for each in space.list("ReplicaSet")}


def living(state):
    return [pod for pod in state.values() if "deletionTimestamp" not in pod["metadata"]]


def test_a_deployment_rolls_out_and_back_within_its_bounds(space):
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}
    space.create(workload("Deployment", "web", replicas=3, strategy=strategy, revisionHistoryLimit=1))

    with states_of_pods(space) as states:
        space.revise("Deployment", "web", "2")
        assert versions(space.list("Pod")) == ["2"] * 3
        space.revise("Deployment", "web", "3", simulate="unready")
        assert sizes_by_revision(space) == {"1": 0, "2": 2, "3": 2}
        space.revise("Deployment", "web", "2")

    assert max(len(living(state)) for state in states) == 4
    assert min(sum(map(is_serving, state.values())) for state in states) == 2
    assert sizes_by_revision(space) == {"3": 0, "4": 3}
    assert conditions(space.get("Deployment", "web")) == {
        "Available=True": "MinimumReplicasAvailable",
        "Progressing=True": "NewReplicaSetAvailable",
    }


def test_a_paused_deployment_only_scales_and_recreate_never_mixes_versions(space):
    space.create(workload("Deployment", "web", strategy={"type": "Recreate"}))
    space.patch("Deployment", "web", {"spec": {"paused": True, "replicas": 2}})
    space.revise("Deployment", "web", "2")
    assert versions(space.list("Pod")) == [None, None]
    assert conditions(space.get("Deployment", "web"))["Progressing=Unknown"] == "DeploymentPaused"

    with states_of_pods(space) as states:
        space.patch("Deployment", "web", {"spec": {"paused": False}})

    assert versions(states[-1].values()) == ["2", "2"]
    assert max(len(set(versions(state.values()))) for state in states) == 1


def test_scaling_in_a_stuck_rollout_keeps_each_versions_share(space):
    space.create(workload("Deployment", "web", replicas=2))
    space.revise("Deployment", "web", "2", simulate="fail")
    assert sizes_by_revision(space) == {"1": 2, "2": 1}

    space.patch("Deployment", "web", {"spec": {"replicas": 7}})

    assert sizes_by_revision(space) == {"1": 6, "2": 3}


@pytest.mark.slow
def test_what_depends_on_time_happens_with_no_further_write(space):
    space.create(
        workload("Deployment", "stuck", "unready", progressDeadlineSeconds=1),
        workload("Deployment", "warming", minReadySeconds=2),
        workload("Deployment", "cold", minReadySeconds=500),
        workload("Job", "late", "run", activeDeadlineSeconds=1),
        workload("Job", "brief", ttlSecondsAfterFinished=1),
    )

    eventually(
        lambda: conditions(space.get("Deployment", "stuck")).get("Progressing=False") == "ProgressDeadlineExceeded"
    )
    eventually(lambda: "Available=True" in conditions(space.get("Deployment", "warming")))
    eventually(lambda: conditions(space.get("Job", "late")).get("Failed=True") == "DeadlineExceeded")
    eventually(lambda: space.names("Job") == ["late"] and not space.list("Pod", app="brief"))
    cold = space.get("Deployment", "cold")["status"]
    assert (cold["readyReplicas"], cold["unavailableReplicas"]) == (1, 1)


@pytest.mark.slow
def test_a_refused_pod_is_reported_and_tried_again(space):
    space.create(manifest("ResourceQuota", "none", hard={"pods": "0"}))
    space.create(workload("Deployment", "web"))

    assert conditions(space.get("Deployment", "web"))["ReplicaFailure=True"] == "FailedCreate"
    assert [each["reason"] for each in space.list("Event")].count("FailedCreate") == 1
    space.delete("ResourceQuota", "none")
    eventually(lambda: list(conditions(space.get("Deployment", "web"))) == ["Available=True", "Progressing=True"])


def test_a_replica_set_adopts_and_releases_by_its_selector(space):
    replica_set = workload("ReplicaSet", "web")
    template = replica_set["spec"]["template"]
    space.create(manifest("Pod", "stray", **template["spec"]) | {"metadata": {"name": "stray", **template["metadata"]}})
    space.create(replica_set)
    assert [pod["metadata"]["ownerReferences"][0]["name"] for pod in space.list("Pod")] == ["web"]

    space.patch("Pod", "stray", {"metadata": {"labels": {"app": "debugged"}}})

    assert "ownerReferences" not in space.get("Pod", "stray")["metadata"]
    assert len(space.list("Pod", app="web")) == 1


def test_a_stateful_set_keeps_order_its_partition_and_its_retention_policy(space):
    retention = {"whenScaled": "Delete", "whenDeleted": "Retain"}
    spec = {"replicas": 3, "volumeClaimTemplates": CLAIMS, "persistentVolumeClaimRetentionPolicy": retention}
    with states_of_pods(space) as states:
        space.create(workload("StatefulSet", "db", updateStrategy={"rollingUpdate": {"partition": 1}}, **spec))
        space.revise("StatefulSet", "db", "2")

    assert versions(space.list("Pod")) == [None, "2", "2"]
    assert all(sum(not is_serving(pod) for pod in state.values()) <= 1 for state in states)
    rolled = (name for state in states for name, pod in state.items() if versions([pod]) == ["2"])
    assert list(dict.fromkeys(rolled)) == ["db-2", "db-1"]
    space.patch("StatefulSet", "db", {"spec": {"replicas": 2}})
    space.delete("StatefulSet", "db")
    assert space.names("PersistentVolumeClaim") == ["data-db-0", "data-db-1"]


def test_only_a_parallel_stateful_set_goes_past_an_unready_pod(space):
    space.create(
        workload("StatefulSet", "ordered", "unready", replicas=2),
        workload("StatefulSet", "parallel", "unready", replicas=2, podManagementPolicy="Parallel"),
    )

    assert space.names("Pod") == ["ordered-0", "parallel-0", "parallel-1"]


@pytest.mark.parametrize(("surge", "fewest"), [(0, 1), pytest.param(1, 2, marks=pytest.mark.slow)])
def test_a_daemon_set_follows_nodes_and_rolls_one_at_a_time(space, surge, fewest):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}}
    space.create(workload("DaemonSet", "agent", updateStrategy=strategy))
    with states_of_pods(space) as states:
        space.revise("DaemonSet", "agent", "2")
    assert versions(states[-1].values()) == ["2", "2"]
    assert min(sum(map(is_serving, state.values())) for state in states) == fewest

    space.patch("DaemonSet", "agent", {"spec": {"template": {"spec": {"nodeSelector": {space.name: "yes"}}}}})
    assert space.list("Pod") == []
    space.patch("Node", "simulated-2", {"metadata": {"labels": {space.name: "yes"}}})
    assert [pod["spec"]["nodeName"] for pod in space.list("Pod")] == ["simulated-2"]


def test_a_job_completes_within_its_parallelism(space):
    with states_of_pods(space) as states:
        space.create(workload("Job", "batch", completions=3, parallelism=2, completionMode="Indexed"))

    job = space.get("Job", "batch")
    assert "Complete=True" in conditions(job)
    assert (job["status"]["succeeded"], job["status"]["completedIndexes"], len(states[-1])) == (3, "0-2", 3)
    assert max(sum(pod["status"]["phase"] != "Succeeded" for pod in state.values()) for state in states) <= 2


@pytest.mark.parametrize(("restart", "failed"), [("Never", 2), ("OnFailure", 1)])
def test_a_job_whose_pods_fail_gives_up(space, restart, failed):
    space.create(workload("Job", "doomed", "fail", restart, backoffLimit=1))

    job = space.get("Job", "doomed")
    assert (conditions(job)["Failed=True"], job["status"]["failed"]) == ("BackoffLimitExceeded", failed)


def test_a_job_is_suspended_resumed_and_deleted_while_it_runs(space):
    space.create(
        workload("Job", "long", "run", parallelism=2), workload("Job", "theirs", managedBy="example.com/queue")
    )
    space.patch("Job", "long", {"spec": {"suspend": True}})
    assert space.list("Pod") == []

    space.patch("Job", "long", {"spec": {"suspend": False}})
    status = space.get("Job", "long")["status"]
    assert (status["active"], status.get("failed")) == (2, None)

    space.delete("Job", "long", propagation_policy="Background")
    assert space.list("Pod") == []
    assert space.get("Job", "theirs")["status"] == {}


def test_endpoints_follow_pods_as_the_annotation_changes(space):
    def ready():
        [subset], [piece] = space.get("Endpoints", "web")["subsets"], space.list("EndpointSlice")
        assert subset["ports"][0]["port"] == piece["ports"][0]["port"] == 8080
        names = [each["targetRef"]["name"] for each in subset["addresses"]]
        assert names == [each["targetRef"]["name"] for each in piece["endpoints"] if each["conditions"]["ready"]]
        return names

    service = manifest("Service", "web", selector={"app": "web"}, ports=[{"port": 80, "targetPort": "http"}])
    space.create(service, workload("Deployment", "web", replicas=2))
    first, second = space.names("Pod")
    for value, expected in (("unready", [second]), ("fail", [second]), (None, [first, second])):
        space.patch("Pod", first, {"metadata": {"annotations": {ANNOTATION: value}}})
        assert ready() == expected

    space.delete("Service", "web")
    assert space.list("Endpoints") == space.list("EndpointSlice") == []


def test_a_service_that_loses_its_selector_keeps_its_endpoints_and_slices(space):
    space.create(manifest("Service", "web", selector={"app": "web"}, ports=[{"port": 80}]))

    space.patch("Service", "web", {"spec": {"selector": None}})

    assert (len(space.list("Endpoints")), len(space.list("EndpointSlice"))) == (1, 1)


def test_a_mistyped_annotation_holds_the_pod_and_says_so(space):
    space.create(workload("Job", "typo", "fial"))

    [event] = [each for each in space.list("Event") if each["reason"] == "InvalidAnnotation"]
    assert 'one of fail, unready, run, not "fial"' in event["message"]
    assert [pod["status"]["phase"] for pod in space.list("Pod")] == ["Pending"]


@pytest.mark.slow
def test_the_controllers_wait_for_the_stock_lease_to_run_out(space):
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    lease = manifest("Lease", "kube-controller-manager", holderIdentity="a", renewTime=now, leaseDurationSeconds=600)
    lease["metadata"]["namespace"] = "kube-system"
    space.create(lease)
    try:
        space.create(workload("Deployment", "web"))
        assert space.list("ReplicaSet") == []
    finally:
        soon = {"renewTime": datetime.now(UTC).isoformat(timespec="microseconds"), "leaseDurationSeconds": 1}
        space.patch("Lease", "kube-controller-manager", {"spec": soon}, namespace="kube-system")

    eventually(lambda: space.list("Pod"))


@pytest.mark.slow
@pytest.mark.parametrize("in_process", [True, False])
def test_the_fixture_simulates_workloads_on_one_node_unless_told_otherwise(run, in_process):  # noqa: F811
    tests = f"""
        import pytest

        @pytest.mark.controlplane(simulate_workloads=True, in_process={in_process})
        def test_it(controlplane):
            controlplane.client.create({workload("DaemonSet", "agent")})
            controlplane.settle(120)
            assert controlplane.client.get("apps/v1", "DaemonSet", "agent")["status"]["numberReady"] == 1
    """

    assert "1 passed" in run(test_it=tests)
