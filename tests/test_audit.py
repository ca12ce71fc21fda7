import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.admission.extra import WITH_BLUNT
from tests.support.api import Api
from tests.support.server import MANAGE, ROOT, Server, environment
from tests.support.waiting import eventually

MAPS = "/api/v1/namespaces/default/configmaps"
DECISION = "authorization.k8s.io/decision"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    log = folder / "audit.log"
    log.touch(0o644)
    with Server(folder, "--workers", "2", "--audit-log", str(log), env=WITH_BLUNT) as server:
        server.log = log
        yield server


def events(server, audit_id=None):
    whole_lines = server.log.read_bytes().split(b"\n")[:-1]
    return [event for event in map(json.loads, whole_lines) if audit_id in (None, event["auditID"])]


def event_of(server, reply):
    [event] = events(server, reply.headers["Audit-Id"])
    return event


def run_beside(server, code):
    env = environment({"DJANGO_SETTINGS_MODULE": "controlplane.settings"})
    env["CONTROLPLANE_DATA_DIR"] = str(server.data_dir)
    subprocess.run([sys.executable, "-c", f"import django; django.setup()\n{code}"], env=env, cwd=ROOT, check=True)


def test_a_create_is_recorded_with_its_generated_name(audited):
    headers = {"X-Forwarded-For": "192.0.2.7, nonsense", "Audit-Id": "chosen"}
    reply = audited.api.post(f"{MAPS}?fieldManager=me", {"metadata": {"generateName": "made-"}}, headers)

    event = event_of(audited, reply)
    received, completed = event.pop("requestReceivedTimestamp"), event.pop("stageTimestamp")
    assert all(re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{6}Z", moment) for moment in (received, completed))
    assert event.pop("auditID") != "chosen"
    assert event.pop("user")["username"] == "admin"
    assert event.pop("annotations")[DECISION] == "allow"
    name = reply.body["metadata"]["name"]
    assert event == {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "stage": "ResponseComplete",
        "requestURI": f"{MAPS}?fieldManager=me",
        "verb": "create",
        "sourceIPs": ["192.0.2.7", "127.0.0.1"],
        "userAgent": "kube-tools",
        "objectRef": {"resource": "configmaps", "namespace": "default", "name": name, "apiVersion": "v1"},
        "responseStatus": {"metadata": {}, "code": 201},
    }


def test_a_delete_is_recorded_with_its_options_and_its_failure(audited):
    options = {"propagationPolicy": "Orphan", "gracePeriodSeconds": 0, "preconditions": {"uid": "u"}}

    event = event_of(audited, audited.api.delete(f"{MAPS}/absent", options))

    assert json.loads(event["annotations"]["audit.controlplane/delete-options"]) == options
    assert (event["verb"], event["responseStatus"]["reason"]) == ("delete", "NotFound")


@pytest.mark.parametrize(
    ("authorization", "code", "username", "decision"),
    [
        pytest.param("Bearer not-a-token", 401, None, None, id="unknown-token"),
        pytest.param(None, 403, "system:anonymous", "forbid", id="no-token"),
    ],
)
def test_a_refused_caller_is_recorded(audited, authorization, code, username, decision):
    event = event_of(audited, audited.api.get(MAPS, {"Authorization": authorization}))

    assert (event["responseStatus"]["code"], event["verb"], event["user"].get("username")) == (code, "list", username)
    assert event.get("annotations", {}).get(DECISION) == decision
    assert "not-a-token" not in audited.log.read_text()


def test_impersonation_records_both_users(audited):
    event = event_of(audited, audited.api.get(MAPS, {"Impersonate-User": "ann"}))

    assert (event["user"]["username"], event["impersonatedUser"]["username"]) == ("admin", "ann")


def test_a_watch_is_recorded_as_it_starts_and_as_it_ends(audited):
    with audited.api.stream(f"{MAPS}?watch=1") as response:
        audit_id = response.headers["Audit-Id"]
        assert [(event["verb"], event["stage"]) for event in events(audited, audit_id)] == [
            ("watch", "ResponseStarted")
        ]

    eventually(lambda: len(events(audited, audit_id)) == 2)
    assert events(audited, audit_id)[1]["stage"] == "ResponseComplete"


@pytest.mark.parametrize("path", ["/version", "/nowhere", "/openapi/v3", "/docs/", f"{MAPS}/a%0Ab%FF", f"{MAPS}?a=%FF"])
def test_every_reply_names_its_event(audited, path):
    reply = audited.api.get(path)

    event = event_of(audited, reply)
    assert (event["requestURI"], event["responseStatus"]["code"]) == (path, reply.code)


def test_replies_have_distinct_ids_without_an_audit_log(api):
    assert len({api.get("/version").headers["Audit-Id"] for _ in range(3)}) == 3


def test_lines_from_several_workers_stay_whole(audited):
    def ask(_):
        with Api(audited.kubeconfig) as api:
            return [api.get(f"{MAPS}?padding={'x' * 6000}").headers["Audit-Id"] for _ in range(15)]

    with ThreadPoolExecutor(8) as pool:
        asked = {audit_id for some in pool.map(ask, range(8)) for audit_id in some}

    assert asked <= {event["auditID"] for event in events(audited)}


def test_the_log_is_private_and_begins_again_once_it_is_moved_away(audited):
    moved = audited.log.rename(audited.log.with_suffix(".1"))

    assert event_of(audited, audited.api.get("/version"))["verb"] == "get"
    assert [file.stat().st_mode & 0o777 for file in (moved, audited.log)] == [0o600, 0o600]


def test_another_process_records_in_the_log_of_the_server(audited):
    run_beside(
        audited,
        """
from controlplane import audit, project
from controlplane.auth.authentication import ADMIN
from resources.client import Client
from resources.machinery.names import CONFIG_MAPS, ObjectKey
from resources.registry.access import Access

plane = project.plane()
audit.record_change(plane, "root", "create", "users", "ann", {"groups": "ops"})
plane.load()
context = plane.new_context(ADMIN)
with audit.recorded(context, Access.to("create", CONFIG_MAPS, ObjectKey("default", ""))):
    Client.of(context).create(CONFIG_MAPS, {"metadata": {"namespace": "default", "name": "by-hand"}})
""",
    )

    change, write = (event for event in events(audited) if not event["requestURI"])
    assert (change["user"], change["annotations"]) == ({"username": "root"}, {"groups": "ops"})
    assert change["objectRef"] == {"resource": "users", "name": "ann"}
    assert (write["user"]["username"], write["objectRef"]["name"]) == ("admin", "by-hand")
    assert write["responseStatus"]["code"] == 201


def test_a_log_that_cannot_be_written_stops_start_up_with_one_line(tmp_path):
    log = tmp_path / "absent" / "audit.log"
    command = [*MANAGE, "serve", "--data-dir", tmp_path, "--port", "0", "--audit-log", log]

    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)

    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(f"error: cannot write to the audit log {log}: No such file")


