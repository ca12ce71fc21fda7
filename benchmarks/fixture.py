"""Times the pytest fixture in process: from a test's start until it has created an object, and then its clean-up."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import ROOT

TESTS = 40
_KINDS = """
from controlplane.extensions import Model, Resource

class Spec(Model):
    size: int = 1

class Disk(Resource, group="example.com", version="v1"):
    spec: Spec

Disk.reconciler(lambda disk, context: None)
Disk.finalizer(lambda disk, context: None)
"""
_TEST = f"""
import pytest
from kinds import Disk

@pytest.mark.controlplane(in_process=True, extensions=["kinds"])
@pytest.mark.parametrize("number", range({TESTS}))
def test_it(controlplane, number):
    controlplane.client.create(Disk(name="a", spec={{}}))
"""
_REPORTER = """
def pytest_runtest_logreport(report):
    print(f"\\ntook {report.duration}")
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"kinds": _KINDS, "test_it": _TEST, "conftest": _REPORTER}.items():
            Path(folder, f"{name}.py").write_text(text)
        command = [sys.executable, "-m", "pytest", "-qs", "-p", "controlplane.testing.plugin"]
        env = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        output = subprocess.check_output(command, cwd=folder, env=env, text=True)
    phases = [1000 * float(line.split()[1]) for line in output.splitlines() if line.startswith("took ")]
    ready = [setup + call for setup, call in zip(phases[::3], phases[1::3], strict=True)]
    print(f"first_test_ms {ready[0]:.0f}")
    print(f"later_test_ms {statistics.median(ready[1:]):.0f}")
    print(f"clean_up_ms {statistics.median(phases[2::3]):.0f}")


if __name__ == "__main__":
    main()
