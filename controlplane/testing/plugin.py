"""What pytest loads: the settings, the marker and the fixture. All else is imported when a test needs it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from controlplane.testing import prepare_imports

if TYPE_CHECKING:
    from controlplane.testing.handle import ControlPlane
    from controlplane.testing.servers import Servers


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("controlplane_profile", "which built-in kinds the server has", default="kubernetes")
    parser.addini("controlplane_simulate_nodes", "how many simulated nodes the server has", default="0")
    parser.addini("controlplane_extensions", "the modules that extend the server", type="args")
    parser.addini("controlplane_feature_gates", "the server's feature gates, each as NAME=BOOL", type="args")


def pytest_configure(config: pytest.Config) -> None:
    keywords = 'profile="kubernetes", simulate_nodes=0, extensions=[], feature_gates={}'
    config.addinivalue_line("markers", f"controlplane({keywords}): options of this test's server")


@pytest.fixture(scope="session")
def _controlplane_servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Servers"]:
    from controlplane.testing.servers import Servers

    servers = Servers(tmp_path_factory)
    yield servers
    servers.stop()


@pytest.fixture
def controlplane(
    request: pytest.FixtureRequest, _controlplane_servers: "Servers", tmp_path_factory: pytest.TempPathFactory
) -> Iterator["ControlPlane"]:
    """A Kubernetes API server, with a namespace for this test alone."""
    prepare_imports()
    from controlplane.testing import handle, options

    server = _controlplane_servers.running_with(options.flags_for(request.node))
    with handle.in_fresh_namespace(server.kubeconfig, tmp_path_factory.mktemp("kubeconfig")) as control_plane:
        yield control_plane
