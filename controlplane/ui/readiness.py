"""An object's state in a word or two, from the conventions of a status. A custom kind's status may have any shape."""

from typing import NamedTuple

from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.resource import Resource

_TONES = {
    "good": "Active Available Bound Complete Completed Ready Running Succeeded True",
    "warn": "Pending Released Suspended Terminating Unknown Warning",
    "bad": "CrashLoopBackOff Error Evicted Failed False Lost NotReady",
}
TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_READY = ("Ready", "Available")
_ENDED = ("Succeeded", "Failed")  # A pod in these phases is not ready, and is not meant to be.
_LONGEST_WORD, _LONGEST_MESSAGE = 40, 500


class State(NamedTuple):
    text: str
    tone: str
    message: str = ""


def conditions_of(obj: Object) -> list[Object]:
    conditions = meta.dig(obj, "status", "conditions")
    return [each for each in conditions if isinstance(each, dict)] if isinstance(conditions, list) else []


def state_of(resource: Resource, obj: Object) -> State | None:
    """None for an object that reports none, and is not expected to."""
    if meta.is_terminating(obj):
        return State("Terminating", "warn")
    phase = meta.dig(obj, "status", "phase")
    ready = next((each for name in _READY for each in conditions_of(obj) if each.get("type") == name), None)
    if ready and phase not in _ENDED:
        return _of_condition(obj, ready)
    if phase and isinstance(phase, str):
        return State(phase[:_LONGEST_WORD], TONE_OF.get(phase, ""))
    if resource.definition and not obj.get("status") and any(each.name == "Ready" for each in resource.columns):
        return State("Pending", "warn", "Nothing has reported on it yet.")
    return None


def _of_condition(obj: Object, ready: Object) -> State:
    observed = ready.get("observedGeneration", meta.dig(obj, "status", "observedGeneration"))
    if isinstance(observed, int) and observed < obj["metadata"].get("generation", 0):
        return State("Updating", "warn", "Its latest change has yet to take effect.")
    reason, message = (str(ready.get(name) or "")[:_LONGEST_MESSAGE] for name in ("reason", "message"))
    if ready.get("status") == "True":
        return State("Ready", "good", message)
    return State("Not ready", "bad" if "Error" in reason or "Fail" in reason else "warn", message or reason)
