"""Who may see the past. It takes the verbs `history` and `get`.

A namespace's own roles reach back only to when the last namespace of that name was removed.
"""

from typing import Protocol

from controlplane.lifecycle.targets import Target
from resources.machinery.errors import NotFound, about
from resources.machinery.field import show
from resources.machinery.names import NAMESPACES, GroupVersionResource, ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context
from resources.storage import history
from resources.storage.history import NEWEST, Entry

VERBS = ("history", "get")


class Revision(Protocol):
    """Names one state of an object, as an entry of the history does."""

    @property
    def resource(self) -> str: ...
    @property
    def key(self) -> ObjectKey: ...
    @property
    def revision(self) -> int: ...


def require_history(context: Context, target: Target) -> None:
    """Raises Forbidden. What is then read must still lie above `horizon`, or pass `may_see`."""
    for verb in VERBS:
        context.require(target.access(verb))


def horizon(context: Context, target: Target) -> int:
    """The caller may see the target's revisions above this one. Ask after reading them, since it may rise."""
    return _horizon(context, target.resource.name, target.key)


def may_see(context: Context, entry: Revision) -> bool:
    """It needs only the entry's names, so it also serves for a kind whose definition is gone."""
    plural, _, group = entry.resource.partition(".")
    return entry.revision > _horizon(context, GroupVersionResource(group, "", plural), entry.key)


def entry_of(context: Context, target: Target, revision: int) -> Entry:
    entry = history.entry_at(context.store, revision)
    if entry and (entry.resource, entry.key) == (target.resource.storage_name, target.key) and may_see(context, entry):
        return entry
    raise not_kept(target, f"revision {revision}")


def not_kept(target: Target, what: str) -> NotFound:
    named = f"{target.resource.name.group_resource} {show(target.key.name)}"
    why = f"history has no {what} of {named}: there was none, or it is beyond retention or was purged"
    return NotFound(why, about(target.resource.name, target.key.name))


def _horizon(context: Context, resource: GroupVersionResource, key: ObjectKey) -> int:
    accesses = [Access.to(verb, resource, key) for verb in VERBS]
    if all(context.allows(access._replace(namespace="")) for access in accesses):
        return 0
    if not all(map(context.allows, accesses)):
        return NEWEST
    return history.last_removal(context.store, NAMESPACES.group_resource, ObjectKey("", accesses[0].namespace))
