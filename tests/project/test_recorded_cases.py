"""The recorded cases, against a project under uvicorn at a prefix. There, every request runs on a plain thread."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.conformance import cases, replay
from tests.support.project import Project
from tests.support.waiting import PATIENCE_SECONDS


@pytest.mark.slow
def test_answers_match_kubernetes(tmp_path):
    recorded = [case for file in sorted(Path(__file__).parents[1].glob("cases/*.yaml")) for case in cases.load(file)]

    with Project(tmp_path).migrate().under_uvicorn() as served, ThreadPoolExecutor(8) as pool:
        jobs = {case.id: pool.submit(replay.check, case, served.kubeconfig, PATIENCE_SECONDS) for case in recorded}
        faults = [f"{name}: {job.exception()}" for name, job in jobs.items() if job.exception()]

    assert jobs
    assert not faults, "\n".join(faults)
