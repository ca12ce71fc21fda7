"""examples/platform, copied out of the checkout: its own tests, and the commands in its README."""

import re
import subprocess
import sys

import psycopg
import pytest

from tests.support import platform_example
from tests.support.programs import require
from tests.support.server import ROOT, environment


@pytest.fixture(scope="module")
def postgres_url():
    with platform_example.postgres() as url:
        yield url


@pytest.fixture
def project(tmp_path):
    return platform_example.copy_into(tmp_path)


@pytest.fixture
def env(installation, postgres_url):
    path = f"{installation.bin}:{environment()['PATH']}"
    return {"PATH": path, "PYTHONPATH": "", "DBAAS_POSTGRES_URL": postgres_url}


def shell(script, project, env):
    options = {"cwd": project, "env": environment(env | {"HOME": str(project)}), "timeout": 300}
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_its_tests_pass_and_leave_no_database(project, env, postgres_url, tmp_path):
    require("pg_dump")
    # In a folder of their own, so that the wheel's environment still holds nothing else.
    tools = re.findall(r"^pytest(?:-django)?==.*", (ROOT / "requirements-dev.txt").read_text(), re.MULTILINE)
    pip = [sys.executable, "-m", "pip", "--quiet", "install", "--target", tmp_path / "tools"]
    subprocess.run([*pip, *tools], check=True)

    output = shell("python -m pytest", project, env | {"PYTHONPATH": str(tmp_path / "tools")})

    assert re.search(r"= \d+ passed in ", output), output
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SELECT rolname FROM pg_roles WHERE rolname ^@ 'db_'").fetchall() == []


def test_its_readme_gives_a_member_a_database(installation, project, env):
    require("kubectl")
    start, use, _ = re.findall(r"```sh\n(.*?)```", (project / "README.md").read_text(), re.DOTALL)
    onboard, serve = start.splitlines()
    assert "ann signs in with the password" in shell(onboard, project, env)

    with installation.running_program([*serve.split(), "--port", "0"], until="https://", cwd=project, env=env):
        output = shell(use, project, env)

    assert re.search(r"condition met\ndbname=db_\w+ host=127.0.0.1 password=\S+ port=\d+ user=db_", output), output
    assert '"orders" deleted' in output
