from dataclasses import replace

import orjson

from controlplane.openapi import protobuf
from controlplane.openapi.documents import V2_JSON, documents, v2_document
from resources.kinds.catalog import built_in_resources
from resources.machinery.gates import FeatureGates
from resources.machinery.names import GroupVersionResource
from resources.registry.catalog import Catalog
from resources.registry.resource import Definition
from tests.openapi import corners


def resource(plural, digest, load):
    name = GroupVersionResource(corners.GROUP, "v1", plural)
    return replace(built_in_resources()[0], name=name, definition=Definition(plural, "uid", 1, digest, load))


def test_a_definition_is_built_on_first_request_and_again_only_when_it_changes():
    loaded = []

    def catalog(**digests):
        def loader(plural):
            return lambda: loaded.append(plural) or corners.definition(plural)

        return Catalog(resource(plural, digest, loader(plural)) for plural, digest in digests.items())

    (first,) = documents(FeatureGates(), catalog(gaps="a", pools="a")).values()
    assert loaded == []
    before = first.encoded
    (second,) = documents(FeatureGates(), catalog(pools="b", gaps="a")).values()

    assert (second.encoded, loaded) == (before, ["gaps", "pools", "pools"])
    assert second.hash != first.hash


def test_a_definition_that_trips_the_builder_is_logged_and_left_out(caplog):
    catalog = Catalog([resource("broken", "c", dict), resource("gaps", "c", lambda: corners.definition("gaps"))])

    for document in (*documents(FeatureGates(), catalog).values(), v2_document(FeatureGates(), catalog, V2_JSON)):
        assert "com.example.corners.v1.Gap" in corners.schemas_of(orjson.loads(document.encoded))
    assert "broken v1" in caplog.text


def test_protobuf_has_each_kind_of_field():
    schema = {"maximum": 1, "maxLength": 300, "additionalProperties": False, "type": "a", "x-b": [1]}

    assert protobuf.encode("Schema", schema) == b"".join(
        [
            b"\x39\0\0\0\0\0\0\xf0\x3f",
            b"\x58\xac\x02",
            b"\xaa\x01\x02\x10\x00",
            b"\xb2\x01\x03\x0a\x01a",
            b"\xfa\x01\x0c\x0a\x03x-b\x12\x05\x12\x03[1]",
        ]
    )
