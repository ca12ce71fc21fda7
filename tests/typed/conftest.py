import pytest

from tests.support.server import Server
from tests.typed.stores import settle


@pytest.fixture(scope="package")
def journal(tmp_path_factory):
    return tmp_path_factory.mktemp("journal")


@pytest.fixture(scope="package")
def server(tmp_path_factory, journal):
    """In this package, `api`, `namespace` and `kubectl` reach a server with the typed extension."""
    folder, env = tmp_path_factory.mktemp("typed"), {"TYPED_JOURNAL": str(journal)}
    audit = ("--audit-log", str(journal / "audit.log"))
    with Server(folder, "--workers", "2", "--extension", "tests.typed.kinds", *audit, env=env) as running:
        settle(running.api)  # The sweep at the start would add a run to those that a test counts.
        yield running
