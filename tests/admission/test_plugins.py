import time

from tests.admission.extra import configured
from tests.controllers.objects import claim, named, path

NAMESPACES = "/api/v1/namespaces"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"


def add_class(api, name, annotations):
    api.must("POST", CLASSES, named(name, annotations=annotations) | {"provisioner": "example.com/disk"})


def class_given(api, body):
    created = api.must("POST", path("default", "persistentvolumeclaims") + "?dryRun=All", body)
    return created["spec"].get("storageClassName")


def test_a_claim_gets_the_newest_default_class(start_server):
    api = start_server().api
    add_class(api, "plain", {IS_DEFAULT: "false"})
    assert class_given(api, claim("data")) is None

    add_class(api, "first", {"storageclass.beta.kubernetes.io/is-default-class": "true"})
    assert class_given(api, claim("data")) == "first"

    time.sleep(1)  # Creation times are whole seconds.
    add_class(api, "second", {IS_DEFAULT: "true"})
    assert class_given(api, claim("data")) == "second"


def test_a_claim_that_chose_a_class_or_none_keeps_its_choice(start_server):
    api = start_server().api
    add_class(api, "standard", {IS_DEFAULT: "true"})

    for chosen in ("other", ""):
        body = claim("data")
        body["spec"]["storageClassName"] = chosen
        assert class_given(api, body) == chosen
    assert class_given(api, claim("data", annotations={"volume.beta.kubernetes.io/storage-class": "old"})) is None


def test_the_namespaces_that_cannot_be_deleted_are_a_setting(start_server, tmp_path):
    api = start_server(*configured(tmp_path, {"NamespaceLifecycle": {"immortalNamespaces": ["prod"]}})).api
    api.must("POST", NAMESPACES, named("prod"))

    assert api.delete(f"{NAMESPACES}/prod").code == 403
    assert api.delete(f"{NAMESPACES}/kube-public?dryRun=All").code == 200


def test_a_taken_namespace_name_is_reported_as_such(api, namespace):
    api.must("POST", path(namespace, "configmaps"), named("a"))

    reply = api.post(NAMESPACES, named(namespace))

    assert (reply.code, reply.body["reason"]) == (409, "AlreadyExists")
    assert "being deleted" not in reply.body["message"]
