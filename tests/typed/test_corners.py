"""Typed kinds where versions, ownership, stricter classes and Secrets meet. These run in process, in one pytest."""

from pathlib import Path

from tests.test_pytest_plugin import run  # noqa: F401 (a fixture)


def test_the_corners_hold(run):  # noqa: F811
    source = Path(__file__).with_name("corners.py").read_text()

    output = run(
        "-o", "controlplane_in_process=true", "-o", "controlplane_extensions=test_it", "--tb=short", test_it=source
    )

    assert f"{source.count('def test_')} passed" in output
