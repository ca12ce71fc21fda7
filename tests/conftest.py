import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.api import Api
from tests.support.programs import Kubectl, require
from tests.support.server import MANAGE, Server, environment
from tests.support.services import Postgres

# Long files run first and short ones last, so that no worker is left alone with a long one at the end.
FIRST = ("tests/faults/", "tests/storage/", "tests/project/", "tests/test_")
LAST = ("tests/machinery/", "tests/schema/")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.nodeid.startswith(LAST) - item.nodeid.startswith(FIRST))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The server that tests share. It has two workers, so each connection may reach a different one."""
    with Server(tmp_path_factory.mktemp("server"), "--workers", "2") as shared:
        yield shared


@pytest.fixture(scope="session")
def migrated_sqlite_file(tmp_path_factory):
    """It has the tables, and neither objects nor keys."""
    folder = tmp_path_factory.mktemp("migrated")
    subprocess.run([*MANAGE, "migrate", "--data-dir", folder], env=environment(), check=True)
    return folder / "db.sqlite3"


@pytest.fixture
def start_server(tmp_path_factory, migrated_sqlite_file):
    """`start_server(*flags, env=...)` gives a server for this test alone; its client is `.api`.

    On SQLite its tables exist already, which shortens the start. To test a start in an empty folder, use `Server`.
    """

    def start(*flags, env=None):
        folder = tmp_path_factory.mktemp("server")
        if "DATABASE_URL" not in (env or {}):
            (folder / "data").mkdir(mode=0o700)
            shutil.copy(migrated_sqlite_file, folder / "data")
        return servers.enter_context(Server(folder, *flags, env=env))

    with ExitStack() as servers:
        yield start


@pytest.fixture(scope="session")
def postgres():
    """Shared, so take a `new_database()`. A test that stops PostgreSQL starts one of its own."""
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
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
