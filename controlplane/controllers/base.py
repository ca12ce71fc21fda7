"""What a controller is: a function that brings one key up to date, and the ways in which keys come to it.

A reconciler gets a key, never an event, and reads the present state, so a repeated, late or merged run does no
harm. One key of one controller never runs twice at once. If a reconciler raises, its key is tried again: at once
after a `Conflict`, otherwise with backoff.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from resources.client import Client
from resources.machinery.names import GroupVersionResource, ObjectKey
from resources.storage.rows import Change

Reconciler = Callable[[Client, ObjectKey], float | None]
KeysForChange = Callable[[Client, Change], Iterable[ObjectKey]]
Sweep = Callable[[Client], Iterable[ObjectKey]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Controller:
    name: str
    # Returns the seconds after which to run this key again, or None to wait for a change.
    reconcile: Reconciler
    # The keys that a change to each resource concerns. These share one thread, so they only read, and briefly.
    watches: Mapping[GroupVersionResource, KeysForChange] = field(default_factory=dict)
    # The same for a change to any resource. It runs for every write.
    watches_all: KeysForChange | None = None
    # Every key that may have work left. It runs at start-up and on a timer, and makes up for any lost message.
    sweep: Sweep


def own_key(client: Client, change: Change) -> Iterable[ObjectKey]:
    """The key of the object that changed."""
    return (change.key,)


def single_key(client: Client) -> Iterable[ObjectKey]:
    """The sweep of a controller that runs on its own timer and not for any object."""
    return (ObjectKey("", ""),)
