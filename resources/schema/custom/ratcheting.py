"""An update is not refused for a fault in a part that it leaves as it was, so a schema can be made stricter."""

from functools import cached_property
from typing import Any

from resources.machinery.meta import Object
from resources.schema.custom.correlation import ABSENT, identity, old_items
from resources.schema.custom.faults import Fault, Step
from resources.schema.custom.structure import field_schema, member_schema
from resources.schema.structural import LIST_TYPE


class Change:
    """A value beside the one that it replaces. Answers are remembered, so many faults cost one comparison."""

    def __init__(self, schema: Object, new: Any, old: Any) -> None:
        self._schema, self._new, self._old = schema, new, old
        self._members: dict[Step, Change | None] = {}

    def excuses(self, fault: Fault) -> bool:
        """Whether the value at fault is unchanged, or failing an old value for it, the nearest one around it.

        A junctor judges its value as a whole, so a change anywhere in that value brings back all of its faults.
        """
        change = self
        for step in reversed(fault.steps[fault.junctor_depth :]):
            if (member := change._member(step)) is None:
                break
            change = member
        return change._is_unchanged

    @cached_property
    def _old_items(self) -> list[Any]:
        return old_items(self._schema, self._new, self._old)

    def _member(self, step: Step) -> "Change | None":
        if step not in self._members:
            if isinstance(step, int):
                schema, old = member_schema(self._schema, "items"), self._old_items[step]
            else:
                schema = field_schema(self._schema, step)
                old = self._old.get(step, ABSENT) if isinstance(self._old, dict) else ABSENT
            self._members[step] = None if schema is None or old is ABSENT else Change(schema, self._new[step], old)
        return self._members[step]

    @cached_property
    def _is_unchanged(self) -> bool:
        """The order of a map list does not count. A field that the schema does not declare counts as changed."""
        new, old = self._new, self._old
        if not (isinstance(new, dict) or (isinstance(new, list) and self._schema.get(LIST_TYPE) == "map")):
            return identity(new) == identity(old)
        if type(old) is not type(new) or len(old) != len(new):
            return False
        members = map(self._member, new if isinstance(new, dict) else range(len(new)))
        return all(member is not None and member._is_unchanged for member in members)
