"""The runtime, seen through a scripted controller in a real server."""

import json
import os
import re
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.server import Server
from tests.support.waiting import eventually

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


class Scripted(Server):
    def __init__(self, folder, *flags):
        super().__init__(folder, *flags, "--extension", "tests.controllers.scripted")
        self.catch_up()

    def create(self, name, do, swept=False, **data):
        metadata = {"name": name, "labels": {"swept": json.dumps(swept)}}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"do": do, **data}}
        self.api.must("POST", CONFIG_MAPS, body)

    def change(self, name, **data):
        self.api.must("PATCH", f"{CONFIG_MAPS}/{name}", {"data": data})

    def release(self, name):
        (self.data_dir / f"{name}.released").touch()

    def runs(self, name):
        journal = self.data_dir / f"{name}.runs"
        return list(map(json.loads, journal.read_text().splitlines())) if journal.exists() else []

    def await_runs(self, name, count):
        eventually(lambda: len(self.runs(name)) >= count)
        return self.runs(name)

    def catch_up(self):
        """Wait until the dispatcher has passed every write so far."""
        name = f"marker-{os.urandom(4).hex()}"
        self.create(name, "nothing", swept=True)
        self.await_runs(name, 1)

    def failure(self, name):
        with closing(sqlite3.connect(self.data_dir / "db.sqlite3")) as database:
            database.row_factory = sqlite3.Row
            row = database.execute("SELECT * FROM controlplane_failingkey WHERE name = ?", [name]).fetchone()
        return dict(row or {})


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    with Scripted(tmp_path_factory.mktemp("scripted")) as server:
        yield server


def test_each_run_is_given_the_request_that_caused_it(scripted):
    scripted.create("caused", "nothing")
    scripted.await_runs("caused", 1)
    scripted.change("caused", step="2")

    first, second = scripted.await_runs("caused", 2)

    assert first["cause"]
    assert second["cause"] not in ("", first["cause"])


def test_changes_during_a_run_wait_for_it_and_cause_one_more(scripted):
    scripted.create("busy", "block")
    scripted.await_runs("busy", 1)
    for step in "123":
        scripted.change("busy", step=step)

    scripted.catch_up()  # Another key runs meanwhile.
    assert len(scripted.runs("busy")) == 1
    scripted.release("busy")
    scripted.await_runs("busy", 2)
    scripted.catch_up()

    assert [run.get("step") for run in scripted.runs("busy")] == [None, "3"]


def test_a_key_runs_again_after_the_delay_that_it_asks_for(scripted):
    scripted.create("timer", "requeue", times="3")

    assert len(scripted.await_runs("timer", 4)) == 4


def test_a_few_conflicts_are_no_failure(scripted):
    scripted.create("contested", "conflict", times="3")

    assert len(scripted.await_runs("contested", 4)) == 4
    assert "contested" not in scripted.output


def test_endless_conflicts_back_off(scripted):
    scripted.create("hopeless", "conflict", times="1000")

    eventually(lambda: scripted.failure("hopeless"))

    assert scripted.failure("hopeless")["last_error"] == "Conflict: someone else was first"


def test_a_failing_key_keeps_its_last_error_until_it_succeeds(scripted):
    scripted.create("broken", "fail")

    eventually(lambda: scripted.failure("broken").get("failures", 0) >= 3)
    failure = scripted.failure("broken")
    assert (failure["controller"], failure["namespace"]) == ("scripted", "default")
    assert failure["last_error"] == "ValueError: cannot do broken"

    scripted.catch_up()  # Another key runs meanwhile.
    assert scripted.failure("broken")

    scripted.release("broken")
    eventually(lambda: not scripted.failure("broken"))


def test_a_sweep_makes_up_for_a_mapping_that_raises(scripted):
    scripted.create("unmapped", "break-mapping", swept=True)

    scripted.await_runs("unmapped", 1)
    scripted.create("mapped", "nothing")

    assert len(scripted.await_runs("mapped", 1)) == 1
    assert "cannot map this" in scripted.output


def test_unfinished_and_failing_keys_run_again_after_a_crash(tmp_path):
    with Scripted(tmp_path) as server:
        server.create("interrupted", "block", swept=True)
        server.create("broken", "fail")
        (before,) = server.await_runs("interrupted", 1)
        eventually(lambda: server.failure("broken"))

        server.kill()
        server.release("broken")
        server.start()

        assert server.await_runs("interrupted", 2)[1]["pid"] != before["pid"]
        eventually(lambda: not server.failure("broken"))


@pytest.mark.slow
def test_a_reconciler_that_never_returns_does_not_keep_the_server_running(tmp_path):
    with Scripted(tmp_path, "--shutdown-grace-seconds", "0.5") as server:
        server.create("stuck", "block")
        server.await_runs("stuck", 1)

        assert server.stop() == 0


@pytest.mark.slow
def test_one_process_runs_the_controllers_and_another_takes_over_when_it_dies(tmp_path):
    with Scripted(tmp_path, "--workers", "2") as server:
        server.create("handed-over", "block", swept=True)
        server.await_runs("handed-over", 1)
        server.catch_up()
        (first,) = server.runs("handed-over")

        os.kill(first["pid"], signal.SIGKILL)

        assert server.await_runs("handed-over", 2)[1]["pid"] != first["pid"]


def test_the_controllers_start_without_a_warning(tmp_path):
    with Scripted(tmp_path) as server:
        eventually(lambda: server.api.get("/api/v1/namespaces/default/serviceaccounts/default").code == 200)
        server.stop()

        assert not re.search("WARNING|ERROR|Traceback", server.output)
