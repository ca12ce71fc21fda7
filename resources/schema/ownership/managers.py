"""The entries of `managedFields`, and how a write moves fields between them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from resources.machinery.meta import Object
from resources.schema.ownership import fields
from resources.schema.ownership.compare import Difference
from resources.schema.ownership.fields import Fields

APPLY, UPDATE = "Apply", "Update"
MOST_UPDATERS = 10
_OLD_UPDATERS = "ancient-changes"


class Manager(NamedTuple):
    name: str
    operation: str
    subresource: str
    version: str  # empty for an applier, which is the same manager in every version

    def __str__(self) -> str:
        through = f' with subresource "{self.subresource}"' if self.subresource else ""
        return f'"{self.name}"{through}' + (f" using {self.version}" if self.version else "")


class Claim(NamedTuple):
    fields: Fields
    api_version: str
    time: str | None


Claims = dict[Manager, Claim]
# The difference that a write makes, as it looks in one apiVersion, or None if that version is no more.
DifferenceIn = Callable[[str], Difference | None]


def read_claims(entries: list[Object], *, trusted: bool) -> Claims:
    """Raises ValueError. Trusted entries are those that `write_claims` wrote."""
    claims = {}
    for entry in entries:
        operation, api_version = entry.get("operation"), entry.get("apiVersion")
        if operation not in (APPLY, UPDATE) or not api_version or entry.get("fieldsType") != "FieldsV1":
            raise ValueError("an entry needs an operation, an apiVersion and the fieldsType FieldsV1")
        version = api_version if operation == UPDATE else ""
        manager = Manager(entry.get("manager", ""), operation, entry.get("subresource", ""), version)
        owned = entry.get("fieldsV1") or {}
        claims[manager] = Claim(owned if trusted else fields.read(owned), api_version, entry.get("time"))
    return claims


def write_claims(claims: Claims) -> list[Object]:
    entries = []
    for manager, claim in sorted(claims.items(), key=_rank) if len(claims) > 1 else claims.items():
        if claim.fields:
            entry = {"operation": manager.operation, "apiVersion": claim.api_version, "fieldsType": "FieldsV1"}
            optional = {"manager": manager.name, "time": claim.time, "subresource": manager.subresource}
            entries.append(entry | {"fieldsV1": claim.fields} | {key: text for key, text in optional.items() if text})
    return entries


def _rank(pair: tuple[Manager, Claim]) -> tuple[str, ...]:
    manager, claim = pair
    return manager.operation, claim.time or "", manager.name, claim.api_version, manager.subresource


def conflicts(claims: Claims, writer: Manager, difference_in: DifferenceIn) -> Iterator[tuple[Manager, Fields]]:
    for manager, claim in claims.items():
        if manager != writer and (difference := difference_in(claim.api_version)):
            yield manager, fields.intersection(claim.fields, difference.changed)


def give_up(claims: Claims, difference_in: DifferenceIn) -> Claims:
    """Every manager loses the fields that the write changes or removes."""
    kept = {}
    for manager, claim in claims.items():
        if difference := difference_in(claim.api_version):
            rest = fields.difference(fields.difference(claim.fields, difference.changed), difference.removed)
            if rest:
                kept[manager] = Claim(rest, claim.api_version, claim.time)
    return kept


def cap_updaters(claims: Claims) -> None:
    """Beyond the limit, the oldest updaters of each version become one, so that the entries cannot grow for ever."""
    if len(claims) <= MOST_UPDATERS:
        return
    updaters = [manager for manager, _ in sorted(claims.items(), key=_rank) if manager.operation == UPDATE]
    excess, oldest = len(updaters) - MOST_UPDATERS, dict[str, Manager]()
    for manager in updaters:
        if excess <= 0:
            return
        if (first := oldest.setdefault(manager.version, manager)) == manager:
            continue
        pooled = oldest[manager.version] = Manager(_OLD_UPDATERS, UPDATE, "", manager.version)
        parts = [claims.pop(each) for each in dict.fromkeys((first, pooled, manager)) if each in claims]
        owned: Fields = {}
        for part in parts:
            owned = fields.union(owned, part.fields)
        claims[pooled] = parts[-1]._replace(fields=owned)
        excess -= len(parts) - 1
