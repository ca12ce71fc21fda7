"""The difference between two revisions, as a unified diff of their YAML that holds no value of a Secret."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import orjson

from resources.machinery import meta
from resources.machinery.documents import write_yaml
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.registry.apply import LAST_APPLIED
from resources.storage.rows import Row

HIDDEN = "(hidden)"
_OPEN_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable")  # of a Secret
_CONTEXT_LINES = 3
_MOST_MATCHED_LINES = 2000  # matching is quadratic, so a longer stretch of changes is shown as replaced whole


def diff(old: Row | None, new: Row | None) -> str:
    secret = any(row and row.resource == SECRETS.group_resource for row in (old, new))
    return between(_shown(old), _shown(new), secret=secret)


def between(before: Object, after: Object, *, secret: bool) -> str:
    if secret:
        before, after = _masked(before, after, "(hidden, old value)"), _masked(after, before, "(hidden, new value)")
    return "".join(f"{line}\n" for line in _unified(_lines(before), _lines(after)))


def without_values(secret: Object) -> Object:
    return _masked(secret, {}, HIDDEN)


def _shown(row: Row | None) -> Object:
    if row is None:
        return {}
    obj = row.parse()
    for noise in ("managedFields", "resourceVersion"):
        obj["metadata"].pop(noise, None)
    return obj


def _masked(secret: Object, other: Object, changed: str) -> Object:
    """With `changed` for each value that the other revision has too, but differently."""

    def mask(value: Any, counterpart: Any) -> str:
        return HIDDEN if counterpart in (None, value) else changed

    masked = meta.clone(secret)
    for name in secret.keys() - _OPEN_FIELDS:
        if isinstance(values := secret[name], dict):
            masked[name] = {key: mask(value, meta.dig(other, name, key)) for key, value in values.items()}
        else:
            masked[name] = mask(values, other.get(name))
    text, other_text = (meta.dig(each, "metadata", "annotations", LAST_APPLIED) for each in (secret, other))
    if text is not None:
        applied = _manifest(text)
        masked["metadata"]["annotations"][LAST_APPLIED] = (
            orjson.dumps(_masked(applied, _manifest(other_text), changed)).decode()
            if applied
            else mask(text, other_text)
        )
    result: Object = masked
    return result


def _manifest(text: Any) -> Object:
    """Empty unless the text is the JSON of a Secret, in which alone the values can be told from the rest."""
    try:
        value = orjson.loads(text)
        orjson.dumps(value)  # it can read more levels than it can write
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return {}
    return value if isinstance(value, dict) and value.get("kind") == "Secret" else {}


def _lines(obj: Object) -> list[str]:
    return write_yaml(obj).decode().removesuffix("\n").split("\n") if obj else []


def _unified(old: list[str], new: list[str]) -> Iterator[str]:
    if old == new:
        return
    start = _alike(old, new)
    end = _alike(old[start:][::-1], new[start:][::-1])
    start, end = max(start - _CONTEXT_LINES, 0), max(end - _CONTEXT_LINES, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    hunks: Any = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MOST_MATCHED_LINES**2:
        hunks = SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        yield f"@@ -{_span(start + first[1], last[2] - first[1])} +{_span(start + first[3], last[4] - first[3])} @@"
        for change, old_from, old_to, new_from, new_to in hunk:
            yield from ((" " if change == "equal" else "-") + line for line in old[old_from:old_to])
            if change != "equal":
                yield from (f"+{line}" for line in new[new_from:new_to])


def _alike(old: list[str], new: list[str]) -> int:
    """How many lines at their start are the same."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((position for position, (left, right) in pairs if left != right), min(len(old), len(new)))


def _span(skipped: int, count: int) -> str:
    return f"{skipped + 1 if count else skipped},{count}"
