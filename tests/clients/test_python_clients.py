"""The official client, kr8s and lightkube, given nothing but the kubeconfig."""

import kr8s
import kubernetes
import lightkube
import pytest
from kubernetes.stream import stream
from lightkube.models.meta_v1 import ObjectMeta
from lightkube.resources.core_v1 import ConfigMap

POD = {"metadata": {"name": "web"}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}}


@pytest.fixture
def official(server):
    with kubernetes.config.new_client_from_config(str(server.kubeconfig)) as client:
        yield client


def test_the_official_client_writes_and_watches_typed_objects(official, namespace):
    core = kubernetes.client.CoreV1Api(official)
    since = core.create_namespaced_pod(namespace, POD).metadata.resource_version
    core.patch_namespaced_pod("web", namespace, {"spec": {"containers": [{"name": "app", "image": "app:2"}]}})

    events = kubernetes.watch.Watch().stream(
        core.list_namespaced_pod, namespace, resource_version=since, timeout_seconds=30
    )
    event = next(events)
    events.close()

    assert (event["type"], event["object"].spec.containers[0].image) == ("MODIFIED", "app:2")
    assert kubernetes.client.VersionApi(official).get_code().minor == "34"


def test_the_official_client_is_told_why_exec_fails(official, namespace):
    core = kubernetes.client.CoreV1Api(official)
    core.create_namespaced_pod(namespace, POD)

    with pytest.raises(kubernetes.client.ApiException, match="no containers run"):
        stream(core.connect_get_namespaced_pod_exec, "web", namespace, command=["ls"], stdout=True)


def test_kr8s_finds_a_pod_by_short_name_and_label_and_deletes_it(server, namespace):
    cluster = kr8s.api(kubeconfig=str(server.kubeconfig))
    pod = kr8s.objects.Pod(POD, namespace=namespace, api=cluster)
    pod.create()
    pod.label(tier="front")

    assert [found.name for found in cluster.get("po", namespace=namespace, label_selector="tier=front")] == ["web"]

    pod.delete()
    assert not pod.exists()


def test_lightkube_applies_and_meets_another_manager(server, namespace):
    client = lightkube.Client(lightkube.KubeConfig.from_file(server.kubeconfig), namespace=namespace)

    def apply(manager, colour, force=False):
        settings = ConfigMap(metadata=ObjectMeta(name="settings"), data={"colour": colour})
        return client.apply(settings, field_manager=manager, force=force)

    apply("first", "red")
    with pytest.raises(lightkube.ApiError) as refusal:
        apply("second", "blue")
    forced = apply("second", "blue", force=True)

    assert refusal.value.status.code == 409
    assert forced.data == {"colour": "blue"}
    assert [entry.manager for entry in forced.metadata.managedFields] == ["second"]
