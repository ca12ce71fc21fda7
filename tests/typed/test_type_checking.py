"""`mypy --strict` on a user's code, with no plugin and none of this project's configuration."""

import re
import subprocess
import sys

import pytest

from tests.support.server import ROOT


@pytest.mark.slow
def test_mypy_reports_every_mistake_and_nothing_else():
    right, wrong = "tests/typed/checked/right.py", "tests/typed/checked/wrong.py"
    flags = ["--strict", "--config-file=", "--follow-imports=silent", "--cache-dir=.mypy_cache/user"]

    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, right, wrong], cwd=ROOT, capture_output=True, text=True
    )

    lines = enumerate((ROOT / wrong).read_text().splitlines(), 1)
    marked = {f"{wrong}:{number}" for number, line in lines if line.endswith("# wrong")}
    assert set(re.findall(r"^(\S+): error:", done.stdout, re.MULTILINE)) == marked, done.stdout + done.stderr
