"""What an admission plugin is. One instance serves every request of a process, so it keeps no state about any."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from resources.machinery.field import show
from resources.machinery.names import GroupVersionResource
from resources.registry.context import Attributes, Context, Operation
from resources.registry.options import DeleteOptions

if TYPE_CHECKING:  # Plugins can be declared before Django is set up.
    from resources.client import Client
    from resources.registry.list import Page
    from resources.registry.resource import Resource

Reinvocation = Callable[[], None]


class Plugin:
    """Derive from `MutatingPlugin`, `ValidatingPlugin` or both. To refuse a write, raise a `StatusError`."""

    name: ClassVar[str]  # that of the class, unless it sets another
    operations: ClassVar[Collection[Operation]] = frozenset(Operation)
    # The resources whose own writes it sees, in any version. With None it sees all, subresources included.
    resources: ClassVar[Collection[GroupVersionResource] | None] = None
    reads: ClassVar[frozenset[GroupVersionResource]] = frozenset()  # the server must serve these
    defaults: ClassVar[Mapping[str, Any]] = {}  # every setting that it takes

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, client: "Client", configuration: Mapping[str, Any]) -> None:
        self.client = client
        self.configuration = {**self.defaults, **configuration}

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        """The chain remembers the answer."""
        if operation not in self.operations:
            return False
        if self.resources is None:
            return True
        return not subresource and any(own.group_resource == resource.group_resource for own in self.resources)

    def check(self) -> Iterator[str]:
        """What the plugin lacks. Anything at all stops the server from starting."""
        for setting, value in self.configuration.items():
            if setting not in self.defaults:
                yield f"has no setting {show(setting)} (it takes {', '.join(self.defaults) or 'none'})"
            elif (default := self.defaults[setting]) is not None and type(value) is not type(default):
                yield f"needs a value like {show(default)} for {setting}, not {show(value)}"
        for resource in sorted(self.reads - {served.name for served in self.client.catalog}):
            yield f"reads {resource.group_resource} in version {resource.version}, which is not served"

    def ready(self) -> bool:
        """While this is false, so is `/readyz`."""
        return True


class MutatingPlugin(Plugin):
    def admit(self, attributes: Attributes) -> bool | Reinvocation | None:
        """Change `attributes.object`. A write may be tried again, so this must be safe to run twice.

        Return False if nothing changed, which spares the verb a second round of defaulting. Return a function to have
        all the mutating plugins run once more, with that function in the place of this one.
        """
        raise NotImplementedError


class ValidatingPlugin(Plugin):
    def validate(self, attributes: Attributes) -> None:
        """Look at the finished object, without changing it."""
        raise NotImplementedError

    def validate_collection(self, context: Context, resource: "Resource", page: "Page", options: DeleteOptions) -> None:
        """Refuse a collection delete as a whole. If none does, each item is then admitted as a delete of its own."""
