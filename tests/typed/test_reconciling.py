"""What the server does around a typed reconciler, finalizer and schedule."""

from datetime import datetime

from tests.support.waiting import eventually
from tests.typed.stores import path, ready, runs, settle, store


def cards(api, namespace):
    found = api.must("GET", f"/api/v1/namespaces/{namespace}/configmaps")["items"]
    return {each["metadata"]["name"]: each for each in found if each["metadata"]["name"] != "kube-root-ca.crt"}


def test_the_status_is_written_with_ready_and_that_write_wakes_nothing(api, namespace, journal, kubectl):
    api.must("POST", path(namespace), store(storageGb=5, labels={"street": "high"}))
    settle(api)

    status = api.must("GET", path(namespace, "a"))["status"]
    assert (status["host"], status["neighbours"], status["observedGeneration"]) == ("a.internal", 1, 1)
    assert ready(api, namespace).items() >= {"status": "True", "reason": "Reconciled", "observedGeneration": 1}.items()
    assert runs(journal, namespace) == ["provision"]
    assert kubectl("get", "st").split()[:7] == ["NAME", "STORAGE", "READY", "AGE", "a", "5", "True"]
    assert "It is there" in kubectl("events", "--for", "store/a")


def test_a_change_moves_the_observed_generation_and_not_the_time_of_the_transition(api, namespace):
    api.must("POST", path(namespace), store())
    settle(api)
    status = api.must("GET", path(namespace, "a"))["status"]
    status["conditions"][0]["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    api.must("PATCH", path(namespace, "a/status"), {"status": status})

    api.must("PATCH", path(namespace, "a"), {"spec": {"storageGb": 2}})
    settle(api)

    assert (
        ready(api, namespace).items() >= {"observedGeneration": 2, "lastTransitionTime": "2020-01-01T00:00:00Z"}.items()
    )


def test_a_status_that_someone_else_changes_is_put_right(api, namespace):
    api.must("POST", path(namespace), store())
    settle(api)

    api.must("PATCH", path(namespace, "a/status"), {"status": {"host": "elsewhere"}})
    settle(api)

    assert api.must("GET", path(namespace, "a"))["status"]["host"] == "a.internal"


def test_a_ready_condition_that_the_reconciler_sets_stays_on_every_run(api, namespace, journal):
    api.must("POST", path(namespace), store(outcome="waiting"))
    settle(api)
    api.must("PATCH", path(namespace, "a"), {"metadata": {"labels": {"again": "yes"}}})
    settle(api)

    assert runs(journal, namespace) == ["provision"] * 2
    assert ready(api, namespace).items() >= {"status": "False", "reason": "Starting"}.items()


def test_an_exception_is_shown_and_tried_again(api, namespace, journal):
    api.must("POST", path(namespace), store(outcome="error"))

    eventually(lambda: len(runs(journal, namespace)) >= 3)
    assert ready(api, namespace).items() >= {"status": "False", "message": "the disk is away"}.items()
    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": "ok"}})
    settle(api)
    assert ready(api, namespace)["status"] == "True"


def test_a_terminal_error_waits_for_a_change_even_through_a_sweep(api, namespace, journal):
    api.must("POST", path(namespace), store(outcome="terminal"))
    settle(api)
    definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/stores.typed.dev"
    api.must("PATCH", definition, {"metadata": {"labels": {"touched": namespace}}})  # It brings every key.
    settle(api)
    assert runs(journal, namespace) == ["provision"]
    assert ready(api, namespace).items() >= {"reason": "TerminalError", "message": "this cannot work"}.items()

    api.must("PATCH", path(namespace, "a"), {"metadata": {"annotations": {"retry": "1"}}})
    settle(api)
    assert runs(journal, namespace) == ["provision"] * 2


def test_owned_objects_are_put_back_and_deleted_once_no_longer_declared(api, namespace):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    owner = api.must("POST", path(namespace), store(cards=["one", "two"]))["metadata"]
    reference = {"apiVersion": "typed.dev/v1", "kind": "Store", "name": "a", "uid": owner["uid"], "controller": True}
    api.must("POST", maps, {"metadata": {"name": "by-hand", "ownerReferences": [reference]}})
    settle(api)
    api.must("PATCH", f"{maps}/one", {"data": {"a": "2"}})
    api.must("DELETE", f"{maps}/two")
    settle(api)
    assert [cards(api, namespace)[name]["data"] for name in ("one", "two")] == [{"a": "1"}] * 2

    api.must("PATCH", path(namespace, "a"), {"spec": {"cards": ["two"]}})
    settle(api)
    assert set(cards(api, namespace)) == {"two", "by-hand"}

    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": "terminal"}})
    settle(api)
    assert set(cards(api, namespace)) == {"two", "by-hand"}


def test_an_object_that_someone_else_made_is_not_taken_over(api, namespace):
    api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": "one"}, "data": {"a": "mine"}})
    api.must("POST", path(namespace), store(cards=["one"]))

    assert ready(api, namespace)["message"] == "the ConfigMap one already exists, and does not belong to this Store"
    api.must("DELETE", path(namespace, "a"))
    settle(api)
    assert cards(api, namespace)["one"]["data"] == {"a": "mine"}


def test_a_finalizer_that_gives_up_holds_the_object_until_it_changes(api, namespace, journal):
    api.must("POST", path(namespace), store(outcome="terminal"))
    settle(api)
    api.must("DELETE", path(namespace, "a"))
    settle(api)
    assert api.must("GET", path(namespace, "a"))["metadata"]["finalizers"] == ["typed.dev/finalizer"]

    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": "ok"}})
    settle(api)
    assert api.get(path(namespace, "a")).code == 404
    assert runs(journal, namespace) == ["provision", "drop", "drop"]


def test_a_schedule_runs_once_for_each_time(api, journal):
    clocks = "/apis/typed.dev/v1/clocks"
    created = api.must("POST", clocks, {"apiVersion": "typed.dev/v1", "kind": "Clock", "metadata": {"name": "c"}})
    definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clocks.typed.dev"
    for turn in range(1, 3):
        eventually(lambda turn=turn: len(runs(journal, "", "c")) >= turn)
        api.must("PATCH", definition, {"metadata": {"labels": {"touched": str(turn)}}})  # It brings every key.
    eventually(lambda: len(runs(journal, "", "c")) >= 3)
    api.must("DELETE", f"{clocks}/c")

    times = list(map(datetime.fromisoformat, runs(journal, "", "c")))
    assert times == sorted(set(times))
    assert times[0] > datetime.fromisoformat(created["metadata"]["creationTimestamp"])


def test_as_many_keys_run_at_once_as_the_reconciler_asks_for_and_metrics_show_them(api, namespace, journal):
    names = [f"s{number}" for number in range(9)]
    for name in names:
        api.must("POST", path(namespace), store(name, outcome="slow"))

    try:
        eventually(lambda: 'workqueue_depth{name="stores.typed.dev"} 9.0' in api.must("GET", "/metrics"))
        eventually(lambda: sum(bool(runs(journal, namespace, name)) for name in names) == 8)
    finally:
        (journal / namespace).touch()
    settle(api)
    series = 'controlplane_reconcile_duration_seconds_count{controller="stores.typed.dev"}'
    eventually(lambda: series in api.must("GET", "/metrics"))


def test_an_error_is_shown_without_the_values_of_a_secret(server, api, namespace):
    seed = api.must("POST", path(namespace), store(outcome="leak"))["spec"]["seed"]
    selector = "fieldSelector=reason=ExtensionFailed"

    (event,) = eventually(lambda: api.must("GET", f"/api/v1/namespaces/{namespace}/events?{selector}")["items"])
    message = ready(api, namespace)["message"]
    api.must("DELETE", path(namespace, "a"))

    assert message == 'no login with "[withheld]\\n" and [withheld] at port 47110'
    assert event["message"].endswith(f"ConnectionError: {message}")
    assert "ValueError: [withheld]" in server.transcript
    assert seed not in server.transcript
