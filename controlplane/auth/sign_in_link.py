"""The link with which the administrator signs in to the web admin, once.

Its code is in the fragment, which a browser sends in no request line and no Referer. The data folder holds an empty
file named after the code's hash, and only one worker can succeed in removing that.
"""

import hashlib
import secrets
import time
from pathlib import Path

MINUTES = 30
_PREFIX = "sign-in-link."


def issue(data_dir: Path, url: str) -> str:
    """Any earlier link stops working."""
    for earlier in data_dir.glob(f"{_PREFIX}*"):
        earlier.unlink(missing_ok=True)
    code = secrets.token_urlsafe(24)
    _file(data_dir, code).touch(0o600)
    return f"{url}/ui/sign-in#code={code}"


def redeem(data_dir: Path, code: str) -> bool:
    file = _file(data_dir, code)
    try:
        issued = file.stat().st_mtime
        file.unlink()
    except FileNotFoundError:
        return False
    return time.time() < issued + MINUTES * 60


def _file(data_dir: Path, code: str) -> Path:
    return data_dir / f"{_PREFIX}{hashlib.sha256(code.encode()).hexdigest()}"
