"""DRF parsers. Each gives a Document: the value, and the keys that it held twice."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from controlplane.api.negotiation import Negotiation
from resources.machinery import limits
from resources.machinery.documents import Document, read_json, read_yaml
from resources.machinery.errors import BadRequest, RequestEntityTooLarge
from resources.registry.options import PatchType
from resources.schema.base import WrongShape
from resources.schema.protobuf import decode_envelope


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[bytes], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        return self.read(stream.read(), (parser_context or {})["view"])

    def read(self, raw: bytes, view: Any) -> Document:
        return read_json(raw)


class YAMLParser(JSONParser):
    media_type = "application/yaml"

    def read(self, raw: bytes, view: Any) -> Document:
        return read_yaml(raw)


class ApplyParser(YAMLParser):
    media_type = PatchType.APPLY.value


class ProtobufParser(JSONParser):
    media_type = "application/vnd.kubernetes.protobuf"

    def read(self, raw: bytes, view: Any) -> Document:
        try:
            return Document(decode_envelope(raw, view.body_kind), [])
        except WrongShape as error:
            raise BadRequest(f"the protobuf body cannot be read: {error}") from None


class PatchParser(JSONParser):
    def __init__(self, patch_type: PatchType) -> None:
        self.media_type = patch_type.value


def read_document(request: Request) -> Document:
    parser = Negotiation().select_parser(request, request.parsers or ())
    if int(request.META["CONTENT_LENGTH"]) > limits.BODY_BYTES:
        raise RequestEntityTooLarge(f"Request entity too large: the limit is {limits.BODY_BYTES} bytes")
    if request.stream is None:
        raise BadRequest("the request has no body")
    document: Document = parser.parse(request.stream, parser.media_type, request.parser_context)  # type: ignore[assignment]
    return document


TEXT_PARSERS = (JSONParser(), YAMLParser())  # custom kinds have no protobuf form
OBJECT_PARSERS = (*TEXT_PARSERS, ProtobufParser())
PATCH_PARSERS: dict[PatchType, BaseParser] = {patch_type: PatchParser(patch_type) for patch_type in PatchType}
PATCH_PARSERS[PatchType.APPLY] = ApplyParser()
