"""The link with which the administrator signs in to the web admin, once.

Its code is in the fragment, which a browser sends in no request line and no Referer. The data folder holds an empty
file named after the code's hash, and only one worker can succeed in removing that.
"""

import hashlib
import secrets
import time
from pathlib import Path

from django.conf import settings

MINUTES = 30
_PREFIX = "sign-in-link."


def issue(url: str) -> str:
    """Any earlier link stops working."""
    for earlier in settings.DATA_DIR.glob(f"{_PREFIX}*"):
        earlier.unlink(missing_ok=True)
    code = secrets.token_urlsafe(24)
    _file(code).touch(0o600)
    return f"{url}/ui/sign-in#code={code}"


def redeem(code: str) -> bool:
    file = _file(code)
    try:
        issued = file.stat().st_mtime
        file.unlink()
    except FileNotFoundError:
        return False
    return time.time() < issued + MINUTES * 60


def _file(code: str) -> Path:
    folder: Path = settings.DATA_DIR
    return folder / f"{_PREFIX}{hashlib.sha256(code.encode()).hexdigest()}"
