import subprocess
import sys

import pytest

SEARCHES = "/apis/controlplane.internal/v1/searches"
SIZES = {"a": "1Gi", "b": "900Mi", "c": None, "d": "2G", "e": "5", "f": None, "g": "1024Mi"}


@pytest.fixture
def search(api, namespace):
    for name, size in SIZES.items():
        body = {"metadata": {"name": name, "labels": {"set": "x"}}, "data": {"size": size} if size else {}}
        api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", body)
    usual = {"apiVersion": "v1", "resource": "configmaps", "namespace": namespace, "labelSelector": "set=x"}
    return lambda headers=None, **asked: api.post(SEARCHES, usual | asked, headers)


def names(page):
    return "".join(item["metadata"]["name"] for item in page["items"])


def run(*arguments):
    command = [sys.executable, "-c", "from controlplane.cli import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        pytest.param({}, "abdg", id="by-name"),
        pytest.param({"sortBy": ".data.size"}, "bagd", id="by-quantity"),
        pytest.param({"sortBy": "{.data.size}", "reverse": True}, "dgab", id="reversed"),
    ],
)
def test_pages_show_one_snapshot_and_count_each_lacking_object_once(api, namespace, search, asked, expected):
    asked = asked | {"where": "object.data.size != '5'", "limit": 2}
    first = search(**asked).body
    api.must("DELETE", f"/api/v1/namespaces/{namespace}/configmaps")
    second = search(**asked, **{"continue": first["continue"]}).body
    assert names(first) + names(second) == expected
    assert first["lacking"] + second["lacking"] == 2
    assert "continue" not in second


def test_times_sort_by_their_instant(api, namespace, search):
    for name, moment in (("a", "2030-01-01T10:00:00Z"), ("b", "2030-01-01T11:00:00+05:00")):
        api.must("PATCH", f"/api/v1/namespaces/{namespace}/configmaps/{name}", {"data": {"at": moment}})
    assert names(search(sortBy="data.at").body) == "cdefgba"


def test_an_index_beyond_a_list_counts_as_lacking(search):
    reply = search(where="object.metadata.managedFields[5].manager == 'x'", count=True).body
    assert (reply["count"], reply["lacking"]) == (0, 7)


def test_bad_searches_say_what_is_wrong(search):
    hundreds = str(list(range(500)))
    for asked, says in (
        ({"where": "object.("}, "expression cannot be used"),
        ({"where": "object.metadata.name > 1"}, "expression fails on"),
        ({"where": f"{hundreds}.all(a, {hundreds}.all(b, a + b >= 0))"}, "costs too much"),
        ({"sortBy": ".data["}, "path to sort by"),
        ({"sortBy": ".metadata"}, "one value"),
        ({"continue": "nonsense"}, "continue token"),
    ):
        reply = search(**asked)
        assert (reply.code, says in reply.body["message"]) == (400, True), reply.body
    assert search({"Impersonate-User": "nobody"}).code == 403


def test_an_error_does_not_quote_a_secret(api, namespace, search):
    secret = {"metadata": {"name": "key", "labels": {"set": "x"}}, "data": {"key": "c2VzYW1l"}}
    api.must("POST", f"/api/v1/namespaces/{namespace}/secrets", secret)
    reply = search(resource="secrets", where="'x'.matches(object.data.key + '(')")
    assert "withheld" in reply.body["message"]
    assert b"c2VzYW1l" not in reply.raw


def test_the_command_prints_the_columns_of_the_kind(server, namespace, search):
    command = ("find", "cm", "-n", namespace, "-l", "set=x", f"--kubeconfig={server.kubeconfig}")
    shown = run(*command, "--where", "quantity(object.data.size).isGreaterThan(quantity('1G'))", "--sort-by=.data.size")
    lines = [line.split()[:2] for line in shown.stdout.splitlines()]
    assert lines == [["NAME", "DATA"], ["a", "1"], ["g", "1"], ["d", "1"]]
    assert shown.stderr.startswith("2 left out")
    assert run(*command, "--count").stdout == "7\n"


def test_help_lists_the_commands():
    assert {"serve", "why", "restore", "find", "encryption"} <= set(run("help").stdout.split())
