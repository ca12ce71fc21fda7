"""For the kinds of which an earlier release stored invalid objects, which must stay updatable and deletable."""

from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_changes
from resources.registry.strategy import Strategy


class RatchetingStrategy(Strategy):
    """An update may keep a fault that the stored object has."""

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from validate_changes(self.validate, obj, old)
        yield from self.validate_change(obj, old)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        """The rules that compare an object with its stored form."""
        yield from ()
