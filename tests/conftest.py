from contextlib import ExitStack

import pytest

from tests.support.api import Api
from tests.support.programs import Kubectl, require
from tests.support.server import Server
from tests.support.services import Postgres


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The server that tests share. It has two workers, so each connection may reach a different one."""
    with Server(tmp_path_factory.mktemp("server"), "--workers", "2") as shared:
        yield shared


@pytest.fixture
def start_server(tmp_path_factory):
    """`start_server(*flags, env=...)` gives a server for this test alone; its client is `.api`."""
    with ExitStack() as servers:
        yield lambda *flags, env=None: servers.enter_context(Server(tmp_path_factory.mktemp("server"), *flags, env=env))


@pytest.fixture(scope="session")
def postgres():
    """Shared, so take a `new_database()`. A test that stops PostgreSQL starts one of its own."""
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database_env(request):
    """The environment of a server on an empty database of each kind."""
    return {} if request.param == "sqlite" else {"DATABASE_URL": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
def api(server):
    with Api(server.kubeconfig) as client:
        yield client


@pytest.fixture
def namespace(api):
    """The name of a fresh namespace on the shared server."""
    return api.create_namespace()


@pytest.fixture
def kubectl(server, namespace, tmp_path):
    """The real kubectl, working in `namespace`."""
    require("kubectl")
    return Kubectl(server.kubeconfig, namespace, home=tmp_path)
