"""What the project says of itself: its version, and what it needs. `make test-wheel` tries the result."""

import ast
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from controlplane.version import __version__
from tests.support.server import MANAGE, ROOT, environment

PACKAGES = ("admission", "controlplane", "resources")
DECLARED = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))


@pytest.mark.parametrize(
    "arguments", ["--version", "version", "serve --version", "serve --port 0 --version", "why --version"]
)
def test_the_version_printed_is_ours(arguments):
    printed = subprocess.check_output([*MANAGE, *arguments.split()], env=environment(), text=True)

    assert printed == f"controlplane {__version__}\n"


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                imported.update(name.partition(".")[0] for name in names)
    libraries = imported - {*sys.stdlib_module_names, *PACKAGES, "pytest"}  # Only pytest itself loads the plugin.
    providers, declared = metadata.packages_distributions(), {canonicalize_name(each.name) for each in DECLARED}

    assert {name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers[name]))} == set()


def test_requirements_txt_pins_all_that_the_dependencies_need_within_their_bounds():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    needed, seen = list(DECLARED), set()
    while needed:
        if (requirement := needed.pop()) in seen:
            continue
        seen.add(requirement)
        assert canonicalize_name(requirement.name) in pins
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement
        for each in map(Requirement, metadata.requires(requirement.name) or ()):
            if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *requirement.extras)):
                needed.append(each)
