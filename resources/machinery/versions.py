"""The order in which clients should prefer the versions of a group."""

import re

_VERSION = re.compile(r"v([0-9]+)(?:(beta|alpha)([0-9]+))?")
_MATURITY = {None: 0, "beta": 1, "alpha": 2}


def priority(version: str) -> tuple[int, int, int, str]:
    """A sort key: stable before beta before alpha, each with the highest number first, and then other names."""
    if found := _VERSION.fullmatch(version):
        return _MATURITY[found[2]], -int(found[1]), -int(found[3] or 0), version
    return len(_MATURITY), 0, 0, version
