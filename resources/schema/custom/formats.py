"""The string formats that Kubernetes checks, each as strict or as lax as it is there. Others are ignored."""

import calendar
import re
import unicodedata
from collections.abc import Callable
from itertools import cycle

from resources.machinery.duration import parse_lax_duration
from resources.machinery.network import parse_cidr, parse_ip
from resources.schema.custom.addresses import is_email, is_request_uri

Format = Callable[[str], object]  # the result is true for a text in the format


def _whole(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pattern, re.ASCII).fullmatch


_HEX = "[0-9a-fA-F]"
_SPACE = r"[\t\n\f\r ]*"
_CHANNEL = rf"{_SPACE}(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d){_SPACE}"
_date = _whole(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")
_clock = _whole(r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:.\d+)?(?:z|[+-]\d\d:\d\d)")
_PADDED_OCTET = re.compile(r"[:.]0\d+(?:\.|$)")
_ISBN_SEPARATORS = re.compile(r"[\t\n\f\r -]")
_isbn10, _isbn13 = _whole(r"\d{9}[\dX]"), _whole(r"\d{13}")
_card_number = _whole(
    r"4\d{12}(?:\d{3})?|5[1-5]\d{14}|6(?:011|5\d\d)\d{12}|3[47]\d{13}|3(?:0[0-5]|[68]\d)\d{11}|(?:2131|1800|35\d{3})\d{11}"
)
_host_shape = _whole(r"[a0]-?[a0]*|(?:[a0](?:[-a0]*[a0])?\.)+a{2,}")
_base64 = _whole(r"[A-Za-z0-9+/]+={0,2}")


def _is_date(text: str) -> bool:
    parts = _date(text)
    return parts is not None and 1 <= int(parts[3]) <= calendar.monthrange(int(parts[1]), int(parts[2]))[1]


def _is_date_time(text: str) -> bool:
    parts = text.lower().split("t", 2)
    return len(parts) > 1 and _is_date(parts[0]) and _clock(parts[1]) is not None


def _is_duration(text: str) -> bool:
    try:
        parse_lax_duration(text)
    except ValueError:
        return False
    return True


def _host_class(character: str) -> str:
    """`a` for a letter of any script, `0` for a digit or a symbol, and anything else as it is."""
    category = unicodedata.category(character)[0]
    return "a" if category == "L" else "0" if category == "S" or character in "0123456789" else character


def _is_hostname(text: str) -> bool:
    encoded = text.encode()
    if len(encoded) > 255 or any(len(label) > 63 for label in encoded.split(b".")):
        return False
    return _host_shape("".join(map(_host_class, text))) is not None


def _is_ipv6(text: str) -> bool:
    if ":" not in text or parse_ip(text) is None or any(len(group) > 4 for group in re.split("[:.]", text)):
        return False
    return not ("." in text and _PADDED_OCTET.search(text))


def _is_isbn10(text: str) -> bool:
    digits = _ISBN_SEPARATORS.sub("", text)
    return bool(_isbn10(digits)) and sum(n * "0123456789X".index(d) for n, d in enumerate(digits, 1)) % 11 == 0


def _is_isbn13(text: str) -> bool:
    digits = _ISBN_SEPARATORS.sub("", text)
    return bool(_isbn13(digits)) and sum(n * int(d) for n, d in zip(cycle((1, 3)), digits)) % 10 == 0


def _is_card_number(text: str) -> bool:
    digits = re.sub("[^0-9]+", "", text)
    if not _card_number(digits):
        return False
    return sum(sum(divmod(n * int(d), 10)) for n, d in zip(cycle((1, 2)), reversed(digits))) % 10 == 0


def _uuid(version: str = _HEX, variant: str = _HEX) -> Format:
    return _whole(f"{_HEX}{{8}}-?{_HEX}{{4}}-?{version}{_HEX}{{3}}-?{variant}{_HEX}{{3}}-?{_HEX}{{12}}")


def _mac() -> Format:
    """6, 8 or 20 bytes, in pairs of digits or in fours."""
    pairs = [f"{_HEX}{{2}}(?:{mark}{_HEX}{{2}}){{{size - 1}}}" for mark in ":-" for size in (6, 8, 20)]
    return _whole("|".join(pairs + [rf"{_HEX}{{4}}(?:\.{_HEX}{{4}}){{{size - 1}}}" for size in (3, 4, 10)]))


_FORMATS: dict[str, Format] = {
    "bsonobjectid": _whole(f"{_HEX}{{24}}"),
    "byte": lambda text: len(text) % 4 == 0 and _base64(text),
    "cidr": parse_cidr,
    "creditcard": _is_card_number,
    "date": _is_date,
    "datetime": _is_date_time,
    "duration": _is_duration,
    "email": is_email,
    "hexcolor": _whole(f"#?(?:{_HEX}{{3}}){{1,2}}"),
    "hostname": _is_hostname,
    "ipv4": lambda text: "." in text and parse_ip(text),
    "ipv6": _is_ipv6,
    "isbn": lambda text: _is_isbn10(text) or _is_isbn13(text),
    "isbn10": _is_isbn10,
    "isbn13": _is_isbn13,
    "mac": _mac(),
    "password": lambda _: True,
    "rgbcolor": _whole(rf"rgb\({_CHANNEL},{_CHANNEL},{_CHANNEL}\)"),
    "ssn": _whole(r"\d{3}[- ]\d\d[- ]\d{4}"),
    "uri": is_request_uri,
    "uuid": _uuid(),
    "uuid3": _uuid("3"),
    "uuid4": _uuid("4", "[89abAB]"),
    "uuid5": _uuid("5", "[89abAB]"),
}


def string_format(name: str) -> Format | None:
    """Hyphens in the name mean nothing: `date-time` is `datetime`."""
    return _FORMATS.get(name.replace("-", ""))
