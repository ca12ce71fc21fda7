"""The definitions in tests/definitions, which reach each branch of the builder."""

from pathlib import Path

from controlplane.openapi.files import read_definitions
from resources.machinery.documents import read_yaml_documents

FOLDER = Path(__file__).parents[1] / "definitions"
ACCEPTED = sorted(path.stem for path in (FOLDER / "examples").iterdir() if path.stem != "refused")
GROUP = "corners.example.com"


def path_of(plural):
    return FOLDER / "crds" / f"{plural}.yaml"


def definition(plural):
    """With its defaults filled in."""
    return read_definitions([path_of(plural)])[0]


def objects(path):
    return [document.value for document in read_yaml_documents(path.read_bytes())]


def schemas_of(document):
    return document.get("definitions") or document["components"]["schemas"]


def operations(document):
    return [value for item in document["paths"].values() for key, value in item.items() if key != "parameters"]
