"""Stand-ins for a Secret's values, so that it can be edited without showing them.

A stand-in is a keyed digest: it tells nothing of its value, yet changes with it, so conflicts are still seen.
"""

import re
from collections.abc import Iterator

from django.utils.crypto import salted_hmac

from controlplane.ui.editing.faults import Fault, Faulty
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.registry.apply import LAST_APPLIED
from resources.registry.resource import Resource

_STAND_IN = re.compile(r"\(hidden [0-9a-f]{12}\)")


def is_stand_in(text: str) -> bool:
    return bool(_STAND_IN.fullmatch(text))


class Redaction:
    """Leaves the objects of other kinds as they are. It can put back only the values that it has hidden."""

    def __init__(self, resource: Resource, salt: str) -> None:
        self.applies, self._salt = resource.name == SECRETS, salt
        self._values: dict[str, str] = {}

    def hide(self, obj: Object) -> Object:
        hidden: Object = meta.clone(obj)
        for holder, name, _ in self._places(hidden):
            if not _STAND_IN.fullmatch(value := holder[name]):
                digest = salted_hmac(f"{__name__} {self._salt} {name}", value, algorithm="sha256").hexdigest()
                holder[name] = f"(hidden {digest[:12]})"
                self._values[holder[name]] = value
        return hidden

    def reveal(self, obj: Object, but: frozenset[str] = frozenset()) -> Object:
        """With the values in place of their stand-ins."""
        shown: Object = meta.clone(obj)
        for holder, name, path in self._places(shown):
            if _STAND_IN.fullmatch(holder[name]) and holder[name] not in but:
                if holder[name] not in self._values:
                    raise Faulty(Fault("The Secret does not hold this hidden value now. Type a value.", path))
                holder[name] = self._values[holder[name]]
        return shown

    def without_stand_ins(self, obj: Object) -> Object:
        """With only the values that are spelled out."""
        rest: Object = meta.clone(obj)
        for holder, name, _ in list(self._places(rest)):
            if _STAND_IN.fullmatch(holder[name]):
                del holder[name]
        return rest

    def covers(self, text: str) -> bool:
        return self.applies and bool(_STAND_IN.search(text))

    def texts(self, obj: Object) -> frozenset[str]:
        """The values or stand-ins that an object has."""
        return frozenset(holder[name] for holder, name, _ in self._places(obj))

    def _places(self, obj: Object) -> Iterator[tuple[Object, str, str]]:
        if not self.applies:
            return
        if isinstance(data := obj.get("data"), dict):
            yield from ((data, name, f"data[{name}]") for name, value in data.items() if isinstance(value, str))
        if isinstance(meta.dig(obj, "metadata", "annotations", LAST_APPLIED), str):
            yield obj["metadata"]["annotations"], LAST_APPLIED, f"metadata.annotations[{LAST_APPLIED}]"
