"""Cancelled requests and nested transactions, which only code inside the process can cause."""

import json
import subprocess
import sys

import pytest

from tests.support.api import Api
from tests.support.server import ROOT, environment


@pytest.fixture(scope="module")
def results(server):
    with Api(server.kubeconfig) as api:
        command = [sys.executable, "-m", "tests.storage.in_process", api.create_namespace()]
    env = environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)})
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=env, timeout=60))


@pytest.mark.parametrize(("wait", "cancelled"), [("leader", 0), ("queued", 1), ("disk", 0), ("retry", 1)])
def test_a_cancelled_write_neither_fails_its_neighbours_nor_blocks_later_writes(results, wait, cancelled):
    expected = [f"{wait}-{name}" for name in (0, 1, 2, "later")]
    expected[cancelled] = "CancelledError"

    assert results[wait] == expected


def test_a_request_that_is_cancelled_before_its_commit_stores_nothing(results):
    assert results["early"] == ["CancelledError", "early-later", []]


def test_each_and_delete_each_are_undone_with_the_transaction_around_them(results):
    assert results["undone"] == ["undone-kept"]


def test_inside_a_transaction_an_item_sees_earlier_writes_and_fails_alone(results):
    outcomes, stored = results["alone"]

    assert outcomes == ["alone-a", "AlreadyExists", "AlreadyExists", "alone-z"]
    assert stored == ["alone-a", "alone-first", "alone-z"]


def test_a_transaction_runs_again_if_another_writer_comes_between_its_read_and_its_write(results):
    assert results["counted"] == ["||", "||||"]
