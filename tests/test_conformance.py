"""Every case in tests/cases must get the answers that kube-apiserver gave. tests.support.conformance has the format."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.conformance import cases, replay
from tests.support.server import Server
from tests.support.services import Redis
from tests.support.waiting import PATIENCE_SECONDS
from tests.support.workers import worker

CASES = [case for file in sorted(Path(__file__).with_name("cases").glob("*.yaml")) for case in cases.load(file)]


@contextmanager
def deployment(request, folder):
    if request.param == "sqlite":
        with Server(folder, "--workers", "2") as server:
            yield server
        return
    with ExitStack() as stack:
        database = request.getfixturevalue("postgres").new_database()
        env = {"DATABASE_URL": database, "REDIS_URL": stack.enter_context(Redis()).url}
        server = stack.enter_context(Server(folder, "--workers", "2", env=env))
        stack.enter_context(worker(server, env))
        yield server


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql-and-redis", marks=pytest.mark.slow)])
def outcome_of(request, tmp_path_factory):
    """Cases mostly wait, so all that were selected run ahead of their tests, on a server of their own."""
    with deployment(request, tmp_path_factory.mktemp("server")) as server, ThreadPoolExecutor(8) as pool:
        jobs = {}

        def job(case):
            if case.id not in jobs:
                jobs[case.id] = pool.submit(replay.check, case, server.kubeconfig, PATIENCE_SECONDS)
            return jobs[case.id]

        for item in request.session.items:
            if item.path == request.path and item.callspec.params["outcome_of"] == request.param:
                job(item.callspec.params["case"])
        yield lambda case: job(case).exception()
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_answers_match_kubernetes(outcome_of, case):
    fault = outcome_of(case)

    if isinstance(fault, replay.Mismatch):
        pytest.fail(str(fault), pytrace=False)
    if fault:
        raise fault
