"""The typed syntax tree of an expression. The CEL library shows it only in serialized form, as a `CheckedExpr`."""

from collections.abc import Iterator
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message, message_factory

Node = Any  # an `Expr` message

# Each field is `name:number:type`, with `*` for a repeated one.
_MESSAGES = {
    "Checked": "references:2:*ReferenceEntry types:3:*TypeEntry root:4:Expr",
    "ReferenceEntry": "id:1:int64 reference:2:Reference",
    "Reference": "overloads:3:*string",
    "TypeEntry": "id:1:int64 type:2:Type",
    "Type": "null:2:int64 primitive:3:int64 wrapper:4:int64 well_known:5:int64 list:6:ListType map:7:MapType "
    "message:9:string type:11:Type abstract:14:AbstractType",
    "ListType": "element:1:Type",
    "MapType": "key:1:Type value:2:Type",
    "AbstractType": "name:1:string parameters:2:*Type",
    "Expr": "id:2:int64 constant:3:Constant ident:4:Ident select:5:Select call:6:Call list:7:List struct:8:Struct "
    "loop:9:Loop",
    "Constant": "null:1:int64 bool:2:bool int:3:int64 uint:4:uint64 double:5:double string:6:string bytes:7:bytes",
    "Ident": "name:1:string",
    "Select": "operand:1:Expr field:2:string test_only:3:bool",
    "Call": "target:1:Expr function:2:string args:3:*Expr",
    "List": "elements:1:*Expr optional_indices:2:*int32",
    "Struct": "entries:2:*Entry",
    "Entry": "key:3:Expr value:4:Expr optional:5:bool",
    "Loop": "variable:1:string range:2:Expr accumulator:3:string start:4:Expr condition:5:Expr step:6:Expr "
    "result:7:Expr second_variable:8:string",
}
_PRIMITIVES = {1: "bool", 2: "int", 3: "uint", 4: "double", 5: "string", 6: "bytes"}
_WELL_KNOWN = {2: "timestamp", 3: "duration"}


def _checked_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="tree.proto")
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for field_name, number, spelled in (each.split(":") for each in fields.split()):
            kind = spelled.lstrip("*")
            described.field.add(
                name=field_name,
                number=int(number),
                label="LABEL_OPTIONAL" if kind == spelled else "LABEL_REPEATED",
                type="TYPE_MESSAGE" if kind in _MESSAGES else f"TYPE_{kind.upper()}",
                type_name=kind if kind in _MESSAGES else None,
            )
    classes = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return classes["Checked"]


_Checked = _checked_class()


class Tree:
    def __init__(self, serialized: bytes) -> None:
        try:
            self._checked = _Checked.FromString(any_pb2.Any.FromString(serialized).value)
        except message.DecodeError:
            raise RuntimeError("the expression is nested too deeply") from None
        self.root: Node = self._checked.root
        self._types = {entry.id: entry.type for entry in self._checked.types}
        self._overloads = {entry.id: entry.reference.overloads for entry in self._checked.references}

    def type_of(self, node: Node) -> str:
        """As CEL spells it, such as `list<string>`."""
        return _spell(self._types[node.id]) if node.id in self._types else "dyn"

    def overloads_of(self, node: Node) -> list[str]:
        """The overloads that a call may reach: several if an argument's type is dynamic."""
        return list(self._overloads.get(node.id, ()))


def _spell(described: Any) -> str:
    if described.HasField("list"):
        return f"list<{_spell(described.list.element)}>"
    if described.HasField("map"):
        return f"map<{_spell(described.map.key)},{_spell(described.map.value)}>"
    if described.HasField("abstract"):
        parameters = ",".join(map(_spell, described.abstract.parameters))
        return f"{described.abstract.name}<{parameters}>" if parameters else str(described.abstract.name)
    for name in ("null", "type"):
        if described.HasField(name):
            return name
    scalar = _PRIMITIVES.get(described.primitive or described.wrapper) or _WELL_KNOWN.get(described.well_known)
    return scalar or described.message or "dyn"


def kind_of(node: Node) -> str:
    """The name of the node's one field besides its id."""
    return str(node.ListFields()[-1][0].name)


def children(node: Node) -> list[Node]:
    """For a call, the receiver and then the arguments."""
    match kind_of(node):
        case "select":
            return [node.select.operand]
        case "call":
            return [node.call.target, *node.call.args] if node.call.HasField("target") else list(node.call.args)
        case "list":
            return list(node.list.elements)
        case "struct":
            entries = node.struct.entries
            return [entry.key for entry in entries if entry.HasField("key")] + [entry.value for entry in entries]
        case "loop":
            return [node.loop.range, node.loop.start, node.loop.condition, node.loop.step, node.loop.result]
    return []


def walk(node: Node) -> Iterator[Node]:
    """Children before their parent."""
    for child in children(node):
        yield from walk(child)
    yield node
