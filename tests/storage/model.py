"""What the store should do, with no database: each write foretells its changes, and a list of them is the past."""

from typing import NamedTuple

HOLD, ORPHAN = "example.com/hold", "orphan"
# Each selector with the values of the label that it takes. None is an object without the label.
SELECTORS = {
    "": {"a", "b", None},
    "tier=a": {"a"},
    "tier": {"a", "b"},
    "tier!=b": {"a", None},
    "tier in (a,b),tier notin (b)": {"a"},
}


class State(NamedTuple):
    uid: str
    tier: str | None
    text: str
    finalizers: tuple[str, ...] = ()
    owner: str | None = None  # a uid
    terminating: bool = False


class Event(NamedTuple):
    type: str
    name: str
    state: State
    version: int = 0


class Model:
    def __init__(self):
        self.objects = {}
        self.foretold = []  # events that have no version yet
        self.history = []

    def put(self, name, state):
        old = self.objects.get(name)
        if state.terminating and not state.finalizers:
            self.foretold.append(Event("DELETED", name, self.objects.pop(name)))
            for dependent in self._dependents(state.uid):
                self.delete(dependent)
        elif state != old:
            self.objects[name] = state
            self.foretold.append(Event("MODIFIED" if old else "ADDED", name, state))

    def change(self, name, **fields):
        self.put(name, self.objects[name]._replace(**fields))

    def delete(self, name):
        self.change(name, terminating=True)

    def delete_orphaning(self, name):
        finalizers = self.objects[name].finalizers
        self.change(name, terminating=True, finalizers=(*finalizers, ORPHAN))
        for dependent in self._dependents(self.objects[name].uid):
            self.change(dependent, owner=None)
        self.change(name, finalizers=finalizers)

    def _dependents(self, owner):
        return [name for name, state in self.objects.items() if state.owner == owner]

    def listed(self, version, selector=""):
        latest = {event.name: event for event in self.history if event.version <= version}
        return [
            (name, event.state, event.version)
            for name, event in sorted(latest.items())
            if event.type != "DELETED" and event.state.tier in SELECTORS[selector]
        ]

    def watched(self, since, selector):
        """An object that enters the selection is added, and one that leaves is deleted in its last matching state."""
        selected = {}
        for event in self.history:
            before = selected.pop(event.name, None)
            if event.type != "DELETED" and event.state.tier in SELECTORS[selector]:
                selected[event.name] = event.state
                if event.version > since:
                    yield event._replace(type="MODIFIED" if before else "ADDED")
            elif before and event.version > since:
                yield event._replace(type="DELETED", state=before)
