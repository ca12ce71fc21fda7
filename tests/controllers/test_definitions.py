from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.controllers.definitions import (
    conditions,
    definition,
    establish,
    submit,
    version,
    wait_for_conditions,
    widget,
)
from tests.controllers.objects import HOLD, RELEASE, named, names, path, pod, reference, wait_until_gone
from tests.support.api import Api
from tests.support.waiting import eventually


@pytest.fixture
def group(namespace):
    return f"{namespace}.example.com"


@pytest.fixture
def widgets(namespace, group):
    return path(namespace, "widgets", group=group)


def test_one_of_many_rivals_wins_and_its_deletion_wakes_the_next(server, api, group):
    def enter(number):
        with Api(server.kubeconfig) as own:
            return submit(own, definition(group, f"rivals{number}", names={"singular": f"rival{number}"}))

    def winners():
        eventually(lambda: all(conditions(api, each) for each in rivals))
        return [each for each in rivals if conditions(api, each)["NamesAccepted"] == "NoConflicts"]

    with ThreadPoolExecutor(6) as pool:
        rivals = list(pool.map(enter, range(6)))
    [first] = winners()
    rivals.remove(first)
    assert [conditions(api, each) for each in rivals] == [
        {"NamesAccepted": "ListKindConflict", "Established": "NotAccepted"}
    ] * 5

    api.must("DELETE", first)
    assert len(eventually(winners)) == 1


def test_an_established_kind_keeps_its_names_until_those_it_asks_for_are_free(api, group):
    holder = establish(api, definition(group, names={"shortNames": ["x"]}))
    asker = establish(api, definition(group, "gadgets", "Gadget", {"shortNames": ["g"]}))

    api.must("PATCH", asker, {"spec": {"names": {"shortNames": ["x", "y"]}}})
    wait_for_conditions(api, asker, NamesAccepted="ShortNamesConflict", Established="InitialNamesAccepted")
    assert api.must("GET", asker)["status"]["acceptedNames"]["shortNames"] == ["g"]

    api.must("PATCH", holder, {"spec": {"names": {"shortNames": None}}})
    wait_for_conditions(api, asker, NamesAccepted="NoConflicts")
    assert api.must("GET", asker)["status"]["acceptedNames"]["shortNames"] == ["x", "y"]


@pytest.mark.parametrize(
    ("approval", "reason"), [("https://example.com/1", "ApprovedAnnotation"), ("unapproved, x", "UnapprovedAnnotation")]
)
def test_a_protected_group_reports_its_approval(api, namespace, approval, reason):
    metadata = {"annotations": {"api-approved.kubernetes.io": approval}}
    location = establish(api, definition(f"{namespace}.k8s.io", metadata=metadata))

    assert conditions(api, location)["KubernetesAPIApprovalPolicyConformant"] == reason


def test_deletion_waits_for_the_objects_and_collects_their_dependents(api, namespace, group, widgets):
    location = establish(api, definition(group, metadata={"finalizers": [HOLD]}))
    api.must("POST", widgets, widget(group, "free"))
    held = api.must("POST", widgets, widget(group, "held", finalizers=[HOLD]))
    api.must("POST", path(namespace, "configmaps"), named("dependent", ownerReferences=[reference(held)]))

    api.must("DELETE", location)
    wait_for_conditions(api, location, Terminating="InstanceDeletionInProgress")
    assert names(api, widgets) == ["held"]

    api.must("PATCH", f"{widgets}/held", RELEASE)
    wait_for_conditions(api, location, Terminating="InstanceDeletionCompleted")
    eventually(lambda: api.must("GET", location)["metadata"]["finalizers"] == [HOLD])
    wait_until_gone(api, path(namespace, "configmaps", "dependent"))


def test_a_definition_that_was_never_established_can_be_deleted(api, group):
    establish(api, definition(group))
    loser = submit(api, definition(group, "others", metadata={"finalizers": [HOLD]}))
    wait_for_conditions(api, loser, Established="NotAccepted")

    api.must("DELETE", loser)

    wait_for_conditions(api, loser, Terminating="NeverEstablished")


