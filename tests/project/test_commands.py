"""Our commands under a project's `manage.py`."""

import pytest

from tests.support.project import Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project")).migrate()


def test_a_command_works_before_any_server_has_run(project):
    assert "active" in project.manage("encryption", "status")


def test_tables_that_are_not_migrated_get_one_line(tmp_path):
    done = Project(tmp_path).run("encryption", "status")

    assert done.returncode == 1
    assert done.stderr == "error: the tables of controlplane are not up to date; run `manage.py migrate`\n"
