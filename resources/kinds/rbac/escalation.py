"""What roles and bindings share: nobody may use them to hand out a right that they do not hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from resources.concurrency.event_loop import off_loop
from resources.kinds.rbac.covering import TooIntricate, uncovered
from resources.machinery import syntax
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.registry.strategy import Options, Strategy

if TYPE_CHECKING:
    from resources.registry.call import Call

# Whoever cleans up after a deletion changes these, and need not hold what the object grants.
_BOOKKEEPING = dict.fromkeys(("finalizers", "ownerReferences", "managedFields"))


class GrantingStrategy(Strategy, ABC):
    def __init__(self, *, namespaced: bool) -> None:
        self.options = Options(
            namespaced=namespaced, allow_create_on_update=True, finalizers_need_domain=True, cached=True
        )

    @abstractmethod
    def rules_to_hold(self, obj: Object, old: Object | None, call: "Call") -> Iterable[Object]:
        """What the author of this write must be allowed themselves."""

    def check_name(self, name: str) -> str | None:
        return syntax.path_segment(name)  # names such as `system:node` are usual

    def prepare_for_user(self, obj: Object, old: Object | None, call: "Call") -> None:
        if old is not None and _substance(obj) == _substance(old):
            return
        if wanted := self.rules_to_hold(obj, old, call):
            user = call.context.user
            held = call.context.authorizer.rules_for(user, call.key.namespace)
            if fault := off_loop(_excess, held, wanted):
                why = f"user {show(user.name)} is attempting to grant {fault}"
                raise Forbidden.of(call.resource.name, obj["metadata"].get("name", ""), why)


def _substance(obj: Object) -> Object:
    return obj | {"metadata": obj["metadata"] | _BOOKKEEPING}


def _excess(held: Iterable[Object], wanted: Iterable[Object]) -> str | None:
    try:
        rule = next(uncovered(held, wanted), None)
    except TooIntricate:
        return "rules that are too intricate to compare with their own; split them, or ask for escalate or bind"
    return None if rule is None else f"more than they hold: {show(rule)}"
