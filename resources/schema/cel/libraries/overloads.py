"""How a library describes its functions.

A function returns a URL, address, quantity, version or format as the bytes of its canonical text.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

_SIGNATURE = re.compile(r"(?:(?P<receiver>\S+) \.)?(?P<name>[^ (]+)\((?P<arguments>.*)\) -> (?P<result>\S+)")


@dataclass(frozen=True, slots=True)
class Overload:
    id: str
    name: str
    is_member: bool
    parameters: tuple[str, ...]
    result: str
    implementation: Callable[..., Any]
    is_metered: bool = False


def overload(signature: str, implementation: Callable[..., Any]) -> Overload:
    """From `name(A, B) -> R`, or `A .name(B) -> R` for a method.

    A ValueError becomes the expression's error. An optional result is returned bare, and empty for none.
    """
    parts = _SIGNATURE.fullmatch(signature)
    if parts is None:
        raise ValueError(f"malformed signature: {signature}")
    parameters = tuple(filter(None, (parts["receiver"], *parts["arguments"].split(", "))))
    identifier = re.sub(r"[^\w@]+", "_", " ".join(("k8s", parts["name"], *parameters)))
    return Overload(identifier, parts["name"], bool(parts["receiver"]), parameters, parts["result"], implementation)


def metered(signature: str, implementation: Callable[..., Any]) -> Overload:
    """An overload that takes the frame first, and charges it for whatever costs more than one unit."""
    return replace(overload(signature, implementation), is_metered=True)


def succeeds(parse: Callable[..., object]) -> Callable[..., bool]:
    def test(*arguments: Any) -> bool:
        try:
            parse(*arguments)
        except ValueError:
            return False
        return True

    return test


def comparisons(kind: str, key: Callable[[bytes], Any]) -> list[Overload]:
    return [
        overload(f"{kind} .isLessThan({kind}) -> bool", lambda a, b: key(a) < key(b)),
        overload(f"{kind} .isGreaterThan({kind}) -> bool", lambda a, b: key(a) > key(b)),
        overload(f"{kind} .compareTo({kind}) -> int", lambda a, b: (key(a) > key(b)) - (key(a) < key(b))),
    ]
