"""Faults in single fields. Clients match on the reason and the path, so both are Kubernetes' own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import orjson

SHOWN_LENGTH = 256
TOLERATED = "Tolerated"
OMITTED: Any = object()  # in place of a value that must not be shown
_new = object.__new__


@dataclass(slots=True, unsafe_hash=True)
class Path:
    """Validation makes one for every field. So it is not frozen, and its methods skip the cost of `__init__`."""

    text: str = ""

    def child(self, name: str, *more: str) -> "Path":
        path = _new(Path)
        path.text = f"{self.text}.{name}" if self.text else name
        return path.child(*more) if more else path

    def key(self, key: str | int) -> "Path":
        path = _new(Path)
        path.text = f"{self.text}[{key}]"
        return path

    index = key

    def __str__(self) -> str:
        return self.text or "<nil>"


@dataclass(frozen=True, slots=True)
class FieldError:
    reason: str
    path: Path
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def show(value: Any) -> str:
    """A user's value for a message: quoted, on one line, and short."""
    text = orjson.dumps(value, default=str).decode()
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}..."


def unquoted(text: str) -> str:
    """`show` for a phrase of Kubernetes' that has no quotes."""
    return show(text)[1:].removesuffix('"')


def _error(reason: str, path: Path, title: str, value: Any = OMITTED, detail: str = "") -> FieldError:
    return FieldError(reason, path, ": ".join(filter(None, (title, "" if value is OMITTED else show(value), detail))))


def tolerated(message: str) -> FieldError:
    """A fault that an update may keep, because the stored object has it too. It becomes a warning."""
    return FieldError(TOLERATED, Path(), message)


def required(path: Path, detail: str = "") -> FieldError:
    return _error("FieldValueRequired", path, "Required value", detail=detail)


def invalid(path: Path, value: Any, detail: str) -> FieldError:
    return _error("FieldValueInvalid", path, "Invalid value", value, detail)


def type_invalid(path: Path, value: Any, detail: str) -> FieldError:
    return _error("FieldValueTypeInvalid", path, "Invalid value", value, detail)


def forbidden(path: Path, detail: str) -> FieldError:
    return _error("FieldValueForbidden", path, "Forbidden", detail=detail)


def duplicate(path: Path, value: Any, detail: str = "") -> FieldError:
    return _error("FieldValueDuplicate", path, "Duplicate value", value, detail)


def not_found(path: Path, value: Any) -> FieldError:
    return _error("FieldValueNotFound", path, "Not found", value)


def not_supported(path: Path, value: Any, supported: Iterable[Any]) -> FieldError:
    detail = f"supported values: {', '.join(map(show, supported))}"
    return _error("FieldValueNotSupported", path, "Unsupported value", value, detail)


def too_long(path: Path, limit: int, unit: str = "bytes") -> FieldError:
    return _error("FieldValueTooLong", path, "Too long", detail=f"may not be more than {_counted(limit, unit)}")


def too_many(path: Path, count: int, limit: int) -> FieldError:
    return _error("FieldValueTooMany", path, "Too many", count, f"must have at most {_counted(limit, 'items')}")


def _counted(count: int, plural: str) -> str:
    return f"{count} {plural.removesuffix('s') if count == 1 else plural}"
