"""Schemas as CEL types, for the type checker. The library knows objects only as protobuf messages."""

from collections.abc import Set
from dataclasses import dataclass

from cel_expr_python import cel
from google.protobuf import duration_pb2, struct_pb2, timestamp_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from resources.machinery.meta import Object
from resources.schema.cel.shapes import fields, kind_of, members

_IMPORTS = (duration_pb2.DESCRIPTOR, struct_pb2.DESCRIPTOR, timestamp_pb2.DESCRIPTOR)
_PACKAGE = "schema_types"
_SCALAR_FIELDS = {
    "bool": FieldDescriptorProto.TYPE_BOOL,
    "int": FieldDescriptorProto.TYPE_INT64,
    "double": FieldDescriptorProto.TYPE_DOUBLE,
    "string": FieldDescriptorProto.TYPE_STRING,
    "bytes": FieldDescriptorProto.TYPE_BYTES,
}
# A message cannot hold a list or map directly in another, so the members of the inner one are dynamically typed.
_WELL_KNOWN = {"duration": "Duration", "timestamp": "Timestamp", "dyn": "Value", "list": "ListValue", "map": "Struct"}


@dataclass(frozen=True, slots=True)
class Declaration:
    """The type of a schema's values. Equal declarations check an expression alike."""

    collections: tuple[str, ...]  # the lists and maps around the element, outermost first
    element: str
    messages: bytes

    def cel_type(self) -> cel.Type:
        is_message = self.element.startswith(_PACKAGE)
        built: cel.Type = cel.Type(self.element) if is_message else getattr(cel.Type, self.element.upper())
        for collection in reversed(self.collections):
            built = cel.Type.List(built) if collection == "list" else cel.Type.Map(cel.Type.STRING, built)
        return built

    def descriptor_pool(self) -> DescriptorPool:
        pool = DescriptorPool()
        for serialized in (*(file.serialized_pb for file in _IMPORTS), self.messages):
            pool.AddSerializedFile(serialized)
        return pool


def declare(schema: Object, names: Set[str]) -> Declaration:
    """The type of a visible schema, with only the fields in `names`, so that a large schema costs little."""
    file = FileDescriptorProto(name=f"{_PACKAGE}.proto", package=_PACKAGE, dependency=[file.name for file in _IMPORTS])
    collections = []
    while (kind := kind_of(schema) or "dyn") in ("list", "map"):
        collections.append(kind)
        schema = members(schema)
    element = _add_message(file, schema, names) if kind == "object" else kind
    return Declaration(tuple(collections), element, file.SerializeToString())


def _add_message(file: FileDescriptorProto, schema: Object, names: Set[str]) -> str:
    message = file.message_type.add(name=f"Object{len(file.message_type)}")
    for spelling, _, inner in fields(schema):
        if spelling not in names:
            continue
        field = _add_field(message, spelling)
        kind, entry_name = kind_of(inner), _entry_name(spelling)
        if kind == "list":
            field.label = FieldDescriptorProto.LABEL_REPEATED
            _set_type(file, field, members(inner), names)
        elif kind == "map" and entry_name not in names and all(old.name != entry_name for old in message.nested_type):
            entry = message.nested_type.add(name=entry_name)
            entry.options.map_entry = True
            _add_field(entry, "key").type = FieldDescriptorProto.TYPE_STRING
            _set_type(file, _add_field(entry, "value"), members(inner), names)
            field.label, field.type = FieldDescriptorProto.LABEL_REPEATED, FieldDescriptorProto.TYPE_MESSAGE
            field.type_name = f".{_PACKAGE}.{message.name}.{entry_name}"
        else:
            _set_type(file, field, inner, names)
    return f"{_PACKAGE}.{message.name}"


def _add_field(message: DescriptorProto, name: str) -> FieldDescriptorProto:
    number = len(message.field) + 1
    # Left to protobuf, `a_b` and `aB` would have the same JSON name, which it refuses.
    return message.field.add(name=name, json_name=name, number=number, label=FieldDescriptorProto.LABEL_OPTIONAL)


def _entry_name(field: str) -> str:
    """The name that protobuf demands for the entries of a map."""
    return "".join(word[:1].upper() + word[1:] for word in field.split("_")) + "Entry"


def _set_type(file: FileDescriptorProto, field: FieldDescriptorProto, schema: Object, names: Set[str]) -> None:
    kind = kind_of(schema) or "dyn"
    field.type = _SCALAR_FIELDS.get(kind, FieldDescriptorProto.TYPE_MESSAGE)
    if kind == "object":
        field.type_name = f".{_add_message(file, schema, names)}"
    elif kind in _WELL_KNOWN:
        field.type_name = f".google.protobuf.{_WELL_KNOWN[kind]}"
