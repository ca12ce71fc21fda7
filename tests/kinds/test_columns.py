"""A list gives a column only the fields that it declares, so those must be enough for its cell."""

import pytest

from resources.kinds.apiextensions.printer_columns import printer_columns
from resources.kinds.catalog import built_in_resources
from resources.schema.projection import parser_of
from resources.storage.rows import encode_body


def listed_cell(column, obj):
    return column.cell(obj if column.reads is None else parser_of(frozenset(column.reads))(encode_body(obj)))


def test_the_name_of_the_default_storage_class_is_marked():
    (classes,) = (each for each in built_in_resources() if each.name.resource == "storageclasses")
    metadata = {"name": "fast", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}

    assert listed_cell(classes.columns[0], {"metadata": metadata}) == "fast (default)"


@pytest.mark.parametrize(
    ("path", "cell"),
    [
        pytest.param(".spec.size", "3", id="field"),
        pytest.param(".spec..name", "inner", id="descent"),
        pytest.param('.status.conditions[?(@.type=="Ready")].status', "True", id="filter"),
        pytest.param(r".metadata.labels.example\.com/tier", "gold", id="label"),
        pytest.param(".metadata.namespace", "shop", id="begins-like-name"),
        pytest.param(".specimen", "moth", id="begins-like-spec"),
        pytest.param(".kind", "Widget", id="not-in-the-stored-body"),
    ],
)
def test_a_printer_column_finds_its_value(path, cell):
    obj = {
        "kind": "Widget",
        "metadata": {"name": "one", "namespace": "shop", "labels": {"example.com/tier": "gold"}},
        "spec": {"size": 3, "parts": [{"name": "inner"}]},
        "specimen": "moth",
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }
    _, column = printer_columns({"additionalPrinterColumns": [{"name": "Value", "type": "string", "jsonPath": path}]})

    assert listed_cell(column, obj) == cell