def test_a_definition_with_no_served_version_takes_its_objects_with_it(api, group, widgets):
    location = establish(api, definition(group))
    owner = api.must("POST", widgets, widget(group))
    dependents = path(owner["metadata"]["namespace"], "configmaps")
    api.must("POST", dependents, named("dependent", ownerReferences=[reference(owner)]))
    api.must("PATCH", location, {"spec": {"versions": [version(served=False)]}})

    api.must("DELETE", location)

    wait_until_gone(api, location)
    wait_until_gone(api, f"{dependents}/dependent")


def force_out(api, location):
    api.must("DELETE", location)
    wait_for_conditions(api, location, Terminating="InstanceDeletionInProgress")
    api.must("PATCH", location, RELEASE)


def test_the_successor_of_a_definition_that_was_forced_out_starts_empty(api, group, widgets):
    location = establish(api, definition(group))
    api.must("POST", widgets, widget(group, finalizers=[HOLD]))
    force_out(api, location)

    establish(api, definition(group))

    assert names(api, widgets) == []


def test_the_objects_of_a_definition_that_was_forced_out_hold_nothing(api, namespace, group, widgets):
    location = establish(api, definition(group))
    owner = api.must("POST", widgets, widget(group, finalizers=[HOLD]))
    api.must("POST", path(namespace, "configmaps"), named("dependent", ownerReferences=[reference(owner)]))
    force_out(api, location)

    wait_until_gone(api, path(namespace, "configmaps", "dependent"))
    api.must("DELETE", f"/api/v1/namespaces/{namespace}")
    wait_until_gone(api, f"/api/v1/namespaces/{namespace}")


def test_clearing_the_conditions_loses_no_object(api, group, widgets):
    location = establish(api, definition(group))
    api.must("POST", widgets, widget(group))

    api.must("PATCH", f"{location}/status", {"status": {"conditions": None}})

    wait_for_conditions(api, location, Established="InitialNamesAccepted")
    assert names(api, widgets) == ["w"]


def test_references_to_a_kind_are_judged_as_soon_as_it_is_established(api, namespace, group):
    absent = reference(widget(group, uid="00000000-0000-0000-0000-000000000001"))
    api.must("POST", path(namespace, "configmaps"), named("dependent", ownerReferences=[absent]))

    establish(api, definition(group))

    wait_until_gone(api, path(namespace, "configmaps", "dependent"))


def test_deleting_a_namespace_deletes_its_custom_objects(api, namespace, group, widgets):
    establish(api, definition(group))
    api.must("POST", widgets, widget(group))

    api.must("DELETE", f"/api/v1/namespaces/{namespace}")

    wait_until_gone(api, f"/api/v1/namespaces/{namespace}")
    assert names(api, f"/apis/{group}/v1/widgets") == []


def test_a_budget_follows_the_scale_of_a_custom_owner(api, namespace, group, widgets):
    location = establish(api, definition(group))
    owner = api.must("POST", widgets, widget(group, spec={"size": 3}))
    controlled = pod("p", labels={"app": "web"}, ownerReferences=[reference(owner, controller=True)])
    api.must("POST", path(namespace, "pods"), controlled)
    budgets = path(namespace, "poddisruptionbudgets", group="policy")
    api.must("POST", budgets, named("b") | {"spec": {"selector": {}, "maxUnavailable": 1}})
    wait_for_conditions(api, f"{budgets}/b", DisruptionAllowed="SyncFailed")

    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    api.must("PATCH", location, {"spec": {"versions": [version(subresources={"scale": scale})]}})
    eventually(lambda: api.must("GET", f"{budgets}/b")["status"]["expectedPods"] == 3)

    api.must("PATCH", f"{widgets}/w", {"spec": {"size": 5}})
    eventually(lambda: api.must("GET", f"{budgets}/b")["status"]["expectedPods"] == 5)
