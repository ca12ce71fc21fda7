"""Tests of the product as a user installs it, which `make test-wheel` runs.

pytest runs in the development environment, and the product only in the wheel's. To add a test, put it in this folder.
It gets the usual `server`, `api`, `namespace` and `kubectl`, but here the server is the installed one, on PostgreSQL
and with a worker on Redis. `controlplane(...)` runs a command against that server.
"""

import sys
from functools import partial

import pytest

from tests.support.services import Redis
from tests.wheel.installation import Installation


def pytest_addoption(parser):
    parser.addoption("--python", default=sys.executable, help="the Python for which the wheel is installed")
    parser.addoption(
        "--versions",
        choices=("pinned", "lowest", "newest"),
        default="pinned",
        help="of the dependencies: those in requirements.txt, or the lowest or newest that pyproject.toml allows",
    )


@pytest.fixture(scope="session")
def installation(tmp_path_factory, pytestconfig):
    return Installation(tmp_path_factory.mktemp("wheel"), pytestconfig.option.python, pytestconfig.option.versions)


@pytest.fixture(scope="session")
def services_env(postgres):
    with Redis() as redis:
        yield {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}


@pytest.fixture(scope="session")
def server(installation, services_env, tmp_path_factory):
    with installation.serve(tmp_path_factory.mktemp("server"), env=services_env) as shared:
        env = services_env | {"CONTROLPLANE_DATA_DIR": str(shared.data_dir)}
        with installation.running("worker", until="Running the controllers", env=env):
            yield shared
        assert "Traceback" not in shared.output, shared.output


@pytest.fixture
def start_server(installation, tmp_path_factory, request):
    def start(*flags, env=None):
        started = installation.serve(tmp_path_factory.mktemp("server"), *flags, env=env)
        request.addfinalizer(started.close)
        return started

    return start


@pytest.fixture
def controlplane(installation, server, services_env):
    env = services_env | {"CONTROLPLANE_DATA_DIR": str(server.data_dir), "KUBECONFIG": str(server.kubeconfig)}
    return partial(installation.run, env=env)
