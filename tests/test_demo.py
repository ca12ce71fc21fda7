import re
import subprocess
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.server import MANAGE, environment
from tests.support.waiting import PATIENCE_SECONDS, eventually


@pytest.mark.slow
def test_the_demo_has_databases_a_stuck_claim_and_an_exhausted_budget_and_leaves_nothing(tmp_path):
    log, scratch = tmp_path / "demo.log", tmp_path / "scratch"
    scratch.mkdir()
    env = environment({"TMPDIR": str(scratch), "CONTROLPLANE_KEYS_DIR": str(scratch / "real-keys")})
    with log.open("wb") as output:
        demo = subprocess.Popen([*MANAGE, "demo"], env=env, stdout=output, stderr=output)
    try:
        eventually(lambda: "#code=" in log.read_text() or demo.poll() is not None, 90)
        assert demo.poll() is None, log.read_text()
        with Api(Path(re.search("KUBECONFIG=(.+)", log.read_text())[1])) as api:
            [claim] = api.must("GET", "/api/v1/persistentvolumeclaims")["items"]
            budgets = api.must("GET", "/apis/policy/v1/poddisruptionbudgets")["items"]
            eventually(lambda: api.get("/api/v1/namespaces/shop/secrets/orders").code == 200)
    finally:
        demo.terminate()
        code = demo.wait(PATIENCE_SECONDS)

    assert "deletionTimestamp" in claim["metadata"]
    allowed = {budget["metadata"]["name"]: budget["status"]["disruptionsAllowed"] for budget in budgets}
    assert allowed == {"checkout": 0, "web": 1}
    assert (code, list(scratch.iterdir())) == (0, [])
