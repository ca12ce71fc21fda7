"""Values to and from libyaml events. Stock loaders read scalars by other rules and bound neither depth nor aliases."""

import re
from collections.abc import Iterator
from typing import Any

import orjson
import yaml
from yaml.resolver import Resolver

from resources.machinery import limits, yaml_scalars
from resources.machinery.duplicates import Duplicates, Steps
from resources.machinery.errors import BadRequest, RequestEntityTooLarge
from resources.machinery.meta import Object
from resources.machinery.nesting import TOO_DEEP, is_too_deep

MOST_TAG_DIRECTIVES = 1000  # libyaml compares each with all the others
MOST_MERGED_FIELDS = limits.BODY_BYTES // 4  # more than a body holds, unless nested merges pass them up many times
_END_MARKER = re.compile(r"(?<=[\n\x85\u2028\u2029])\.\.\.\n\Z")


class Reader:
    """Reads the documents of one stream, whose aliases share one limit."""

    def __init__(self, raw: bytes) -> None:
        if raw.replace(b"\0", b"").count(b"%TAG") > MOST_TAG_DIRECTIVES:
            raise BadRequest(f"YAML may have at most {MOST_TAG_DIRECTIVES} %TAG directives")
        self.parser: Any = yaml.CBaseLoader(raw)
        self.event: Any = None
        self.anchors: dict[str, Any] = {}
        self.duplicates = Duplicates()
        self.expanded_bytes = 0
        self.merged_fields = 0

    def next_document(self) -> bool:
        while not isinstance(self._advance(), yaml.DocumentStartEvent | yaml.StreamEndEvent):
            pass
        return isinstance(self.event, yaml.DocumentStartEvent)

    def read(self, duplicates: Duplicates) -> Any:
        self.anchors, self.duplicates = {}, duplicates
        self._advance()
        try:
            value = self._value(())
        except ValueError as error:
            raise _invalid(self.event.start_mark, str(error)) from None
        if self.anchors and is_too_deep(value):
            raise BadRequest(f"with aliases expanded, {TOO_DEEP}")
        return value

    def _advance(self) -> Any:
        try:
            self.event = self.parser.get_event()
        except yaml.MarkedYAMLError as error:
            raise _invalid(error.problem_mark, " ".join(filter(None, (error.problem, error.context)))) from None
        except yaml.reader.ReaderError as error:
            raise BadRequest(f"invalid YAML at byte {error.position}: {error.reason}") from None
        except UnicodeDecodeError:
            raise BadRequest("invalid YAML: a tag is not UTF-8") from None
        return self.event

    def _value(self, steps: Steps) -> Any:
        return yaml_scalars.as_value(self._node(steps))

    def _node(self, steps: Steps) -> Any:
        """Build the node that starts at the present event."""
        event = self.event
        node: Any
        if isinstance(event, yaml.ScalarEvent):
            if event.tag:
                node = yaml_scalars.resolve_tagged(event.value, event.tag)
            else:
                node = event.value if event.style else yaml_scalars.resolve(event.value)
        elif isinstance(event, yaml.AliasEvent):
            return self._expand(self.event.anchor)
        elif len(steps) >= limits.NESTING_LEVELS:
            raise ValueError(TOO_DEEP)
        else:
            self.anchors.pop(event.anchor, None)
            node = self._mapping(steps) if isinstance(event, yaml.MappingStartEvent) else self._sequence(steps)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _sequence(self, steps: Steps) -> list[Any]:
        items: list[Any] = []
        while not isinstance(self._advance(), yaml.SequenceEndEvent):
            items.append(self._value((*steps, len(items))))
        return items

    def _mapping(self, steps: Steps) -> Object:
        mapping: Object = {}
        while not isinstance(self._advance(), yaml.MappingEndEvent):
            merging = _is_merge_key(self.event)
            key = yaml_scalars.as_key(self._node((*steps, "?")))
            self._advance()
            value = self._value((*steps, key))
            for name, item in self._merged(value) if merging else ((key, value),):
                if name in mapping:
                    self.duplicates.add((*steps, name))
                mapping[name] = item
        return mapping

    def _merged(self, value: Any) -> Iterator[tuple[str, Any]]:
        """Of several mappings the first wins, so it comes last."""
        for mapping in reversed(value) if isinstance(value, list) else (value,):
            if not isinstance(mapping, dict):
                raise ValueError("the value of << must be a mapping or a list of mappings")
            self.merged_fields += len(mapping)
            if self.merged_fields > MOST_MERGED_FIELDS:
                raise RequestEntityTooLarge(f"the YAML merge keys expand to more than {MOST_MERGED_FIELDS} fields")
            yield from mapping.items()

    def _expand(self, anchor: str) -> Any:
        """A copy, since callers change values in place."""
        if anchor not in self.anchors:
            raise ValueError("an alias must name an anchor whose value has already ended")
        node = self.anchors[anchor]
        try:
            encoded = orjson.dumps(node)
        except orjson.JSONEncodeError:
            raise ValueError(TOO_DEEP) from None
        self.expanded_bytes += len(encoded)
        if self.expanded_bytes > limits.BODY_BYTES:
            raise RequestEntityTooLarge(f"the YAML aliases expand to more than {limits.BODY_BYTES} bytes")
        return orjson.loads(encoded) if isinstance(node, dict | list) else node


def _is_merge_key(event: Any) -> bool:
    if not isinstance(event, yaml.ScalarEvent) or event.value != "<<":
        return False
    return event.implicit[0] or event.tag == f"{yaml_scalars.TAG_PREFIX}merge"


def _invalid(mark: Any, why: str) -> BadRequest:
    return BadRequest(f"invalid YAML at line {mark.line + 1}, column {mark.column + 1}: {why}")


def emit(value: Any) -> str:
    opening = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
    events = (*opening, *_events(value), yaml.DocumentEndEvent(), yaml.StreamEndEvent())
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=-1)
    return _END_MARKER.sub("", text) if text.endswith("...\n") else text  # more of the document may follow


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for key in sorted(value):
            yield from _events(key)
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        style = "|" if "\n" in value else '"' if needs_quotes(value) else None
        yield yaml.ScalarEvent(None, None, (True, True), str(value), style=style)
    else:
        yield yaml.ScalarEvent(None, None, (True, True), orjson.dumps(value).decode())


def needs_quotes(text: str) -> bool:
    """Whether Kubernetes, or a stock YAML 1.1 reader, would take the bare text for something else."""
    if not isinstance(yaml_scalars.resolve(text), str):
        return True
    return any(pattern.match(text) for _, pattern in Resolver.yaml_implicit_resolvers.get(text[0], ()))
