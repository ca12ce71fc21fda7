"""A strategy says what is special about one kind. The verbs own the order in which its hooks run:

    decode, default -> mutating admission -> default -> reset fields -> prepare -> allocate -> generation
    -> validate -> warnings -> canonicalize -> validating admission -> commit

Hooks get objects in normal form: types are right, and what Kubernetes omits when empty is absent. They change
`obj` in place and never `old`. Validation yields every error, so that one reply reports them all. Metadata is
validated by the verbs.
"""

import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from resources.machinery import syntax
from resources.machinery.field import FieldError
from resources.machinery.meta import Object, dig
from resources.registry.options import DeleteOptions, Propagation
from resources.storage.query import Term

if TYPE_CHECKING:  # Strategies can be imported before Django is set up.
    from resources.registry.call import Call
    from resources.storage.transaction import Transaction

FieldReader = Callable[[Object], str]

_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # no vowels, so that no word is spelt by chance
_SUFFIX_LENGTH = 5


@dataclass(frozen=True, kw_only=True)
class Options:
    namespaced: bool
    # Dotted paths that writes through this strategy cannot change: a create clears them, an update keeps them.
    reset_fields: tuple[str, ...] = ()
    reset_on_create: bool = True
    # Dotted paths whose change raises `metadata.generation`, which starts at 1. With none, there is no generation.
    generation_fields: tuple[str, ...] = ()
    allow_create_on_update: bool = False
    allow_unconditional_update: bool = True
    return_deleted_object: bool = False  # a delete answers with the object instead of a Status
    default_propagation: Propagation = Propagation.BACKGROUND
    garbage_collected: bool = True  # without it, a delete ignores the propagation policy
    records_grace_period: bool = True  # without it, a deletion sets only `deletionTimestamp`
    cached: bool = False  # each process keeps these objects in a ObjectCache, and must hear of every write
    finalizers_need_domain: bool = False  # otherwise a finalizer with no domain is accepted


def reads(path: str, missing: str = "") -> FieldReader:
    """A selectable field whose value lies at a dotted path."""
    keys = path.split(".")

    def read(obj: Object) -> str:
        value = dig(obj, *keys)
        return missing if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    return read


class Strategy:
    options = Options(namespaced=True)
    # What field selectors may name, besides `metadata.name` and `metadata.namespace`.
    selectable_fields: Mapping[str, FieldReader] = {}
    indexed_fields: tuple[str, ...] = ()  # those of them that are selective enough to index

    def default(self, obj: Object) -> None:
        """Fill in defaults. It runs after each decoding, so it must be safe to run twice."""

    def check_name(self, name: str) -> str | None:
        """What is wrong with a name, if anything."""
        return syntax.dns_subdomain(name)

    def generate_name(self, prefix: str) -> str:
        return prefix[: 63 - _SUFFIX_LENGTH] + "".join(random.choices(_SUFFIX_LETTERS, k=_SUFFIX_LENGTH))

    def prepare_for_user(self, obj: Object, old: Object | None, call: "Call") -> None:
        """What depends on the request: record its user, apply a feature gate, or refuse. `old` is None on create."""

    def prepare_for_create(self, obj: Object) -> None:
        """The object already has its name and uid."""

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        pass

    def allocate(self, obj: Object, old: Object | None, transaction: "Transaction") -> Iterable[FieldError]:
        """Take what only one object may hold, such as an address, under guards. `old` is None on create."""
        return ()

    def changes_generation(self, obj: Object, old: Object) -> bool:
        paths = (path.split(".") for path in self.options.generation_fields)
        return any(dig(obj, *keys) != dig(old, *keys) for keys in paths)

    def validate(self, obj: Object) -> Iterable[FieldError]:
        return ()

    def validate_update(self, obj: Object, old: Object) -> Iterable[FieldError]:
        return self.validate(obj)

    def warnings_on_create(self, obj: Object) -> Iterable[str]:
        return ()

    def warnings_on_update(self, obj: Object, old: Object) -> Iterable[str]:
        return ()

    def canonicalize(self, obj: Object) -> None:
        """The last change to a valid object."""

    def grace_period(self, obj: Object, requested: int | None) -> int | None:
        """The seconds that a delete gives this object, or None if the kind is not deleted gracefully."""
        return None

    def prepare_for_delete(self, obj: Object) -> None:
        """Change an object as its deletion begins. A finalizer added here holds it."""

    def warnings_on_delete(self, options: DeleteOptions) -> Iterable[str]:
        return ()

    def after_removal(self, obj: Object, call: "Call") -> None:
        """Stage further writes for the commit that removes this object."""

    def is_held(self, obj: Object) -> bool:
        """Whether something besides `metadata.finalizers` keeps a deleted object in place."""
        return False

    def references(self, obj: Object) -> Iterable[Term]:
        """Further index entries, by which queries and guards find this object."""
        return ()

    def prepare_status(self, obj: Object, old: Object) -> None:
        """`prepare_for_update` for a write to the status subresource."""

    def validate_status(self, obj: Object, old: Object) -> Iterable[FieldError]:
        """`validate_update` for a write to the status subresource."""
        return ()


class StatusStrategy(Strategy):
    """The strategy of a status subresource, derived from that of its kind."""

    def __init__(self, main: Strategy, reset_fields: tuple[str, ...] = ("spec",)) -> None:
        self.main = main
        self.options = replace(
            main.options, reset_fields=reset_fields, generation_fields=(), allow_create_on_update=False
        )

    def default(self, obj: Object) -> None:
        self.main.default(obj)

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        self.main.prepare_status(obj, old)

    def validate_update(self, obj: Object, old: Object) -> Iterable[FieldError]:
        return self.main.validate_status(obj, old)