def test_a_request_that_times_out_logs_its_steps_and_no_error(audited):
    reply = audited.api.post(f"{MAPS}?timeout=100ms", {"metadata": {"name": "late", "annotations": {"do": "dawdle"}}})
    audit_id = reply.headers["Audit-Id"]
    eventually(lambda: audit_id in audited.transcript)

    assert reply.code == event_of(audited, reply)["responseStatus"]["code"] == 504
    assert "Gateway Timeout" not in audited.transcript


def test_a_slow_request_logs_the_time_of_each_step(audited):
    reply = audited.api.post(MAPS, {"metadata": {"name": "slow", "annotations": {"do": "dawdle"}}})

    [line] = (line for line in audited.transcript.splitlines() if reply.headers["Audit-Id"] in line)
    steps = {step: int(spent) for step, spent in re.findall(r"(\w+) (\d+) ms", line.rpartition(": ")[2])}
    assert list(steps) == ["access", "decode", "admission", "validation", "storage", "reply"]
    assert steps["admission"] >= 600
    assert "blunt/saw" in event_of(audited, reply)["annotations"]


def test_a_users_text_cannot_begin_a_line_of_the_log(audited):
    forged = {"metadata": {"name": "crash", "annotations": {"do": "x\nFORGED\rFORGED\u2028FORGED"}}}

    assert audited.api.post(MAPS, forged).code == 500

    assert "FORGED" in audited.output
    assert not [line for line in audited.output.splitlines() if line.startswith("FORGED")]
