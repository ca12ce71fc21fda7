"""Maps from the name of a compute resource, such as `cpu`, to a quantity."""

import math
from collections.abc import Mapping

from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.quantity import Quantity
from resources.machinery.validation import Errors

_COUNTED = frozenset(
    {"pods", "resourcequotas", "services", "services.nodeports", "services.loadbalancers"}
    | {"replicationcontrollers", "secrets", "configmaps", "persistentvolumeclaims"}
)
_STANDARD = (
    _COUNTED
    | {"storage", "requests.storage"}
    | {bound + name for bound in ("", "requests.", "limits.") for name in ("cpu", "memory", "ephemeral-storage")}
)


def round_up(resource_list: dict[str, str] | None) -> None:
    """Kubernetes keeps no part of a resource smaller than a thousandth."""
    if not resource_list:
        return
    for name, text in resource_list.items():
        if (amount := Quantity.parse(text)).nanos % 1_000_000:
            thousandths = amount.value * 1000
            rounded = math.ceil(thousandths) if thousandths > 0 else math.floor(thousandths)
            resource_list[name] = str(Quantity.parse(f"{rounded}{'e-3' if 'e' in text else 'm'}"))


def amounts(resource_list: Mapping[str, str] | None) -> dict[str, Quantity]:
    """For comparing by value, where `1Ki` equals `1024`."""
    return {name: Quantity.parse(text) for name, text in (resource_list or {}).items()}


def is_extended(name: str) -> bool:
    """Whether a resource is defined outside Kubernetes, as `example.com/gpu` is."""
    if "/" not in name or "kubernetes.io/" in name or name.startswith("requests."):
        return False
    return syntax.qualified_name(f"requests.{name}") is None


def validate_resource_name(name: str, path: Path) -> Errors:
    if fault := syntax.qualified_name(name):
        yield field.invalid(path, name, fault)
    elif "/" not in name and name not in _STANDARD and not name.startswith(("hugepages-", "requests.hugepages-")):
        yield field.invalid(path, name, "must be a standard resource or have a domain, as in example.com/gpu")


def validate_resource_quantity(name: str, value: str, path: Path) -> Errors:
    amount = Quantity.parse(value).value
    if amount.numerator < 0:
        yield field.invalid(path, value, "must be greater than or equal to 0")
    if amount.denominator != 1 and (name in _COUNTED or is_extended(name)):
        yield field.invalid(path, value, "must be a whole number")


def validate_positive_quantity(value: str, path: Path) -> Errors:
    if Quantity.parse(value).value <= 0:
        yield field.invalid(path, value, "must be greater than zero")
