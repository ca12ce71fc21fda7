"""Rules that are put together into tables, for types with many independent fields. A rule checks one value."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from resources.machinery import field, syntax
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_one_of, validate_syntax

Rule = Callable[[Any, Path], Iterable[FieldError]]

INT32_MAX = 2**31 - 1


def fields(*required: str, **rules: Rule) -> Rule:
    """An object whose required fields are not empty, and whose fields, where present, satisfy their rules."""

    def validate(obj: Object, path: Path) -> Errors:
        for name in required:
            if not obj.get(name):
                yield field.required(path.child(name))
        for name, value in obj.items():
            if name in rules and value is not None and (value or name not in required):
                yield from rules[name](value, path.child(name))

    return validate


def each(rule: Rule, *, indexed: bool = True) -> Rule:
    """A list. For some lists, Kubernetes leaves the index out of the path."""

    def validate(items: list[Any], path: Path) -> Errors:
        for position, item in enumerate(items):
            yield from rule(item, path.index(position) if indexed else path)

    return validate


def all_of(*rules: Rule) -> Rule:
    return lambda value, path: (error for rule in rules for error in rule(value, path))


def one_of(*supported: str) -> Rule:
    return lambda value, path: validate_one_of(value, supported, path)


def formed(check: syntax.Check) -> Rule:
    return partial(validate_syntax, check)


def holds(condition: Callable[[Any], object], expected: str) -> Rule:
    return lambda value, path: () if condition(value) else (field.invalid(path, value, expected),)


def between(least: int, most: int) -> Rule:
    return holds(range(least, most + 1).__contains__, f"must be from {least} to {most}")


def at_most_bytes(most: int) -> Rule:
    return lambda text, path: (field.too_long(path, most),) if len(text.encode()) > most else ()


def driver_name(name: str, path: Path) -> Errors:
    """Of a storage or device driver."""
    if not name:
        yield field.required(path)
    yield from at_most_bytes(63)(name, path)
    yield from validate_syntax(syntax.dns_subdomain, name.lower(), path)


def forbid(obj: Object, names: Iterable[str], path: Path, why: str) -> Errors:
    return (field.forbidden(path.child(name), why) for name in names if name in obj)


def repeats(values: Iterable[Any]) -> Iterable[tuple[int, Any]]:
    """Each value that came before, with its position."""
    seen = set()
    for position, value in enumerate(values):
        if value in seen:
            yield position, value
        seen.add(value)


dns_label = formed(syntax.dns_label)
dns_subdomain = formed(syntax.dns_subdomain)
qualified_name = formed(syntax.qualified_name)
path_segment = formed(syntax.path_segment)
unpadded = holds(lambda text: text == text.strip(), "must not start or end with white space")
positive = holds(lambda number: number > 0, "must be greater than 0")
no_backsteps = holds(lambda text: ".." not in text.split("/"), "must not contain '..'")
descending_path = all_of(holds(lambda text: not text.startswith("/"), "must be a relative path"), no_backsteps)
