"""Kubeconfigs: the administrator's file, and the text of anyone's."""

import base64
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from controlplane.config import variables
from controlplane.config.folder import write_private
from controlplane.config.options import Config
from controlplane.config.variables import Variable

_TEMPLATE = """\
apiVersion: v1
kind: Config
current-context: controlplane
clusters:
- name: controlplane
  cluster:
    server: {url}
{trust}\
users:
- name: {user}
  user:
    token: {token}
contexts:
- name: controlplane
  context:
    cluster: controlplane
    user: {user}
    namespace: {namespace}
"""


def authority(config: Config) -> bytes:
    """What clients are to trust: the authority given to `serve`, or else its own. Empty for the system's."""
    file = variables.path(Variable.TLS_CA_FILE) if Variable.TLS_CERT_FILE.text else config.keys_dir / "ca.crt"
    return file.read_bytes() if file and file.exists() else b""


def external_authority(config: Config) -> bytes:
    """What clients of the external URL are to trust. A name that our certificate lacks must be on a proxy's own."""
    is_ours = Variable.TLS_CERT_FILE.text or urlsplit(config.external_url).hostname in variables.names(Variable.TLS_SAN)
    return authority(config) if is_ours else b""


def render(url: str, authority: bytes, token: str, user: str, namespace: str = "default") -> str:
    quoted = {"token": json.dumps(token), "user": json.dumps(user, ensure_ascii=False)}
    trust = f"    certificate-authority-data: {base64.b64encode(authority).decode()}\n" if authority else ""
    if namespace != "default":  # YAML would take a name such as `no` or `123` for something else.
        namespace = json.dumps(namespace)
    return _TEMPLATE.format(url=url, trust=trust, namespace=namespace, **quoted)


def write(path: Path, url: str, authority: bytes, token: str) -> None:
    try:
        write_private(path, render(url, authority, token, "admin").encode())
    except OSError as error:
        raise ImproperlyConfigured(f"cannot write {path}: {error.strerror}") from None


def server_in(path: Path) -> str | None:
    found = re.search(rb"server: ([!-~]+)", path.read_bytes()) if path.exists() else None
    return found[1].decode() if found else None


def authority_in(path: Path) -> bytes:
    found = re.search(rb"certificate-authority-data: (\S+)", path.read_bytes())
    return base64.b64decode(found[1]) if found else b""


def discard_if_stale(path: Path, url: str) -> None:
    """A script that waits for the file must not find one that points at the address of an earlier run."""
    if server_in(path) != url:
        path.unlink(missing_ok=True)
