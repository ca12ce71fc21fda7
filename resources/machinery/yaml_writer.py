"""Writes YAML as libyaml does, without the Python object for each event that makes its emitter slow.

Maps, lists and ordinary text are written here. libyaml still writes whatever needs escapes or several lines.
"""

import re
from typing import Any

import orjson

from resources.machinery.yaml_events import emit, needs_quotes

_LONGEST_KEY = 128  # in bytes; a longer one is written after a question mark
_ORDINARY = re.compile(r"(?!\.\.\.)[A-Za-z0-9_./][ -~]*(?<![ :])")
_BREAKS = "\n\r\x85\u2028\u2029"
_BREAK = re.compile(f"[{_BREAKS}]")
_LINE_START = re.compile(f"(?<=[{_BREAKS}])(?=[^{_BREAKS}])")


class _Texts(dict[str, str]):
    """How each text is written as a value at the left margin, with its final line break."""

    def __missing__(self, text: str) -> str:
        is_ordinary = _ORDINARY.fullmatch(text) and ": " not in text and " #" not in text
        if is_ordinary and not needs_quotes(text):
            written = f"{text}\n"
        elif is_ordinary and '"' not in text and "\\" not in text:
            written = f'"{text}"\n'
        else:
            written = emit([text]).removeprefix("- ")
        self[text] = written
        return written


class _Writer:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self._texts = _Texts()
        self._keys: dict[str, str] = {}

    def mapping(self, value: dict[str, Any], lead: str, indent: str) -> None:
        """`lead` starts the first line, and `indent` each of the others."""
        for key in sorted(value):
            item = value[key]
            if not (label := self._keys.get(key) or self._label(key)):
                self.parts.append(lead + _LINE_START.sub(indent, emit({key: item})))
            elif item and isinstance(item, dict):
                self.parts.append(f"{lead}{label}\n")
                self.mapping(item, f"{indent}  ", f"{indent}  ")
            elif item and isinstance(item, list | tuple):
                self.parts.append(f"{lead}{label}\n")
                self.sequence(item, indent, indent)
            else:
                self.parts.append(f"{lead}{label} {self._leaf(item, indent)}")
            lead = indent

    def sequence(self, value: list[Any] | tuple[Any, ...], lead: str, indent: str) -> None:
        for item in value:
            if item and isinstance(item, dict):
                self.mapping(item, f"{lead}- ", f"{indent}  ")
            elif item and isinstance(item, list | tuple):
                self.sequence(item, f"{lead}- ", f"{indent}  ")
            else:
                self.parts.append(f"{lead}- {self._leaf(item, indent)}")
            lead = indent

    def _label(self, key: str) -> str:
        """A key and its colon, or nothing if the key cannot share a line with its value."""
        if len(key.encode()) > _LONGEST_KEY or _BREAK.search(key):
            return ""
        label = self._keys[key] = f"{self._texts[key][:-1]}:"
        return label

    def _leaf(self, value: Any, indent: str) -> str:
        if not isinstance(value, str):
            return f"{orjson.dumps(value).decode()}\n"
        written = self._texts[value]
        return written if value.isprintable() else _LINE_START.sub(indent, written)


def write(value: Any) -> bytes:
    writer = _Writer()
    if value and isinstance(value, dict):
        writer.mapping(value, "", "")
    elif value and isinstance(value, list):
        writer.sequence(value, "", "")
    else:
        return emit(value).encode()
    return "".join(writer.parts).encode()
