"""The forms of names and lists that the kinds of `resource.k8s.io` share."""

from collections.abc import Callable
from typing import Any

from resources.kinds.core import rules
from resources.kinds.core.rules import Rule
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.validation import Errors

_identifier = rules.holds(lambda text: text.isascii() and text.isidentifier(), "must be a C identifier")


def limited(most: int, rule: Rule, key: str | Callable[[Any], object] | None = None) -> Rule:
    """A list of at most so many items. They must differ in `key`, which names a field or computes a value."""

    def validate(items: list[Any], path: Path) -> Errors:
        if len(items) > most:  # The items are left unread, so that a list that is far too long is refused quickly.
            yield field.too_many(path, len(items), most)
            return
        yield from rules.each(rule)(items, path)
        if isinstance(key, str):
            for position, value in rules.repeats(item.get(key) for item in items):
                yield field.duplicate(path.index(position).child(key), value)
        elif key:
            for position, value in rules.repeats(map(key, items)):
                yield field.duplicate(path.index(position), value)

    return validate


def pool_name(name: str, path: Path) -> Errors:
    yield from rules.at_most_bytes(253)(name, path)
    for part in name.split("/"):
        yield from rules.dns_subdomain(part, path)


def attribute_name(name: str, path: Path) -> Errors:
    """An identifier, which may follow a driver's name and a slash."""
    *domains, identifier = name.split("/")
    if len(domains) > 1:
        return
    for domain in domains:
        yield from rules.driver_name(domain, path)
    if identifier:
        yield from rules.all_of(rules.at_most_bytes(32), _identifier)(identifier, path)
    else:
        yield field.required(path, "the name must not be empty")
