import json
import subprocess

import pytest

from controlplane.openapi.builder import Options, build
from controlplane.openapi.files import UnusableFile, read_definitions
from resources.machinery.gates import Gate
from tests.openapi import corners
from tests.support.server import MANAGE, environment

GAPS = corners.objects(corners.path_of("gaps"))[0]
SERVICE = {"apiVersion": "v1", "kind": "Service"}


@pytest.fixture
def run(tmp_path):
    return lambda *arguments: subprocess.run(
        [*MANAGE, "openapi", *arguments], cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--as-served", Options()),
        ("--v2 --strip-nullable", Options(v2=True, strip_nullable=True)),
        ("--v2 --skip-lowering", Options(v2=True, skip_lowering=True)),
        ("--as-served --strip-value-validation", Options(strip_value_validation=True)),
        ("--as-served --feature-gates ServerSideApply=false", Options(gates_off=frozenset({Gate.SERVER_SIDE_APPLY}))),
    ],
)
def test_it_prints_the_builders_document_and_writes_nothing(run, tmp_path, flags, options):
    printed = run(corners.path_of("gaps"), *flags.split())

    assert json.loads(printed.stdout) == build(corners.definition("gaps"), "v1", options)
    assert list(tmp_path.iterdir()) == []


def test_one_document_holds_every_served_version_of_every_file(run):
    printed = run(corners.path_of("ladders"), corners.path_of("refused"), "--allow-non-structural")
    schemas = corners.schemas_of(json.loads(printed.stdout))

    assert [name.split(".")[-2] for name in schemas if name.endswith(".Ladder")] == ["v1beta1", "v1", "v2"]
    assert "spec" in schemas["com.example.corners.v1.Untyped"]["properties"]


def test_the_output_is_utf_8_in_any_locale(tmp_path):
    version = GAPS["spec"]["versions"][0] | {"schema": {"openAPIV3Schema": {"type": "object", "description": "Zoë"}}}
    (tmp_path / "file").write_text(with_spec(versions=[version]))

    printed = subprocess.check_output(
        [*MANAGE, "openapi", tmp_path / "file"], env=environment({"PYTHONIOENCODING": "ascii"})
    )

    assert "Zoë".encode() in printed


@pytest.mark.parametrize(
    ("flags", "said"), [((), "there is no kind to publish"), (("--extension", "absent"), "cannot load the extension")]
)
def test_a_missing_extension_is_one_line_and_nothing_is_written(run, tmp_path, flags, said):
    [line] = run(*flags).stderr.splitlines()

    assert line.startswith(f"error: {said}")
    assert list(tmp_path.iterdir()) == []


def test_an_error_is_one_line_and_nothing_is_printed(run):
    failed = run(corners.path_of("gaps"), "none.yaml")

    assert (failed.returncode, failed.stdout, failed.stderr) == (1, "", "error: none.yaml: No such file or directory\n")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(json.dumps(GAPS), id="json"),
        pytest.param(json.dumps({"kind": "List", "items": [SERVICE, GAPS]}), id="list"),
        pytest.param(
            json.dumps(GAPS | {"kind": "CustomResourceDefinitionList", "items": [{"spec": GAPS["spec"]}]}), id="typed"
        ),
        pytest.param("\n---\n".join(map(json.dumps, [SERVICE, None, GAPS, GAPS])), id="documents"),
    ],
)
def test_definitions_are_found_in_each_form_of_file(tmp_path, text):
    (tmp_path / "file").write_text(text)

    assert read_definitions([tmp_path / "file"]) == [corners.definition("gaps")]


def with_spec(**changes):
    return json.dumps(GAPS | {"spec": GAPS["spec"] | changes})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "there is no CustomResourceDefinition"),
        ("a: [", "line"),
        ("[1]", "must be an object"),
        (json.dumps(GAPS | {"apiVersion": "apiextensions.k8s.io/v1beta1"}), "must be apiextensions.k8s.io/v1, not"),
        (json.dumps(GAPS | {"spec": None}), "spec.group is required"),
        (with_spec(versions="v1"), "spec.versions"),
        (with_spec(scope="Global"), "must be Namespaced or Cluster"),
        (with_spec(colour="red"), 'unknown field "spec.colour"'),
        (with_spec() + "\n---\n" + with_spec(scope="Cluster"), "defined twice"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)

    with pytest.raises(UnusableFile, match=rf"^\S+bad.yaml: .*{cause}.*\Z"):
        read_definitions([tmp_path / "bad.yaml"])
