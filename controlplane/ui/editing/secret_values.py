"""A Secret's draft can give a value in two places: as text under `stringData`, or in base64 under `data`."""

import base64
from collections.abc import Iterator

from controlplane.ui.editing.faults import Fault
from resources.machinery.meta import Object

_ADVICE = "Values under data are base64. To store the text as you typed it, put it under stringData."


class MaybeText(Fault):
    """A value that is right if the person meant to give binary data."""


def folded(draft: Object) -> Object:
    """With `stringData` moved into `data`, as the server will store it. One of the wrong shape stays, to be refused."""
    if not (encoded := _encoded(draft)):
        return draft
    rest = {name: value for name, value in draft.items() if name != "stringData"}
    return rest | {"data": (draft.get("data") or {}) | encoded}


def unfolded(obj: Object, draft: Object) -> Object:
    """With those of the draft's `stringData` that the object holds back in plain text."""
    data = obj.get("data") or {}
    texts = {key: draft["stringData"][key] for key, value in _encoded(draft).items() if data.get(key) == value}
    if not texts:
        return obj
    return obj | {"data": {key: value for key, value in data.items() if key not in texts}, "stringData": texts}


def mistyped(obj: Object, old: Object) -> Iterator[Fault]:
    """The new values under `data` that look like plain text. Many words, such as `changeme`, are valid base64."""
    data, known = obj.get("data"), list((old.get("data") or {}).values())
    for key, value in data.items() if isinstance(data, dict) else ():
        if not isinstance(value, str) or value in known:
            continue
        try:
            content = base64.b64decode(value.replace("\n", "").replace("\r", ""), validate=True)
        except ValueError:
            yield Fault(f"This is not base64. {_ADVICE}", f"data[{key}]")
            continue
        if not _is_text(content):
            yield MaybeText(f"This would be stored as {len(content)} binary bytes. {_ADVICE}", f"data[{key}]")


def _is_text(content: bytes) -> bool:
    try:
        return "".join(content.decode().split()).isprintable()
    except UnicodeDecodeError:
        return False


def _encoded(draft: Object) -> dict[str, str]:
    texts, data = draft.get("stringData"), draft.get("data") or {}
    if not isinstance(texts, dict) or not isinstance(data, dict) or not all(isinstance(t, str) for t in texts.values()):
        return {}
    return {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
