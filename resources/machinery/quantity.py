"""Amounts such as `500m` and `1Gi`: exact to a billionth, and printed in the family of suffixes they came in."""

import re
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_UP, Context, Decimal
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property, lru_cache

MOST_DIGITS = 1000  # before the point; keeps arithmetic on `1e999999999` from running for hours

_NANO = 10**9
_SHORT = 32  # characters
_LARGEST_BINARY = Decimal((2**63 - 1) * _NANO)
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN, rounding=ROUND_UP)
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_POWERS_OF_TWO = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_DECIMAL_SUFFIXES = {power: suffix for suffix, power in _POWERS_OF_TEN.items()}
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<whole>[0-9]*+)(?:\.(?P<fraction>[0-9]*+))?"
    r"(?:(?P<suffix>[KMGTPE]i|[numkMGTPE]?)|[eE](?P<exponent>[-+]?[0-9]{1,18}))"
)


class Format(Enum):
    DECIMAL_SI = auto()
    BINARY_SI = auto()
    DECIMAL_EXPONENT = auto()


@dataclass(frozen=True, order=True)
class Quantity:
    """`Quantity()` is zero. Equality and order look at the amount alone."""

    nanos: int = 0
    format: Format = field(default=Format.DECIMAL_SI, compare=False)
    as_typed: str = field(default="", compare=False)

    @classmethod
    def parse(cls, given: str | int | float) -> "Quantity":
        text = _float_text(given) if isinstance(given, float) else str(given).strip()
        # A write reads each quantity many times, and most objects hold the same few.
        return _parse_short(text) if len(text) < _SHORT else cls._parse(text)

    @classmethod
    def _parse(cls, text: str) -> "Quantity":
        if not text or not (found := _QUANTITY.fullmatch(text)):
            raise ValueError("a quantity must be a number with an optional suffix, such as 500m, 2, 1Gi or 1e3")
        whole, fraction, suffix = found["whole"].lstrip("0") or "0", found["fraction"] or "", found["suffix"]
        number = Decimal(f"{whole}.{fraction}")
        if bits := _POWERS_OF_TWO.get(suffix):
            amount = min(_EXACT.multiply(number, _NANO << bits), _LARGEST_BINARY)
            form = Format.BINARY_SI if amount > _NANO - 1 or not amount else Format.DECIMAL_SI
            kept = not fraction and len(whole) + bits * 3 // 10 < 15 and int(whole) % 8 != 0
        else:
            power = int(found["exponent"]) if suffix is None else _POWERS_OF_TEN[suffix]
            if number and number.adjusted() + power >= MOST_DIGITS:
                raise ValueError(f"a quantity must be less than 1e{MOST_DIGITS}")
            amount = number and _EXACT.scaleb(number, max(power + 9, -len(whole)))
            form = Format.DECIMAL_EXPONENT if suffix is None else Format.DECIMAL_SI
            kept = _looks_canonical(whole + fraction, power - len(fraction))
        nanos = int(_EXACT.to_integral_value(amount))
        return cls(-nanos if found["sign"] == "-" else nanos, form, text if kept else "")

    @cached_property
    def value(self) -> Fraction:
        return Fraction(self.nanos, _NANO)

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.nanos + other.nanos, self.format if self.nanos else other.format)

    def __sub__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.nanos - other.nanos, self.format if self.nanos else other.format)

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        if self.as_typed or not self.nanos:
            return self.as_typed or "0"
        units, remainder = divmod(self.nanos, _NANO)
        if self.format is Format.BINARY_SI and not remainder and abs(units) >= 1024:
            for suffix, bits in reversed(_POWERS_OF_TWO.items()):
                if units % (1 << bits) == 0:
                    return f"{units >> bits}{suffix}"
            return str(units)
        digits = str(self.nanos)
        zeros = (len(digits) - len(digits.rstrip("0"))) // 3 * 3
        mantissa, power = digits[: len(digits) - zeros], zeros - 9
        if power not in _DECIMAL_SUFFIXES or (power and self.format is Format.DECIMAL_EXPONENT):
            return f"{mantissa}e{power}"
        return mantissa + _DECIMAL_SUFFIXES[power]


_parse_short = lru_cache(1024)(Quantity._parse)


def _looks_canonical(digits: str, power: int) -> bool:
    """Kubernetes keeps the text of such a number, so `+1`, `1.500` and `1E3` come back as they were sent."""
    return len(digits) <= 18 and power >= -9 and power % 3 == 0 and digits[0] != "0" and not digits.endswith("000")


def _float_text(number: float) -> str:
    """The number as Go's clients write it in JSON, since its spelling picks the format."""
    exact = _EXACT.normalize(Decimal(repr(number)))
    return f"{exact:f}" if 1e-6 <= abs(number) < 1e21 else f"{exact:e}"
