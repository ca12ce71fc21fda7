"""What a YAML scalar means to Kubernetes: `y` and `on` are true, `0777` is 511, `1e3` is 1000 and a date is text.

A scalar that has no meaning raises ValueError, with a message that does not quote it.
"""

import base64
import math
import re
import struct
from decimal import Decimal

Scalar = str | int | float | bool | None

TAG_PREFIX = "tag:yaml.org,2002:"

_MEANINGS: dict[str, Scalar] = {
    "y yes true on": True,
    "n no false off": False,
    "~ null": None,
    ".inf +.inf": math.inf,
    "-.inf": -math.inf,
}
_WORDS: dict[str, Scalar] = {
    "": None,
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        spelling: meaning
        for words, meaning in _MEANINGS.items()
        for word in words.split()
        for spelling in (word, word.title(), word.upper())
    },
}
_INTEGER = re.compile(
    r"[-+]?(?:0x0*[0-9a-f]{1,16}|0o0*[0-7]{1,22}|0b0*[01]{1,64}|(?P<octal>0+[0-7]{0,22})|[1-9][0-9]{0,19})",
    re.IGNORECASE,
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_TAGGED_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (int, float)}


def resolve(text: str) -> Scalar:
    """The meaning of a scalar that has neither quotes nor a tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if found := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if found["octal"] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    return number if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)) else text


def resolve_tagged(text: str, tag: str) -> Scalar:
    """A tag that Kubernetes does not know leaves the text as it is."""
    name = tag.removeprefix(TAG_PREFIX) if tag.startswith(TAG_PREFIX) else ""
    if name == "binary":
        try:
            return base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise ValueError("a !!binary value must be base64") from None
    if name not in _TAGGED_TYPES:
        return text
    if type(value := resolve(text)) not in _TAGGED_TYPES[name]:
        raise ValueError(f"the value does not fit its tag !!{name}")
    return value


def as_value(scalar: Scalar) -> Scalar:
    if not isinstance(scalar, float):
        return scalar
    if not math.isfinite(scalar):
        raise ValueError("JSON has no infinity and no NaN")
    return narrow(scalar)


def as_key(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return _float_key(value)
    if isinstance(value, str | int):
        return str(value)
    raise ValueError("a key must be a string, a number or a boolean")


def narrow(number: float) -> int | float:
    """Kubernetes turns YAML into JSON text first, where `2.0` becomes the integer `2`."""
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _float_key(number: float) -> str:
    """The fewest digits that give the same 32-bit float."""
    single = struct.pack("f", number)
    if not math.isfinite(rounded := struct.unpack("f", single)[0]):
        return str(rounded).replace("inf", ".inf").replace("nan", ".nan")
    spellings = (f"{rounded:.{places}e}" for places in range(9))
    shortest = next(text for text in spellings if struct.pack("f", float(text)) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest
