"""Named formats: `format.dns1123Label().validate(text)` gives the faults of the text, if it has any."""

from functools import partial

from resources.machinery import syntax
from resources.schema.cel.libraries.overloads import overload
from resources.schema.custom.formats import string_format

FORMAT = "kubernetes.NamedFormat"


def _prefix(check: syntax.Check) -> syntax.Check:
    """A prefix may end in '-'. As in Kubernetes, the character before that dash goes unchecked."""
    return lambda text: check(f"{text[:-2]}a" if len(text) > 1 and text.endswith("-") else text)


def _schema_format(name: str) -> syntax.Check:
    is_valid = string_format(name)
    return lambda text: None if is_valid and is_valid(text) else f"must have the format {name}"


_CHECKS: dict[str, syntax.Check] = {
    "dns1123Label": syntax.dns_label,
    "dns1123Subdomain": syntax.dns_subdomain,
    "dns1035Label": syntax.dns_1035_label,
    "dns1123LabelPrefix": _prefix(syntax.dns_label),
    "dns1123SubdomainPrefix": _prefix(syntax.dns_subdomain),
    "dns1035LabelPrefix": _prefix(syntax.dns_1035_label),
    "qualifiedName": syntax.qualified_name,
    "labelValue": syntax.label_value,
    **{name: _schema_format(name) for name in ("uri", "uuid", "byte", "date", "datetime")},
}


def _validate(name: bytes, text: str) -> list[str]:
    return [fault] if (fault := _CHECKS[name.decode()](text)) else []


OVERLOADS = [
    *(overload(f"format.{name}() -> {FORMAT}", partial(str.encode, name)) for name in _CHECKS),
    overload(
        f"format.named(string) -> optional_type<{FORMAT}>", lambda name: name.encode() if name in _CHECKS else b""
    ),
    overload(f"{FORMAT} .validate(string) -> optional_type<list<string>>", _validate),
]
