"""Reading, masking and comparing replies."""

import json
import re
from typing import Any

_MASKED_KEYS = {"resourceVersion", "continue", "message", "description", "token"}
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. `*` spans a list."""
    key, _, rest = path.partition(".")
    if key == "*" and isinstance(value, list):
        return [dig(item, rest) if rest else item for item in value]
    if isinstance(value, list) and key.isdigit():
        value = value[int(key)] if int(key) < len(value) else None
    else:
        value = value.get(key) if isinstance(value, dict) else None
    return dig(value, rest) if rest else value


def difference(want: Any, got: Any, path: str = "") -> str | None:
    """The first place where the two differ, in words."""
    if isinstance(want, dict) and isinstance(got, dict):
        pairs = [(want.get(key, "<absent>"), got.get(key, "<absent>"), f"{path}.{key}") for key in want | got]
    elif isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        pairs = [(want[index], got[index], f"{path}[{index}]") for index in range(len(want))]
    elif want == got and isinstance(want, bool) == isinstance(got, bool):
        return None
    else:
        return f"{path}: want {json.dumps(want)[:300]}, got {json.dumps(got)[:300]}"
    return next(filter(None, (difference(*pair) for pair in pairs)), None)


class Mask:
    """Hides what differs between two runs of a case. Uids are numbered, so which of them are equal still counts."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._uids: dict[str, int] = {}

    def __call__(self, value: Any, managed: bool) -> Any:
        if isinstance(value, list):
            return [self(item, managed) for item in value]
        if isinstance(value, str):
            value = _TIME.sub("<time>", value.replace(self._namespace, "$ns"))
            return _UID.sub(lambda found: f"<uid {self._uids.setdefault(found[0], len(self._uids))}>", value)
        if not isinstance(value, dict):
            return value
        masked = {
            self(key, managed): "<set>"
            if key in _MASKED_KEYS and item and isinstance(item, str)
            else self(item, managed)
            for key, item in sorted(value.items())
            if managed or key != "managedFields"
        }
        if "generateName" in masked and "name" in masked:
            masked["name"] = re.sub(r"[a-z0-9]{5}$", "<random>", masked["name"])
        if isinstance(causes := masked.get("causes"), list):  # Their order and repeats carry no meaning.
            masked["causes"] = sorted({f"{cause.get('reason')} {cause.get('field', '')}".strip() for cause in causes})
        return masked
