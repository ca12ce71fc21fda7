"""What pytest loads: the settings, the marker and the fixture. All else is imported when a test needs it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

from controlplane.testing import prepare_imports

if TYPE_CHECKING:
    from controlplane.testing.handle import ControlPlane
    from controlplane.testing.in_process import ControlPlanes
    from controlplane.testing.options import Options
    from controlplane.testing.servers import Servers


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("controlplane_in_process", "whether each test has its own, in pytest's process", type="bool")
    parser.addini("controlplane_profile", "which built-in kinds the server has")
    parser.addini("controlplane_simulate_nodes", "how many simulated nodes the server has")
    parser.addini("controlplane_simulate_workloads", "whether Deployments, Jobs and the like get pods", type="bool")
    parser.addini("controlplane_extensions", "the modules that extend the server", type="args")
    parser.addini("controlplane_feature_gates", "the server's feature gates, each as NAME=BOOL", type="args")


def pytest_configure(config: pytest.Config) -> None:
    simulation = "simulate_nodes=0, simulate_workloads=False"
    keywords = f'in_process=False, profile="kubernetes", {simulation}, extensions=[], feature_gates={{}}'
    config.addinivalue_line("markers", f"controlplane({keywords}): options of this test's server")


def pytest_enter_pdb() -> None:
    """A `breakpoint()` in a reconciler must not make `settle` give up meanwhile."""
    prepare_imports()
    from controlplane.testing import handle

    handle.debugged.set()


@pytest.fixture(scope="session", autouse=True)  # so that it comes before the test databases are made
def _controlplane_test_databases(request: pytest.FixtureRequest) -> None:
    tests = [each for each in request.session.items if "controlplane" in getattr(each, "fixturenames", ())]
    if tests and "django.conf" in sys.modules:
        from controlplane.testing import django_setup, options

        if any(options.unchecked(each)["in_process"] for each in tests):
            django_setup.keep_sqlite_in_files(request.getfixturevalue("tmp_path_factory").mktemp("databases"))


@pytest.fixture(scope="session")
def _controlplane_servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Servers"]:
    from controlplane.testing.servers import Servers

    servers = Servers(tmp_path_factory)
    yield servers
    servers.stop()


@pytest.fixture(scope="session")
def _controlplanes_in_process(tmp_path_factory: pytest.TempPathFactory) -> Iterator["ControlPlanes"]:
    from controlplane.testing.in_process import ControlPlanes

    planes = ControlPlanes(tmp_path_factory.mktemp("controlplane"))
    yield planes
    planes.close()


@pytest.fixture
def controlplane(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator["ControlPlane"]:
    """A Kubernetes API server, with a namespace for this test alone."""
    prepare_imports()
    from controlplane.testing import handle, options

    with ExitStack() as stack:
        handle.debugged.clear()
        if (chosen := options.of(request.node)).in_process:
            yield _in_process(request, chosen, stack)
        else:
            server = request.getfixturevalue("_controlplane_servers").running_with(chosen.flags())
            yield stack.enter_context(
                handle.in_fresh_namespace(server.kubeconfig, tmp_path_factory.mktemp("kubeconfig"))
            )


def _in_process(request: pytest.FixtureRequest, chosen: "Options", stack: ExitStack) -> "ControlPlane":
    from django.core.exceptions import ImproperlyConfigured

    from controlplane.testing import django_setup

    django_setup.set_up()
    django_setup.enter_outer_fixtures(request)
    planes: ControlPlanes = request.getfixturevalue("_controlplanes_in_process")
    try:
        return stack.enter_context(planes.fresh(chosen))
    except ImproperlyConfigured as error:
        raise pytest.fail.Exception(f"the control plane cannot start: {error}", pytrace=False) from None
